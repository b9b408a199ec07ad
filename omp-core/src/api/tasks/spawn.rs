//! Creating a task in a taskgroup. Its payload is its closure, with a reference to the group.

use omp_ompt::{Dependence, TaskFlags};

use super::dep::Lease;
use super::event::Unfulfilled;
use super::group::TaskgroupState;
use super::{Deps, Event, Scope, Values};
use crate::api::body::here;
use crate::raw::{NewTask, RunningTask, Semantics, Start, TaskSpec, Thread, spawn};
use crate::site::Site;

/// A task's clauses, from [`Scope::depend`], [`Scope::priority`], [`Scope::when`] or [`Scope::final_when`].
#[must_use = "no task is created until `task` or `detached` is called on it"]
pub struct TaskBuilder<'a, 's, D = Independent> {
    clauses: TaskClauses<'a, 's>,
    deps: D,
}

/// Marks a [`TaskBuilder`] with no dependences.
pub struct Independent;

struct TaskClauses<'a, 's> {
    scope: &'a Scope<'s>,
    flags: TaskFlags,
    priority: u32,
}

impl<D> TaskBuilder<'_, '_, D> {
    /// Among the tasks that are ready, those with a higher priority start first. The default is zero. If
    /// `OMP_MAX_TASK_PRIORITY` is above zero, it is the limit.
    #[inline(always)]
    pub fn priority(mut self, priority: u32) -> Self {
        self.clauses.priority = priority;
        self
    }

    /// OpenMP's `if`: unless `condition` holds, the task's body runs before the call that creates it returns.
    #[inline(always)]
    pub fn when(mut self, condition: bool) -> Self {
        self.clauses.flags.set(TaskFlags::UNDEFERRED, !condition);
        self
    }

    /// OpenMP's `final`: if `condition` holds, each of the task's descendants runs as soon as it is created.
    #[inline(always)]
    pub fn final_when(mut self, condition: bool) -> Self {
        self.clauses.flags.set(TaskFlags::FINAL, condition);
        self
    }
}

impl<'a, 's> TaskBuilder<'a, 's> {
    #[inline(always)]
    pub(in crate::api) fn new(scope: &'a Scope<'s>) -> Self {
        Self { clauses: TaskClauses { scope, flags: TaskFlags::empty(), priority: 0 }, deps: Independent }
    }

    /// Gives the task dependences. See [`Dep`](crate::Dep).
    #[inline(always)]
    pub fn depend<D: Deps + 's>(self, deps: D) -> TaskBuilder<'a, 's, D> {
        TaskBuilder { clauses: self.clauses, deps }
    }

    /// Creates the task.
    #[inline(always)]
    #[track_caller]
    pub fn task(self, body: impl FnOnce(&Scope<'s>) + Send + 's) {
        self.clauses.spawn(&[], here(), |scope, ()| body(scope));
    }

    /// Creates a task that completes once `body` has returned and its [`Event`] has been fulfilled.
    #[inline(always)]
    #[track_caller]
    pub fn detached(self, body: impl FnOnce(&Scope<'s>, Event) + Send + 's) {
        self.clauses.spawn(&[], here(), |scope, duty| body(scope, Event::new(duty, scope)));
    }
}

impl<'s, D: Deps + 's> TaskBuilder<'_, 's, D> {
    /// Creates the task. It starts once its dependences are met, and is lent their values.
    ///
    /// # Panics
    /// If it names one `Dep` twice, unless both are `input`, or one that another parent's unfinished task has named.
    #[inline(always)]
    #[track_caller]
    pub fn task(self, body: impl for<'x> FnOnce(&'x Scope<'s>, Values<'x, D>) + Send + 's) {
        self.spawn(here(), |scope, values, ()| body(scope, values));
    }

    /// Creates a task that completes once `body` has returned and its [`Event`] has been fulfilled. Later tasks wait
    /// for both. It panics as [`task`](Self::task) does.
    #[inline(always)]
    #[track_caller]
    pub fn detached(self, body: impl for<'x> FnOnce(&'x Scope<'s>, Values<'x, D>, Event) + Send + 's) {
        self.spawn(here(), |scope, values, duty| body(scope, values, Event::new(duty, scope)));
    }

    #[inline]
    #[track_caller]
    fn spawn<E: Extra>(self, site: Site, body: impl for<'x> FnOnce(&'x Scope<'s>, Values<'x, D>, E) + Send + 's) {
        let (lease, dependences) = Lease::new(self.deps, self.clauses.scope);
        self.clauses.spawn(&dependences, site, move |scope, extra| {
            // SAFETY: the engine starts this task only once the dependences that the lease has listed are met.
            body(scope, unsafe { lease.values() }, extra);
        });
    }
}

/// What a task's body gets beside its context: an event, or nothing.
trait Extra {
    const DETACHES: bool;

    fn of(task: RunningTask) -> Self;
}

impl Extra for () {
    const DETACHES: bool = false;

    #[inline(always)]
    fn of(_: RunningTask) {}
}

impl Extra for Unfulfilled {
    const DETACHES: bool = true;

    fn of(task: RunningTask) -> Self {
        Self(task.share())
    }
}

impl<'s> TaskClauses<'_, 's> {
    #[inline(always)]
    fn spawn<E: Extra, F: FnOnce(&Scope<'s>, E) + Send + 's>(self, dependences: &[Dependence], site: Site, body: F) {
        let Self { scope, flags, priority } = self;
        let (thread, group, spec) =
            (scope.thread, scope.group(), TaskSpec { clauses: flags, semantics: Semantics::Rust });
        let is_plain = dependences.is_empty() && priority == 0 && !E::DETACHES;
        if is_plain && spawn::choose(thread, spec) == Start::Unrecorded && scope.origin.is_current(thread) {
            // Its context needs a record, but its closure can stay where it is.
            return spawn::run_recorded(thread, spec, |task| run(thread, task, group, body));
        }
        scope.origin.submit(thread, scope.member(), dependences, site, || {
            // SAFETY: the body is `Send`, the group waits for the task, and `'s` outlasts the group.
            let task =
                unsafe { NewTask::with_closure(thread, spec, move |thread, task, _| run(thread, task, group, body)) };
            if priority > 0 {
                task.insist_on_priority(priority);
            }
            if E::DETACHES {
                task.detach(thread);
            }
            task
        });
    }
}

/// The group drops the body of a task that has been cancelled.
#[inline(always)]
fn run<'s, E: Extra>(
    thread: &'static Thread,
    task: RunningTask,
    group: &TaskgroupState,
    body: impl FnOnce(&Scope<'s>, E),
) {
    let extra = E::of(task);
    group.run_task(thread, move |cx| body(&Scope::new(cx, group), extra));
}
