//! How a team calls for free agents.
//!
//! Invariant: while a team has a vacant seat and a task for a free agent, it has a call out, or one of its guests has yet
//! to look at its queues.
//! 1. A pusher shows its task, as it would to a sleeper, and then calls unless a call is out or no seat is vacant.
//! 2. An agent that answers clears the call (`AcqRel`, with a fence). Before each task it calls again.
//! 3. A guest that leaves vacates its seat (`AcqRel`, with a fence). Then it closes all deques, as the last searcher does,
//!    and calls if any has a task for it.
//! 4. An owner opens its deque without a push only if no call is due.

#![forbid(unsafe_code)]

use crate::shim::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::*};
use crate::shim::fence_after_rmw;

#[derive(Default)]
pub struct Door {
    /// How many more guests it admits. Below zero, that many should leave.
    vacancies: AtomicI32,
    has_called: AtomicBool,
    /// While it is above zero, any push may be of a task for a guest.
    hosts: AtomicU32,
}

impl Door {
    /// Whether a task for a guest would need a call.
    #[inline(always)]
    pub fn may_call(&self) -> bool {
        self.vacancies.load(Acquire) > 0 && !self.has_called()
    }

    /// Whether any task would.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.may_call() && self.hosts.load(Acquire) > 0
    }

    #[inline(always)]
    pub fn has_called(&self) -> bool {
        self.has_called.load(Acquire)
    }

    /// Returns whether the caller must now pass the call on to the pool.
    #[inline]
    pub fn call(&self) -> bool {
        self.may_call() && !self.has_called.swap(true, AcqRel)
    }

    /// Clears the call.
    pub fn hang_up(&self) {
        self.has_called.swap(false, AcqRel);
        fence_after_rmw();
    }

    /// Clears the call. Returns whether the agent has got one of the vacancies.
    pub fn answer(&self) -> bool {
        self.hang_up();
        self.vacancies.fetch_update(AcqRel, Acquire, |count| (count > 0).then(|| count - 1)).is_ok()
    }

    /// A guest has left, or the team admits a different number.
    pub fn add_vacancies(&self, count: i32) {
        self.vacancies.fetch_add(count, AcqRel);
        fence_after_rmw();
    }

    /// Whether it has more guests than it admits.
    #[inline]
    pub fn is_overfull(&self) -> bool {
        self.vacancies.load(Acquire) < 0
    }

    /// From now on, until [`Self::remove_host`], the caller's tasks and their descendants are for guests too. The caller
    /// then closes its deque, so that its next push takes the lock.
    pub fn add_host(&self) {
        self.hosts.fetch_add(1, AcqRel);
    }

    pub fn remove_host(&self) {
        self.hosts.fetch_sub(1, Relaxed);
    }

    /// For the child of a `fork`.
    pub fn forget(&self) {
        self.vacancies.store(0, Relaxed);
        self.has_called.store(false, Relaxed);
    }
}
