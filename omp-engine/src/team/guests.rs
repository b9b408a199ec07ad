//! A team's seats for free agents. [`crate::sync::door`] has the protocol.
//!
//! A seat is a member beyond those of the team's own threads. A free agent takes one for a while, as a guest, and then
//! creates, steals and waits for tasks as any member does.

use std::sync::atomic::{AtomicU32, Ordering::*, fence};

use super::{LocalMember, SharedMember, Team};
use crate::mutex::Mutex;
use crate::settings;
use crate::sync::member_set::MemberSet;
use crate::sync::spin_lock::relax_while;
use crate::thread::{Thread, agents};

/// As many target regions may overlap as libomp has hidden helper threads.
const TARGET_AGENTS: u32 = 8;

/// The seats are the members from `first` up to [`Team::seats`].
#[derive(Default)]
pub(crate) struct Guests {
    /// It changes only while there is no seat.
    pub first: AtomicU32,
    /// How many guests it takes at one time. It changes under the lock.
    admitted: AtomicU32,
    /// How many agents the pool may have at work, for one of them to be sent here.
    pool_size: AtomicU32,
    /// Agents join it under the pool's lock.
    taken: MemberSet,
    lock: Mutex<()>,
}

/// Why a task may go to a free agent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PoolWork {
    /// Its `threadset` is `omp_pool`, or it is part of a Rust construct of the default size.
    Task,
    /// It is a `target nowait`.
    Target,
}

/// Has the current team admit as many guests as such work may use. Returns false if that is none.
pub fn admit(thread: &Thread, work: PoolWork) -> bool {
    let (team, icvs, reserve) = (thread.team(), thread.icvs(), settings::get().threads_reserve);
    let (size, default) = (team.size(), icvs.num_threads.max(settings::get().icvs.num_threads));
    let wanted = match work {
        PoolWork::Task => default.saturating_sub(size).max(reserve.free_agents_wanted(icvs.thread_limit)),
        PoolWork::Target if size == 1 => TARGET_AGENTS,
        PoolWork::Target => 0,
    };
    let count = wanted.min(reserve.free_agent_limit(icvs.thread_limit)).min(icvs.thread_limit.saturating_sub(size));
    // A team of one has the most that it has ever wanted, since tasks of both kinds may be waiting.
    let admitted = team.guests.admitted.load(Relaxed);
    if count > 0 && !team.is_open() && count != admitted && (size > 1 || count > admitted) {
        team.admit(count, count.max(default - 1));
    }
    count > 0
}

impl Team {
    /// Makes room for `count` guests. Any member may, at any time.
    #[cold]
    pub(super) fn admit(&'static self, count: u32, pool_size: u32) {
        let (guests, _alone) = (&self.guests, self.guests.lock.lock());
        if self.seats_end.load(Relaxed) == 0 {
            guests.first.store(self.worker_count() + 1, Relaxed);
        }
        let end = guests.first.load(Relaxed) + count;
        self.grow_member_list(end);
        self.seats_end.fetch_max(end, Release);
        guests.pool_size.store(pool_size, Relaxed);
        self.queues.door.add_vacancies(count as i32 - guests.admitted.swap(count, Relaxed) as i32);
    }

    /// Sends its guests away, and removes their seats. No region of it is running, so they are idle.
    pub(super) fn remove_seats(&self) {
        if self.seats_end.load(Relaxed) > 0 {
            self.queues.door.add_vacancies(-(self.guests.admitted.swap(0, Relaxed) as i32));
            relax_while(|| self.queues.door.is_overfull());
            self.seats_end.store(0, Relaxed);
        }
    }

    /// For the child of a `fork`, which has none of the guests.
    pub(super) fn forget_guests(&self) {
        self.queues.door.forget();
        self.guests.admitted.store(0, Relaxed);
        self.guests.taken.clear(self.seats());
    }

    /// Asks the pool for one more guest, unless it has asked already or has no room.
    #[inline]
    pub fn call_agent(&'static self) {
        if self.queues.door.call() {
            agents::send_to(self, self.guests.pool_size.load(Relaxed));
        }
    }

    /// [`Self::call_agent`] after a push, which may have been private.
    #[inline(never)]
    pub(crate) fn call_agent_for_task(&'static self) {
        fence(SeqCst);
        self.call_agent();
    }

    /// Answers its call, under the pool's lock. Returns the lowest vacant seat, if there is one.
    pub(crate) fn take_seat(&self, thread: &'static Thread) -> Option<&'static LocalMember> {
        self.queues.door.answer().then_some(())?;
        let (first, taken) = (self.guests.first.load(Relaxed), &self.guests.taken);
        let num = taken.others(self.seats(), 0).find(|&num| num >= first).expect("a vacancy stands for a seat");
        taken.insert(num);
        self.member(num).assign_thread(Some(thread));
        // SAFETY: the set gives a seat to one thread at a time, and orders that after the last.
        Some(unsafe { self.member(num).take_over() })
    }
}

impl SharedMember {
    /// Its guest uses none of its cells from here on, and goes on to tell the door.
    pub(crate) fn vacate(&self) {
        self.set_thread_nums((self.num as i32, self.num as i32));
        self.assign_thread(None);
        self.team.guests.taken.remove(self.num);
    }
}

/// While it lives, the tasks that its creator goes on to queue, and their descendants, call for guests.
pub struct Hosting(&'static Team);

impl Hosting {
    /// The current team admits guests.
    pub fn begin(thread: &Thread) -> Self {
        thread.team().queues.door.add_host();
        thread.member().close_deque();
        Self(thread.team())
    }
}

impl Drop for Hosting {
    fn drop(&mut self) {
        self.0.queues.door.remove_host();
    }
}
