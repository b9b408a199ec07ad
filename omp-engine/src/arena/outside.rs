//! How a thread waits for an arena that it is not in.

#![forbid(unsafe_code)]

use omp_ompt::{Endpoint, ThreadState};

use super::call::{CallRef, current_thread};
use super::job::Latch;
use super::worker::show_wait_in;
use super::{Arena, IDLE_SPIN, Worker};
use crate::thread::backoff::{Backoff, WaitEnd};
use crate::thread::{Thread, wait};

impl Arena {
    /// Waits for a latch of the calling thread's, which counts jobs of this arena. A thread in a slot runs its own arena's
    /// jobs meanwhile. `call` is the one that any other thread leads.
    #[inline]
    pub(super) fn wait_for(&self, latch: &Latch, call: Option<CallRef>) {
        Worker::with_current(|worker| match worker {
            Some(worker) => worker.wait_for(latch, if worker.is_in(self) { 0 } else { self.size() }),
            None => self.wait_outside(current_thread(), latch, call),
        });
    }

    #[inline(never)]
    fn wait_outside(&self, thread: &'static Thread, latch: &Latch, call: Option<CallRef>) {
        thread.spin_policy.crowding.wait_among(self.id(), self.size() + 1);
        let outer = thread.waiting.state();
        thread.waiting.set(Some(ThreadState::WaitTaskgroup));
        show_wait_in(thread, call, Endpoint::Begin);
        let (mut backoff, is_over) = (Backoff::new(thread), || latch.is_open());
        backoff.set_limit(IDLE_SPIN);
        wait::idly(backoff, WaitEnd::Alone, is_over, || _ = thread.parker.sleep_unless(None, is_over));
        show_wait_in(thread, call, Endpoint::End);
        thread.waiting.set(outer);
    }
}
