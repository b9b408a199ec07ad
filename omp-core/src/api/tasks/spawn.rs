//! Creating a task in a taskgroup. Its payload is its closure, and a pointer to the group.

use omp_ompt::{Dependence, TaskFlags};

use super::dep::Lease;
use super::event::Unfulfilled;
use super::group::TaskgroupState;
use super::{Deps, Event, Scope};
use crate::api::Item;
use crate::api::body::here;
use crate::site::Site;
use crate::task::{Action, Semantics, TaskPtr};
use crate::thread::Thread;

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
    pub fn task(self, body: impl for<'x> FnOnce(&'x Scope<'s>, Item<'x, D>) + Send + 's) {
        self.spawn(here(), |scope, values, ()| body(scope, values));
    }

    /// Creates a task that completes once `body` has returned and its [`Event`] has been fulfilled. Later tasks wait
    /// for both. It panics as [`task`](Self::task) does.
    #[inline(always)]
    #[track_caller]
    pub fn detached(self, body: impl for<'x> FnOnce(&'x Scope<'s>, Item<'x, D>, Event) + Send + 's) {
        self.spawn(here(), |scope, values, duty| body(scope, values, Event::new(duty, scope)));
    }

    #[inline]
    #[track_caller]
    fn spawn<E: Extra>(self, site: Site, body: impl for<'x> FnOnce(&'x Scope<'s>, Item<'x, D>, E) + Send + 's) {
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

    fn of(task: TaskPtr) -> Self;
}

impl Extra for () {
    const DETACHES: bool = false;

    #[inline(always)]
    fn of(_: TaskPtr) {}
}

impl Extra for Unfulfilled {
    const DETACHES: bool = true;

    fn of(task: TaskPtr) -> Self {
        Self(task)
    }
}

struct Payload<F> {
    group: *const TaskgroupState,
    body: F,
}

impl<'s> TaskClauses<'_, 's> {
    #[inline(always)]
    fn spawn<E: Extra, F: FnOnce(&Scope<'s>, E) + Send + 's>(self, dependences: &[Dependence], site: Site, body: F) {
        let Self { scope, flags, priority } = self;
        let thread = scope.thread;
        let is_plain = dependences.is_empty() && priority == 0 && !E::DETACHES;
        let has_shortcut = || thread.has_shortcut(flags.contains(TaskFlags::UNDEFERRED), Semantics::Rust);
        if is_plain && has_shortcut() && thread.is_at(scope.origin) {
            let task = thread.new_task(flags, 0, |_, _, _| ());
            return thread.run_at_once(task, || run(thread, task, scope.group(), body));
        }
        thread.submit_from(scope.origin, dependences, site, || {
            let task = thread.new_task(flags, size_of::<Payload<F>>(), run_payload::<E, F>);
            // SAFETY: the payload has the room. The group waits for the task, and `'s` outlasts the group.
            unsafe { task.payload().cast::<Payload<F>>().write_unaligned(Payload { group: scope.group(), body }) };
            task.set_semantics(Semantics::Rust);
            if priority > 0 {
                task.insist_on_priority(priority);
            }
            if E::DETACHES {
                thread.detach(task);
            }
            task
        });
    }
}

/// The group itself finds out whether the task has been cancelled.
unsafe fn run_payload<'s, E: Extra, F: FnOnce(&Scope<'s>, E)>(thread: &'static Thread, task: TaskPtr, _: Action) {
    // SAFETY: `spawn` wrote it, and a task runs once.
    let Payload { group, body } = unsafe { task.payload().cast::<Payload<F>>().read_unaligned() };
    // SAFETY: the group waits for the task.
    run(thread, task, unsafe { &*group }, body);
}

#[inline(always)]
fn run<'s, E: Extra>(thread: &'static Thread, task: TaskPtr, group: &TaskgroupState, body: impl FnOnce(&Scope<'s>, E)) {
    let extra = E::of(task);
    group.run_task(thread, move |cx| body(&Scope::new(cx, group), extra));
}
