//! `taskwait`, and the other waits for descendants.

#![forbid(unsafe_code)]

use omp_ompt::{SyncKind, ThreadState};

use super::{Constraint, RunningTask, complete, libgomp, run};
use crate::mode;
use crate::site::Site;
use crate::thread::wait::{self, Polling, Runs, WaitSpec};
use crate::thread::{Thread, report};

const TASKWAIT: WaitSpec = WaitSpec { runs: Runs::Awaited, ..WaitSpec::plain(ThreadState::WaitTaskwait) };

/// Whether a `taskwait` would have nothing to do.
#[inline(always)]
pub fn wait_fast(thread: &Thread) -> bool {
    thread.chain.get().is_unrecorded() || (!mode::is_traced() && thread.recorded_task().children.incomplete() == 0)
}

/// Waits for the children of the current task.
#[inline(always)]
pub fn wait(thread: &'static Thread, site: Site) {
    if wait_fast(thread) {
        return;
    }
    let task = thread.task();
    let wait = || for_descendants(thread, TASKWAIT, || task.children.incomplete() == 0);
    let shows = libgomp::begin_awaiting_all(thread, task);
    report::sync_region(thread, SyncKind::Taskwait, site, wait);
    if shows {
        task.end_awaiting_all();
    }
}

/// Runs descendants of the current task until `done`, which only the completion of a child may bring about.
#[inline(always)]
pub fn help_until(thread: &'static Thread, done: impl Fn() -> bool) {
    for_descendants(thread, WaitSpec::for_children(ThreadState::WaitTaskwait), done);
}

/// Runs any task of the team until `done`. The caller is the outermost construct of its region, and whoever brings that
/// about wakes this thread.
#[inline(always)]
pub fn help_team_until(thread: &'static Thread, done: impl Fn() -> bool) {
    // A search would close the deques of threads that are about to finish.
    if !wait::spin_briefly(thread, Polling::Eager, None, &done) {
        let wait = WaitSpec::in_barrier(ThreadState::WaitTaskgroup);
        wait::in_phase(thread, wait, thread.member().phase(), done);
    }
}

/// Shows `wait` to a tool as a taskgroup. A `taskwait` would claim to cover the current task's earlier children.
#[inline(always)]
pub fn as_taskgroup(thread: &'static Thread, site: Site, wait: impl FnOnce()) {
    report::sync_region(thread, SyncKind::Taskgroup, site, wait);
}

/// Waits for all descendants of the current task, and tells no tool.
#[inline(always)]
pub fn for_subtree(thread: &'static Thread) {
    #[cold]
    fn wait(thread: &'static Thread, task: RunningTask) {
        for_descendants(thread, WaitSpec { runs: Runs::Descendants, ..TASKWAIT }, || task.children.is_settled());
    }
    if !thread.task().children.is_settled() {
        wait(thread, thread.task());
    }
}

/// Most such waits only have the thread's own newest tasks to run.
#[inline(always)]
pub(super) fn for_descendants(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    let Some(constraint) = Constraint::of(thread, wait.runs) else { return wait::until(thread, wait, done) };
    while !done() {
        match thread.member().take_newest(constraint) {
            Some(entry) => {
                run::entry(thread, entry);
                complete::flush(thread);
            }
            #[cfg(feature = "c-abi")]
            None if thread.member().counters.follows_libgomp.get() => return libgomp::wait(thread, wait, done),
            None => return wait::in_shared_routine(thread, wait, done),
        }
    }
}
