//! Taskgroups, and the context of the tasks in one.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::group::TaskgroupState;
use super::{Deps, Event, TaskBuilder};
use crate::api::Task;
use crate::api::body::here;
use crate::raw::{Origin, taskwait, taskyield};
use crate::site::Site;

/// The context of a task in a [`taskgroup`](Task::taskgroup). The group's tasks may borrow what lives for `'s`.
///
/// A new task is queued, even in a team of one. Only in a flood, when hundreds are waiting already, may it run before
/// the call that creates it returns.
pub struct Scope<'s> {
    task: Task,
    group: NonNull<TaskgroupState>,
    pub(super) origin: Origin,
    is_invariant: PhantomData<fn(&'s ()) -> &'s ()>,
}

impl Task {
    /// Runs `body`, and waits for the tasks that it creates and all their descendants. A panic in any of them cancels
    /// the group, and resumes from here.
    ///
    /// ```
    /// # use omp_core::*;
    /// let mut parts = [0; 4];
    /// parallel_masked(|cx| cx.taskgroup(|cx| {
    ///     for (i, part) in parts.iter_mut().enumerate() {
    ///         cx.task(move |_| *part = i * i);
    ///     }
    /// }));
    /// assert_eq!(parts, [0, 1, 4, 9]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn taskgroup<'s, R>(&self, body: impl FnOnce(&Scope<'s>) -> R) -> R {
        self.taskgroup_at(here(), body)
    }

    #[inline(always)]
    pub(in crate::api) fn taskgroup_at<'s, R>(&self, site: Site, body: impl FnOnce(&Scope<'s>) -> R) -> R {
        TaskgroupState::run(self, site, |group| {
            body(&Scope::new(Task::with_serial(self.thread, self.epoch, self.serial), group))
        })
    }
}

impl Deref for Scope<'_> {
    type Target = Task;

    #[inline(always)]
    fn deref(&self) -> &Task {
        &self.task
    }
}

impl<'s> Scope<'s> {
    /// The context of the current task, which is in `group`. It is only ever lent to a body of that group.
    #[inline(always)]
    pub(super) fn new(task: Task, group: &TaskgroupState) -> Self {
        Self { origin: Origin::current(task.thread), task, group: group.into(), is_invariant: PhantomData }
    }

    #[inline(always)]
    pub(super) fn group(&self) -> &TaskgroupState {
        // SAFETY: the group waits for every body that is lent a scope.
        unsafe { self.group.as_ref() }
    }

    /// Creates a task.
    #[inline(always)]
    #[track_caller]
    pub fn task(&self, body: impl FnOnce(&Scope<'s>) + Send + 's) {
        TaskBuilder::new(self).task(body);
    }

    /// Creates a task that completes once `body` has returned and its [`Event`] has been fulfilled.
    #[inline(always)]
    #[track_caller]
    pub fn detached(&self, body: impl FnOnce(&Scope<'s>, Event) + Send + 's) {
        TaskBuilder::new(self).detached(body);
    }

    /// Starts to describe a task with dependences. See [`Dep`](crate::Dep).
    #[inline(always)]
    pub fn depend<D: Deps + 's>(&self, deps: D) -> TaskBuilder<'_, 's, D> {
        TaskBuilder::new(self).depend(deps)
    }

    /// Starts to describe a task with a [priority](TaskBuilder::priority).
    #[inline(always)]
    pub fn priority(&self, priority: u32) -> TaskBuilder<'_, 's> {
        TaskBuilder::new(self).priority(priority)
    }

    /// Starts to describe a task with an [`if` clause](TaskBuilder::when).
    #[inline(always)]
    pub fn when(&self, condition: bool) -> TaskBuilder<'_, 's> {
        TaskBuilder::new(self).when(condition)
    }

    /// Starts to describe a task with a [`final` clause](TaskBuilder::final_when).
    #[inline(always)]
    pub fn final_when(&self, condition: bool) -> TaskBuilder<'_, 's> {
        TaskBuilder::new(self).final_when(condition)
    }

    /// Waits for this task's children, but not for theirs.
    ///
    /// # Panics
    /// If it is called from inside another task or region.
    #[inline(always)]
    #[track_caller]
    pub fn taskwait(&self) {
        assert!(self.thread.task() == self.origin.task, "`taskwait` was called on the `Scope` of an outer task");
        taskwait::wait(self.thread, here());
    }

    /// Runs one of this task's waiting descendants, if it finds one.
    #[inline(always)]
    #[track_caller]
    pub fn taskyield(&self) {
        // A descendant might want a `Critical` that this task is in.
        if !self.thread.member().holds_lock() {
            taskyield::to_task(self.thread, here());
        }
    }

    /// Cancels the group, whatever `OMP_CANCELLATION` says. Tasks that have started go on, and the others are dropped.
    #[inline(always)]
    #[track_caller]
    pub fn cancel(&self) {
        self.group().cancel(self.thread, here());
    }

    /// Whether the group has been cancelled, or its team has failed. A long task can ask, and return early.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.group().is_cancelled(self.thread)
    }
}
