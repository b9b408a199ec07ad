//! Running a task that has been queued.

use std::time::Duration;

use omp_ompt::TaskStatus;

use super::entry::Queued;
use super::{Chain, Constraint, Marks, OwnedTask, RunningTask, TaskRef, complete, spawn, taskyield};
use crate::mode;
use crate::sync::deque::Entry;
use crate::thread::Thread;
use crate::thread::wait::Runs;

/// Under a race detector, a thread pauses after this many of its first tasks in a phase.
const SHUFFLED_TASKS: u32 = 16;

/// Runs one descendant of the current task, if this thread has queued any.
pub(super) fn a_descendant(thread: &'static Thread) -> bool {
    own_task(thread, Runs::Descendants)
}

fn own_task(thread: &'static Thread, runs: Runs) -> bool {
    let entry = Constraint::of(thread, runs).and_then(|constraint| thread.member().take_own(constraint));
    if_any(thread, entry, TaskStatus::Switch)
}

/// Runs this thread's newest tasks, as long as they are children of the current one.
pub(super) fn own_tasks_while(thread: &'static Thread, goes_on: impl Fn() -> bool) {
    let Some(constraint) = Constraint::of(thread, Runs::Children) else { return };
    while goes_on() && if_any(thread, thread.member().take_newest(constraint), TaskStatus::Switch) {}
}

/// Runs this child of the current task, if it is in this thread's deque.
pub(super) fn child_if_queued_here(thread: &'static Thread, child: TaskRef) {
    if_any(thread, Some(child.entry()).filter(|&entry| thread.member().recall(entry)), TaskStatus::Switch);
}

/// Runs one task from any queue, if one look finds any.
pub(super) fn any_task(thread: &'static Thread, runs: Runs, thorough: bool, why: TaskStatus) -> bool {
    let entry = Constraint::of(thread, runs).and_then(|constraint| thread.member().take_any(constraint, thorough));
    if_any(thread, entry, why)
}

fn if_any(thread: &'static Thread, entry: Option<Entry>, why: TaskStatus) -> bool {
    entry.inspect(|&entry| queued(thread, Queued::of(entry), why));
    complete::flush(thread);
    entry.is_some()
}

/// Runs an entry that this thread has taken. Returns whether another thread had made the task.
#[inline(always)]
pub(crate) fn entry(thread: &'static Thread, entry: Entry) -> bool {
    let taken = Queued::of(entry);
    let is_own = matches!(taken, Queued::Task(task) if task.home.is_some_and(|home| thread.is(home)));
    queued(thread, taken, TaskStatus::Switch);
    !is_own
}

#[inline(always)]
fn queued(thread: &'static Thread, taken: Queued, why: TaskStatus) {
    execute(thread, Chain::default(), taken.into_task(thread), why);
    if mode::any(mode::RACES_WATCHED) {
        let_others_run(thread);
    }
}

/// A race detector finds a race between two tasks only if different threads run them.
#[cold]
fn let_others_run(thread: &Thread) {
    thread_local!(static PAUSES: std::cell::Cell<(u64, u32)> = const { std::cell::Cell::new((0, 0)) });
    let (team, phase) = (thread.team(), thread.team().queues.phase());
    let pauses = Some(PAUSES.get()).filter(|&(last, _)| last == phase).map_or(0, |(_, count)| count);
    if team.size() > 1 && pauses < SHUFFLED_TASKS {
        PAUSES.set((phase, pauses + 1));
        std::thread::sleep(Duration::from_micros(20));
    }
}

/// Runs a counted task to the end of its body, or until it yields.
#[inline]
pub(super) fn execute(thread: &'static Thread, chain: Chain, task: OwnedTask, why: TaskStatus) {
    complete::flush_unless_sibling(thread, &task);
    let suspended = thread.task();
    let outer = thread.chain.replace(chain);
    if !mode::is_traced() {
        task.shorten_ancestry(thread);
    }
    // The children of a pinned task may be reading this.
    if !task.has(Marks::PINNED) {
        task.set_member(thread.member());
    }
    let running = task.start(suspended);
    let waiting = thread.waiting.take();
    emit!(TaskSchedule(&suspended.data, why, Some(&task.data)));
    thread.switch_to(running);
    body(thread, running);
    if task.has(Marks::YIELDED) {
        taskyield::requeue(thread, task, suspended);
    } else {
        complete::finish(thread, task);
    }
    thread.chain.set(outer);
    thread.waiting.set(waiting);
}

/// Calls the body of the current task, or has it discard its payload if the task has been cancelled.
#[inline(always)]
pub(super) fn body(thread: &'static Thread, task: RunningTask) {
    // SAFETY: the promise made to `NewTask::allocate`.
    unsafe { task.body().get()(thread, task, spawn::action_for(thread, &task)) }
}

/// No barrier will come for tasks queued outside any region, so the outermost task runs them as it ends. It leaves
/// those that free agents will run.
pub(super) fn drain_if_outside_regions(thread: &'static Thread) {
    if thread.team().level == 0 && !thread.task().is_explicit() {
        while !thread.task().children.is_settled() && own_task(thread, Runs::NotForPool) {}
    }
}
