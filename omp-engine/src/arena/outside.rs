//! How a thread waits for an arena that it is not in.

#![forbid(unsafe_code)]

use omp_ompt::{Endpoint, ThreadState};

use super::call::{CallRef, current_thread};
use super::job::Latch;
use super::worker::show_wait_in;
use super::{Arena, Worker};
use crate::policy::WAKE_UP;
use crate::settings;
use crate::sync::wait::{Waiter, wait};
use crate::sys::clock::{self, Ticks};
use crate::thread::Thread;
use crate::thread::backoff::Backoff;

/// How long it stays awake where the arena's own threads may want every CPU.
const BRIEFLY: Ticks = 4 * WAKE_UP;

impl Arena {
    /// Waits for a latch of the calling thread's, which counts jobs of this arena. A thread in a slot runs its own arena's
    /// jobs meanwhile. `call` is the one that any other thread leads.
    pub(super) fn wait_for(&self, latch: &Latch, call: Option<CallRef>) {
        Worker::with_current(|worker| match worker {
            Some(worker) => worker.wait_for(latch),
            None => self.wait_outside(current_thread(), latch, call),
        });
    }

    fn wait_outside(&self, thread: &'static Thread, latch: &Latch, call: Option<CallRef>) {
        let has_cpu = self.size() < settings::get().usable_cpus;
        thread.spin_policy.crowding.wait_among(self.id(), self.size() + 1);
        let outer = thread.waiting.state();
        thread.waiting.set(Some(ThreadState::WaitTaskgroup));
        show_wait_in(thread, call, Endpoint::Begin);
        let awake_until = if has_cpu { Ticks::MAX } else { clock::now() + BRIEFLY };
        let mut waiter = Outsider { thread, backoff: Backoff::new(&thread.spin_policy), awake_until };
        wait(&mut waiter, || latch.is_open());
        waiter.backoff.finish();
        show_wait_in(thread, call, Endpoint::End);
        thread.waiting.set(outer);
    }
}

struct Outsider {
    thread: &'static Thread,
    backoff: Backoff<'static>,
    awake_until: Ticks,
}

impl Waiter for Outsider {
    fn work(&mut self) -> bool {
        false
    }

    fn spin(&mut self) -> bool {
        clock::now() < self.awake_until && self.backoff.spin()
    }

    fn sleep(&mut self, done: impl Fn() -> bool) {
        self.backoff.next_timeout();
        self.thread.parker.sleep_unless(None, done);
    }
}
