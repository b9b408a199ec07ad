//! Jobs for every slot. A slot's thread runs its own after the jobs in its queues, and before it steals.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::job::{JobRef, StackJob};
use super::{Arena, Worker, call, slot};
use crate::site::Site;

impl Arena {
    /// Runs `body` in each slot, and returns the results in their order. A panic is passed on once all have ended.
    pub fn broadcast<R: Send>(&self, body: impl Fn(&Worker) -> R + Sync) -> Vec<R> {
        let (thread, body) = (call::current_thread(), &body);
        let run = move |_| Worker::with_current(|worker| body(worker.expect("a job runs in a slot")));
        let jobs: Vec<_> = (0..self.size()).map(|_| StackJob::new(None, thread, run)).collect();
        let mut unqueued = jobs.iter();
        self.hold();
        // SAFETY: each is queued once, and nothing unwinds before all latches have opened.
        let results: Vec<_> = unsafe {
            self.add_broadcasts((), |()| unqueued.next().expect("each slot has a job").job());
            jobs.iter().for_each(|job| self.wait_for(&job.latch, None));
            jobs.iter().map(|job| job.take_result()).collect()
        };
        self.release();
        results.into_iter().collect::<Result<_, _>>().unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Queues `body` for each slot, and returns. Nobody waits for it.
    pub fn spawn_broadcast(&self, site: Site, body: impl Fn(&Worker) + Send + Sync + 'static) {
        self.add_broadcasts(Arc::new(body), |body| JobRef::detached(self, site, move |worker| body(worker)));
    }

    /// The last job to end drops what they share.
    pub(super) fn add_broadcasts<T: Clone>(&self, shared: T, mut make: impl FnMut(T) -> JobRef) {
        self.has_had_broadcast.store(true, Relaxed);
        let in_order = self.broadcasting.lock();
        let shares = std::iter::repeat_n(shared, self.size() as usize);
        self.slots.iter().zip(shares).for_each(|(slot, share)| slot.add_broadcast(make(share)));
        drop(in_order);
        (0..self.size()).for_each(|num| slot::announce_demand(self.handle(num)));
    }
}
