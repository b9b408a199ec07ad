//! Idle workers beyond the default team's size end after a while, so that a burst of threads leaves none behind.

#![forbid(unsafe_code)]

use std::ptr;
use std::time::{Duration, Instant};

use super::{POOL, WorkerPool};
use crate::settings;
use crate::team::SharedMember;
use crate::thread::worker::{self, Order};
use crate::thread::{SharedThread, Thread};

/// Creating a thread again costs a ten-thousandth of this.
const LONG_IDLE: Duration = Duration::from_millis(500);

/// Sleeps until the next post. That may be its own order to end.
pub(crate) fn rest(thread: &Thread) {
    let (start, is_posted) = (Instant::now(), || thread.mailbox.is_busy());
    let time = if POOL.with(|pool| pool.has_main_thread) { LONG_IDLE } else { Duration::ZERO };
    while let Some(left) = time.checked_sub(start.elapsed()) {
        if is_posted() {
            return;
        }
        thread.parker.sleep_unless(Some(left), is_posted);
    }
    let kept = default_size();
    POOL.with(|pool| {
        if pool.has_surplus(kept) {
            // A team that was started from a seat has no thread whose end would release it.
            let known = pool.idle_workers.len();
            let is_seat =
                |member: &SharedMember| member.num > 0 && (member.team.is_open() || member.num >= member.team.size());
            pool.take_nested_workers(|team| team.parent.is_some_and(|parent| parent.enclosing().any(is_seat)));
            pool.idle_workers[known..].iter().for_each(|worker| worker::order(worker, Order::Rest));
        }
        let position = pool.idle_workers.iter().position(|&idle| ptr::eq(idle, &**thread));
        // A program may have left thread-local data with the holder of a post.
        let is_needed = is_posted() || (thread.agent.holds_post() && pool.has_main_thread);
        if let Some(position) = position.filter(|_| pool.has_surplus(kept) && !is_needed) {
            let worker = pool.idle_workers.remove(position);
            pool.retire(worker);
        }
    });
    worker::sleep_until_posted(thread);
}

pub(super) fn default_size() -> usize {
    settings::get().icvs.num_threads as usize
}

impl WorkerPool {
    pub(super) fn has_surplus(&self, kept: usize) -> bool {
        self.workers > kept || !self.has_main_thread
    }

    /// Tells a worker that is in no list to end, and does not wait: its destructors may want a lock that the caller holds.
    pub(super) fn retire(&mut self, worker: &'static SharedThread) {
        if let Some(handle) = self.remove_worker(worker) {
            handle.detach();
            worker::order(worker, Order::Exit);
            self.ending_workers.push(worker);
        }
    }
}
