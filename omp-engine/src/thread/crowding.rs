//! Finds out whether a thread shares its CPU with others of the runtime.
//!
//! A thread that has to wait signs in on its CPU. If the last signature is another's, they are taking turns there, and
//! spinning would only keep that one from running. But if it only ever meets one thread, of another team, a little
//! spinning lets the two teams have all CPUs in turn. These are hints, so all access is Relaxed.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::Thread;
use super::hog::HogWatch;
use super::residents::{CpuRoom, NOTHING, Resident, Residents};
use crate::machine;
use crate::policy::abstinence::{Abstinence, between_moves};
use crate::settings::{self, Settings};
use crate::sync::shape::FEW_PER_CPU;
use crate::sync::wait_table::bucket_of;
use crate::sys::clock::{self, Ticks};

/// After meeting another thread, this many waits or yields alone show that the CPU is no longer shared.
const MEMORY: u32 = 4;
const SLEEPS_PER_SIGNATURE: u32 = 8;

/// The threads that have last waited on a CPU.
#[repr(C, align(64))]
struct Signature {
    last: AtomicUsize,
    its_team: AtomicUsize,
    before: AtomicUsize,
    hogs: HogWatch,
    residents: Residents,
}

static SIGNATURES: [Signature; 1024] = [const { Signature::new() }; _];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Company {
    Nobody,
    /// One thread of another team.
    Neighbour,
    Crowd,
}

#[derive(Default)]
pub(crate) struct Crowding {
    /// Above zero while a crowd wants this CPU.
    memory: Cell<u32>,
    /// Above zero while a neighbour wants it.
    neighbour: Cell<u32>,
    /// The address of the team that it has last waited in.
    team: Cell<usize>,
    /// Its size.
    threads: Cell<u32>,
    /// Whether that has more threads than the process has CPUs.
    is_oversubscribed: Cell<bool>,
    /// Whether it has more than [`FEW_PER_CPU`]. Its threads then do best to leave a hog's CPU, and for that they must sleep.
    is_packed: Cell<bool>,
    /// Whether it has more than the cgroup's quota keeps running. Spinning then uses up time that work could have had.
    is_rationed: Cell<bool>,
    /// Where it has last signed in.
    cpu: Cell<usize>,
    sleeps: Cell<u32>,
    /// The time since it has last slept in order to move.
    since_move: Cell<Abstinence>,
    room: Cell<Option<&'static CpuRoom>>,
}

impl Signature {
    const fn new() -> Self {
        Self {
            last: AtomicUsize::new(0),
            its_team: AtomicUsize::new(0),
            before: AtomicUsize::new(0),
            hogs: HogWatch::new(),
            residents: Residents::new(),
        }
    }

    fn sign(&self, thread: usize, team: usize) -> Company {
        let (last, its_team, before) =
            (self.last.load(Relaxed), self.its_team.load(Relaxed), self.before.load(Relaxed));
        self.its_team.store(team, Relaxed);
        if last == thread {
            return Company::Nobody;
        }
        self.before.store(last, Relaxed);
        self.last.store(thread, Relaxed);
        match last {
            0 => Company::Nobody,
            _ if before == thread && its_team != team => Company::Neighbour,
            _ => Company::Crowd,
        }
    }
}

impl Crowding {
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.memory.get() > 0
    }

    /// It is about to wait among this many threads, whose team or arena has this address.
    #[inline(always)]
    pub fn wait_among(&self, team: usize, threads: u32) {
        self.team.set(team);
        if self.threads.get() != threads {
            self.compare_with_cpus(threads);
        }
    }

    #[inline(never)]
    fn compare_with_cpus(&self, threads: u32) {
        let Settings { cpu_count, usable_cpus, .. } = *settings::get();
        self.threads.set(threads);
        self.is_oversubscribed.set(threads > cpu_count);
        self.is_packed.set(threads > FEW_PER_CPU * cpu_count);
        self.is_rationed.set(threads.min(cpu_count) > usable_cpus);
        if self.is_oversubscribed.get() {
            self.expect();
        }
    }

    #[inline]
    pub(super) fn is_rationed(&self) -> bool {
        self.is_rationed.get()
    }

    #[inline]
    fn signature(&self) -> &'static Signature {
        &SIGNATURES[self.cpu.get() % SIGNATURES.len()]
    }

    /// What is known of hogs on its CPU.
    #[inline]
    pub(super) fn hogs(&self) -> &'static HogWatch {
        &self.signature().hogs
    }

    /// Tells waits apart that differ in their team or their kind.
    fn awaited(&self, thread: &Thread) -> Option<usize> {
        thread.waiting.state().map(|state| self.team.get() ^ state as usize)
    }

    /// In a crowd beside a hog: spins for the sleepers on its CPU, or returns false if one of them wants that.
    #[inline(never)]
    pub(super) fn stand_in(&self, thread: &Thread, now: Ticks) -> bool {
        if self.is_packed.get() {
            return false;
        }
        let (residents, parker) = (&self.signature().residents, &thread.as_static().parker);
        residents.check_in(Resident { parker, awaited: self.awaited(thread).unwrap_or(NOTHING) }, &self.room, now);
        residents.stand_in(parker, self.cpu.get() as u32, now)
    }

    /// Its wait has ended while it stood in. `ends_for_all` says that any wait of its kind in its team has.
    #[cold]
    pub(super) fn step_down(&self, thread: &Thread, ends_for_all: bool) {
        self.signature().residents.step_down(self.awaited(thread).filter(|_| ends_for_all), clock::now());
    }

    /// Now and then a thread that shares its CPU needlessly sleeps for a moment. The kernel wakes it on an idle CPU if it has
    /// one, but takes tens of milliseconds to part two threads that keep yielding to each other.
    ///
    /// It comes just after a yield. At other times the thread is ahead of its fair share, and sleeps in this CPU's queue.
    #[inline]
    pub(super) fn try_to_move(&self, now: Ticks) {
        if self.memory.get() == MEMORY && !self.is_oversubscribed.get() && now >= self.since_move.get().until {
            std::thread::sleep(Duration::from_nanos(1));
            let after = clock::now();
            self.since_move.update(|last| last.renewed(after, between_moves(clock::between(now, after))));
        }
    }

    #[inline]
    pub(super) fn has_neighbour(&self) -> bool {
        self.neighbour.get() > 0
    }

    /// For a thread that has not found out yet, and has reason to think so.
    pub fn expect(&self) {
        self.memory.set(MEMORY);
    }

    /// A thread that sleeps right away gains only its first few spins from being alone, so in a crowd it seldom asks.
    #[inline]
    pub(super) fn sign_in_before_sleep(&self) {
        self.sleeps.update(|sleeps| sleeps.wrapping_add(1));
        if self.memory.get() < MEMORY || self.sleeps.get().is_multiple_of(SLEEPS_PER_SIGNATURE) {
            self.sign_in(false);
        }
    }

    /// `others_ran` says that some thread has just run in this one's place. That has to do where CPUs are not known.
    #[inline(never)]
    pub(super) fn sign_in(&self, others_ran: bool) {
        let (own, cpu) = (std::ptr::from_ref(self).addr(), machine::current_cpu());
        self.cpu.set(cpu.map_or_else(|| bucket_of(own as u64, SIGNATURES.len()), |cpu| cpu as usize));
        let company = match cpu {
            Some(_) => self.signature().sign(own, self.team.get()),
            None if others_ran => Company::Crowd,
            None => Company::Nobody,
        };
        // The settings may have been read anew.
        self.compare_with_cpus(self.threads.get());
        let company = if self.is_oversubscribed.get() { Company::Crowd } else { company };
        for (memory, of) in [(&self.memory, Company::Crowd), (&self.neighbour, Company::Neighbour)] {
            memory.update(|memory| if company == of { MEMORY } else { memory.saturating_sub(1) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Company::*;
    use super::*;

    #[test]
    fn only_one_thread_of_another_team_is_a_neighbour() {
        let last_of = |turns: &[(usize, usize)]| {
            let signature = Signature::new();
            turns.iter().fold(Nobody, |_, &(thread, team)| signature.sign(thread, team))
        };
        assert_eq!(last_of(&[(1, 7)]), Nobody);
        assert_eq!(last_of(&[(2, 7), (1, 7), (1, 7)]), Nobody);
        assert_eq!(last_of(&[(1, 7), (2, 8), (2, 8), (1, 7)]), Neighbour);
        assert_eq!(last_of(&[(1, 7), (2, 7), (1, 7)]), Crowd);
        assert_eq!(last_of(&[(1, 7), (2, 8), (3, 9), (1, 7)]), Crowd);
    }
}
