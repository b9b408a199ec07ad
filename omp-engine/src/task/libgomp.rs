//! The waits of gcc's programs, which have come to rely on what libgomp runs meanwhile, and on what it does not.
//!
//! Its `taskwait` runs only children, so a grandchild may wait for what comes after the `taskwait`. That cannot be while
//! the child waits for the grandchild too, and such recursion needs the waiter's help. So a task shows when it awaits all
//! its children. Relaxed: it stops showing that before it creates another, which a queue then publishes.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omp_ompt::TaskStatus;

use super::complete::NOT_DETACHED;
use super::{GroupRef, LocalTask, Marks, RunningTask, TaskRef, run};
use crate::sys::clock;
use crate::thread::Thread;
use crate::thread::wait::{self, Runs, WaitSpec, Waker};

/// A task's `event` in place of [`NOT_DETACHED`], during a wait. Nobody asks then whether the task is detached.
const AWAITS_ALL: u8 = u8::MAX;
/// How often a waiter asks whether libgomp would have run a task that it has left alone.
const RECONSIDER: Duration = Duration::from_millis(50);
/// A waiter helps with tasks this many levels down at most, so that it tells them in constant time.
const MOST_LEVELS: u32 = 64;

impl TaskRef {
    /// Whether the `taskwait` of the ancestor at `depth` cannot end before this one's children have completed.
    #[inline]
    pub(super) fn passes_wait_on(self, depth: u32) -> bool {
        let chain = std::iter::successors(Some(self), |task| (task.depth.get() > depth + 1).then(|| task.creator()));
        self.depth.get() - depth <= MOST_LEVELS && { chain }.all(|task| task.event.load(Relaxed) == AWAITS_ALL)
    }
}

impl LocalTask {
    #[inline(always)]
    pub(super) fn end_awaiting_all(&self) {
        self.event.store(NOT_DETACHED, Relaxed);
    }

    /// Whether all that is left of this running task's innermost taskgroup waits for dependences. libgomp then runs any
    /// child.
    fn is_group_blocked(&self) -> bool {
        let is_blocked =
            |group: GroupRef| self.with_graph(|graph| graph.blocked_in(group)) == group.children.alive() as usize;
        self.has_graph() && self.group().get().is_some_and(is_blocked)
    }
}

/// The current task cannot go on until all its children have completed. Returns whether that shows, in which case the
/// wait ends with [`LocalTask::end_awaiting_all`].
#[inline(always)]
pub(super) fn begin_awaiting_all(thread: &Thread, task: RunningTask) -> bool {
    #[cold]
    #[inline(never)]
    fn wake_ancestors(thread: &Thread, task: RunningTask) {
        thread.member().queue_handle().wake_ancestors(task.share().entry());
    }
    let is_gccs_child = task.marks().intersection(Marks::AS_LIBGOMP | Marks::NOT_A_CHILD) == Marks::AS_LIBGOMP;
    let shows = is_gccs_child && !task.is_detached();
    if shows {
        task.event.store(AWAITS_ALL, Relaxed);
        if thread.member().queues.may_have_sleeping_ancestors() {
            wake_ancestors(thread, task);
        }
    }
    shows
}

/// The rest of a wait for descendants, once this thread has none of its own to run.
#[cfg(feature = "c-abi")]
#[inline(never)]
pub(super) fn wait(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    let (task, phase) = (thread.task(), thread.member().phase());
    let may_need_child = wait.runs == Runs::Group && task.has_graph();
    // The pushes that make a flood of its descendants wake it.
    let may_need_more = || wait.waker == Waker::Direct && (may_need_child || thread.team().queues.has_had_flood(phase));
    wait::in_shared_routine(thread, wait, || done() || may_need_more());
    if may_need_more() {
        wait_and_reconsider(thread, wait, &done);
    }
}

#[cfg(feature = "c-abi")]
#[inline(never)]
fn wait_and_reconsider(thread: &'static Thread, wait: WaitSpec, done: &dyn Fn() -> bool) {
    let (task, team, phase) = (thread.task(), thread.team(), thread.member().phase());
    let wider = || {
        // libgomp runs new tasks itself from a smaller flood on, and one of those might have fulfilled the event.
        if team.open_events.load(Relaxed) > 0 && team.queues.has_had_flood(phase) {
            Runs::Descendants
        } else if wait.runs == Runs::Group && task.is_group_blocked() {
            Runs::Children
        } else {
            Runs::Nothing
        }
    };
    let next_time = || clock::now() + clock::nanos(RECONSIDER.as_nanos() as u64);
    let (due, widens) = (Cell::new(next_time()), Cell::new(false));
    let must_widen = || {
        if clock::now() >= due.get() {
            due.set(next_time());
            widens.update(|widens| widens || wider() != Runs::Nothing);
        }
        widens.get()
    };
    loop {
        wait::in_shared_routine(thread, WaitSpec { waker: Waker::Timer(RECONSIDER), ..wait }, || {
            done() || must_widen()
        });
        if !widens.take() {
            return;
        }
        while !done() && run::any_task(thread, wider(), true, TaskStatus::Switch) {}
    }
}
