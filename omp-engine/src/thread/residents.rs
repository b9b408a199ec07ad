//! The threads that take turns on a CPU beside a [hog](super::hog), and so sleep in place of yielding.
//!
//! If all of them slept, the hog would get a time slice, and each wake-up would have to come from another CPU, which costs
//! a virtual machine ten microseconds. So the last one awake spins, and is the others' deputy: see [`Parker::expect_deputy`].
//!
//! These are hints, so all access is Relaxed. A wrong one costs a short spin, a needless sleep or an early wake-up.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::atomic::AtomicCell;

use crate::sync::parker::Parker;
use crate::sync::shape::FEW_PER_CPU;
use crate::sys::clock::{Ticks, between, micros};

/// What a thread awaits if no other shares its wait.
pub(super) const NOTHING: usize = 0;
const ROOMS: usize = 2 * FEW_PER_CPU as usize;
/// A thread that has not waited here for this long is taken to have left.
const TENANCY: Ticks = micros(100_000);

pub(super) struct Residents {
    rooms: [CpuRoom; ROOMS],
    /// Until then some thread has no room, so nobody knows that it is the last one awake.
    overfull_until: AtomicU64,
}

pub(super) struct CpuRoom {
    parker: AtomicCell<Option<&'static Parker>>,
    /// The same for threads that wait for the same thing, such as one barrier.
    awaited: AtomicUsize,
    waited_at: AtomicU64,
}

/// A waiting thread.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub parker: &'static Parker,
    pub awaited: usize,
}

impl CpuRoom {
    const fn new() -> Self {
        Self { parker: AtomicCell::new(None), awaited: AtomicUsize::new(NOTHING), waited_at: AtomicU64::new(0) }
    }

    fn tenant(&self, now: Ticks) -> Option<&'static Parker> {
        self.parker.load().filter(|_| between(self.waited_at.load(Relaxed), now) < TENANCY)
    }

    fn is_let_to(&self, parker: &Parker) -> bool {
        self.parker.load().is_some_and(|tenant| std::ptr::eq(tenant, parker))
    }
}

impl Residents {
    pub const fn new() -> Self {
        Self { rooms: [const { CpuRoom::new() }; _], overfull_until: AtomicU64::new(0) }
    }

    /// Lists the thread here, and no longer in the room that it had.
    pub fn check_in(&'static self, resident: Resident, own_room: &Cell<Option<&'static CpuRoom>>, now: Ticks) {
        let mut room = own_room.get().filter(|room| room.is_let_to(resident.parker));
        if !room.is_some_and(|room| self.rooms.as_ptr_range().contains(&std::ptr::from_ref(room))) {
            room.inspect(|room| room.parker.store(None));
            room = self.rooms.iter().find(|room| room.tenant(now).is_none());
            room.inspect(|room| room.parker.store(Some(resident.parker)));
            own_room.set(room);
        }
        let Some(room) = room else { return self.overfull_until.store(now + TENANCY, Relaxed) };
        room.awaited.store(resident.awaited, Relaxed);
        room.waited_at.store(now, Relaxed);
    }

    /// Acts as the sleepers' deputy for a moment. Returns false if another thread may want the CPU, and the caller should sleep.
    pub fn stand_in(&self, own: &Parker, cpu: u32, now: Ticks) -> bool {
        if now < self.overfull_until.load(Relaxed) {
            return false;
        }
        let others = self.rooms.iter().filter_map(|room| room.tenant(now)).filter(|&other| !std::ptr::eq(other, own));
        let is_last_awake = others.inspect(|other| other.wake_if_asked()).all(Parker::is_asleep);
        if !is_last_awake {
            own.expect_deputy(cpu);
        }
        is_last_awake
    }

    /// The deputy's own wait is over. It wakes those who wait for the same, ahead of the thread that is about to.
    pub fn step_down(&self, awaited: Option<usize>, now: Ticks) {
        for room in &self.rooms {
            match room.tenant(now) {
                Some(parker) if awaited == Some(room.awaited.load(Relaxed)) => {
                    // Once only: the thread may have been left out of the next region.
                    room.awaited.store(NOTHING, Relaxed);
                    parker.wake_directly();
                }
                Some(parker) => parker.wake_if_asked(),
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    const NOW: Ticks = 10 * TENANCY;

    /// Like the real records it is never freed, and stays reachable, as a leak checker demands.
    fn lasting<T: Sync>(value: T) -> &'static T {
        static ALL: Mutex<Vec<&'static dyn Sync>> = Mutex::new(Vec::new());
        let value = Box::leak(Box::new(value));
        ALL.lock().unwrap().push(value);
        value
    }

    fn cpu() -> &'static Residents {
        lasting(Residents::new())
    }

    fn arrive(cpu: &'static Residents, awaited: usize) -> (Resident, Cell<Option<&'static CpuRoom>>) {
        let (resident, room) = (Resident { parker: lasting(Parker::default()), awaited }, Cell::default());
        cpu.check_in(resident, &room, NOW);
        (resident, room)
    }

    /// Calls `look` while all of `residents` count as asleep.
    fn while_asleep(residents: &[Resident], look: &mut dyn FnMut()) {
        let Some((first, others)) = residents.split_first() else { return look() };
        first.parker.sleep_unless(None, || {
            while_asleep(others, look);
            true
        });
    }

    #[test]
    fn only_the_last_one_awake_spins() {
        let cpu = cpu();
        let [own, first, second] = [(); 3].map(|()| arrive(cpu, 1).0);
        while_asleep(&[first], &mut || assert!(!cpu.stand_in(own.parker, 0, NOW)));
        while_asleep(&[first, second], &mut || assert!(cpu.stand_in(own.parker, 0, NOW)));
    }

    #[test]
    fn a_thread_that_has_moved_or_long_been_silent_does_not_count() {
        let (here, there) = (cpu(), cpu());
        let ((own, _), (other, room)) = (arrive(here, 1), arrive(here, 1));
        assert!(!here.stand_in(own.parker, 0, NOW));
        assert!(here.stand_in(own.parker, 0, NOW + TENANCY));
        there.check_in(other, &room, NOW);
        assert!(here.stand_in(own.parker, 0, NOW) && !there.stand_in(own.parker, 1, NOW));
    }

    #[test]
    fn nobody_spins_while_a_thread_has_no_room() {
        let cpu = cpu();
        let listed = [(); ROOMS].map(|()| arrive(cpu, 1).0);
        while_asleep(&listed[1..], &mut || {
            assert!(cpu.stand_in(listed[0].parker, 0, NOW));
            arrive(cpu, 1);
            assert!(!cpu.stand_in(listed[0].parker, 0, NOW));
        });
    }

    #[test]
    fn a_deputy_wakes_only_those_who_wait_for_what_it_did() {
        let cpu = cpu();
        let (alike, unlike) = (arrive(cpu, 1).0, arrive(cpu, 2).0);
        while_asleep(&[alike, unlike], &mut || {
            cpu.step_down(None, NOW);
            assert!(alike.parker.is_asleep());
            cpu.step_down(Some(1), NOW);
            assert!(!alike.parker.is_asleep() && unlike.parker.is_asleep());
        });
        while_asleep(&[alike], &mut || {
            cpu.step_down(Some(1), NOW);
            assert!(alike.parker.is_asleep());
        });
    }
}
