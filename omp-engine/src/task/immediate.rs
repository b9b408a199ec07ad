//! Running a new task immediately, on its creator's stack: it is undeferred, or one of a flood.
//!
//! Most such tasks never ask who they are and queue no child, so they start with no record, and cost little more than a
//! call. The first use of [`Thread::task`] gives one a record, as a child of the nearest ancestor that has one. The
//! ancestors between have no state, or they would have records too. Under a tool every task has a record.

use omp_ompt::{TaskFlags, TaskSchedule, TaskStatus};

use super::{Action, CALLED, NewTask, OwnedTask, RunningTask, Semantics, TaskSpec, TaskState, run, spawn};
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::thread::{Thread, report};
use crate::{mode, sys};

/// How much stack a chain of tasks that run immediately may use.
const STACK_SHARE: usize = 32 << 10;

/// The tasks that a thread is running immediately, each inside the last. It is the stack address below which no more
/// may start, with the low bit set while the innermost has no record.
#[derive(Clone, Copy, Default)]
pub(crate) struct Chain(usize);

impl Chain {
    const UNRECORDED: usize = 1;

    #[inline(always)]
    pub fn is_unrecorded(self) -> bool {
        self.0 & Self::UNRECORDED != 0
    }

    #[inline(always)]
    pub(super) fn has_room(self) -> bool {
        sys::stack_position() >= self.0
    }

    #[inline(always)]
    fn with_unrecorded_link(self) -> Self {
        Self(self.0.max(sys::stack_position().wrapping_sub(STACK_SHARE)) | Self::UNRECORDED)
    }

    #[inline(always)]
    fn with_link(self) -> Self {
        self.with_unrecorded_link().recorded()
    }

    #[inline(always)]
    pub(super) fn unrecorded(self) -> Self {
        Self(self.0 | Self::UNRECORDED)
    }

    #[inline(always)]
    pub(super) fn recorded(self) -> Self {
        Self(self.0 & !Self::UNRECORDED)
    }
}

/// Runs `body`, which must not unwind, as a new task with no record.
#[inline(always)]
pub fn run_unrecorded<R>(thread: &'static Thread, body: impl FnOnce() -> R) -> R {
    let outer = thread.chain.replace(thread.chain.get().with_unrecorded_link());
    let result = body();
    end_unrecorded(thread, outer);
    result
}

#[inline(always)]
pub(super) fn end_unrecorded(thread: &'static Thread, outer: Chain) {
    if !thread.chain.replace(outer).is_unrecorded() {
        leave_late_record(thread);
    }
}

/// Runs a task that has only lent its payload, with no record, and frees it.
#[inline(always)]
pub(super) fn run_unbound(thread: &'static Thread, task: NewTask) {
    let lender = task.0.start(thread.recorded_task());
    // SAFETY: the promise made to `NewTask::allocate`.
    run_unrecorded(thread, || unsafe { lender.body().get()(thread, lender, Action::Run) });
    task.advance(&[TaskState::Running], TaskState::Finished);
    task.discard(thread);
}

/// Gives the current task, which started without one, a record.
#[cold]
#[inline(never)]
pub(crate) fn record_current_task(thread: &'static Thread) {
    thread.chain.update(Chain::recorded);
    enter(thread, &NewTask::empty(thread, TaskSpec::PLAIN).bind(thread));
}

#[cold]
#[inline(never)]
fn leave_late_record(thread: &'static Thread) {
    // SAFETY: `record_current_task` has let go of its handle, and the task ends here.
    leave(thread, unsafe { thread.recorded_task().share().assume_owned() });
    // A task further in may have left its children with an ancestor of this one.
    run::drain_if_outside_regions(thread);
}

/// Runs `body`, which must not unwind, as a new task with a record. No tool is attached, and nothing is cancelled.
#[inline(always)]
pub fn run_recorded(thread: &'static Thread, spec: TaskSpec, body: impl FnOnce(RunningTask)) {
    run_as(thread, NewTask::empty(thread, spec).bind(thread), body);
}

/// Runs `body`, which must not unwind, as a new undeferred task of Rust's that has these flags too.
#[inline(never)]
pub fn run_called(thread: &'static Thread, flags: TaskFlags, site: Site, body: &mut dyn FnMut()) {
    let spec = TaskSpec { clauses: flags | TaskFlags::UNDEFERRED | CALLED, semantics: Semantics::Rust };
    if !mode::is_traced() {
        return run_recorded(thread, spec, |_| body());
    }
    // SAFETY: an undeferred task runs on this thread, before `submit` returns.
    spawn::submit(thread, unsafe { NewTask::with_closure(thread, spec, |_, _, _| body()) }, &[], site);
}

#[inline(always)]
fn run_as(thread: &'static Thread, task: OwnedTask, body: impl FnOnce(RunningTask)) {
    let running = enter(thread, &task);
    let outer = thread.chain.replace(thread.chain.get().with_link());
    body(running);
    thread.chain.set(outer);
    leave(thread, task);
}

/// Runs a new task, with all that a tool, a cancellation or an event needs.
#[inline(always)]
pub fn run(thread: &'static Thread, task: NewTask) {
    run_bound(thread, task.bind(thread));
}

pub(super) fn run_bound(thread: &'static Thread, task: OwnedTask) {
    if task.is_detached() {
        task.count_in_parent(INCOMPLETE + ALIVE);
        run::execute(thread, thread.chain.get().with_link(), task, TaskStatus::Switch);
        return run::drain_if_outside_regions(thread);
    }
    let (is_traced, creator) = (mode::is_traced(), task.creator());
    if is_traced {
        report::send(thread, TaskSchedule::new(&creator.data, TaskStatus::Switch, Some(&task.data)));
    }
    task.priority().set(0);
    run_as(thread, task, |task| {
        run::body(thread, task);
        if is_traced {
            report::send(thread, TaskSchedule::new(&task.data, task.final_status(), Some(&creator.data)));
        }
    });
}

/// Makes a child of the current task the current one.
#[inline(always)]
pub(super) fn enter(thread: &Thread, task: &OwnedTask) -> RunningTask {
    let running = task.start(thread.recorded_task());
    thread.switch_to(running);
    running
}

/// Ends the current task. One that has run immediately is counted nowhere, unless it leaves children behind.
#[inline(always)]
pub(super) fn leave(thread: &'static Thread, task: OwnedTask) {
    thread.resume_suspended();
    if task.children.is_settled() && !task.has_graph() {
        task.advance(&[TaskState::Running], TaskState::Finished);
        task.children.reset();
        task.free(Some(thread));
    } else {
        leave_children_behind(thread, task);
    }
}

#[inline(never)]
fn leave_children_behind(thread: &'static Thread, task: OwnedTask) {
    task.count_in_parent(ALIVE);
    if let Some(task) = task.retire() {
        task.release(0, Some(thread));
    }
    run::drain_if_outside_regions(thread);
}
