//! Running a new task immediately, on its creator's stack: it is undeferred, or one of a flood.
//!
//! Most such tasks never ask who they are and queue no child, so they start with no record, and cost little more than a
//! call. The first use of [`Thread::task`] gives one a record, as a child of the nearest ancestor that has one. The
//! ancestors between have no state, or they would have records too. Under a tool every task has a record.

use omp_ompt::{TaskFlags, TaskStatus};

use super::{Marks, Semantics, TaskPtr};
use crate::policy::flood::Pressure;
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::team::TeamKind;
use crate::thread::Thread;
use crate::{mode, sys};

/// How much stack a chain of tasks that run at once may use.
const STACK_SHARE: usize = 32 << 10;

/// The tasks that are running at once, each inside the last. It is the stack address below which no more may start,
/// with the low bit set while the innermost has no record.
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
    pub(super) fn with_link(self) -> Self {
        self.with_unrecorded_link().recorded()
    }

    #[inline(always)]
    fn unrecorded(self) -> Self {
        Self(self.0 | Self::UNRECORDED)
    }

    #[inline(always)]
    fn recorded(self) -> Self {
        Self(self.0 & !Self::UNRECORDED)
    }
}

impl Thread {
    /// Whether running a child at once keeps the program's meaning: it might want a lock that this thread holds, or be
    /// one more link of an endless chain.
    #[inline(always)]
    pub(super) fn may_run_child(&self) -> bool {
        self.member().counters.locks_held.get() == 0 && self.chain.get().has_room()
    }

    /// Whether the program's own runtime would run a deferrable task immediately, since no other thread could.
    #[inline(always)]
    pub(super) fn is_alone(&self, defers_alone: bool) -> bool {
        let team = self.team();
        team.kind != TeamKind::Active && (!defers_alone || team.level == 0)
    }

    /// Whether a new task with no dependences, event or priority can take the shortcut of [`Self::run_at_once`].
    #[inline(always)]
    pub fn has_shortcut(&self, undeferred: bool, semantics: Semantics) -> bool {
        if mode::any(mode::TRACED | mode::CANCELLATION | mode::UNTHROTTLED)
            && (mode::any(mode::TRACED | mode::UNTHROTTLED) || self.recorded_task().is_cancelled())
        {
            return false;
        }
        let is_flooded = self.member().queues.has_pressure(Pressure::Flooded);
        undeferred
            || ((is_flooded || self.is_alone(semantics != Semantics::Libomp)) && self.may_run_child())
            || self.is_in_final()
    }

    /// Whether it can take that of [`Self::run_unrecorded`]. Only a record can say that a task is the first final one.
    #[inline(always)]
    pub fn can_run_unrecorded(&self, undeferred: bool, is_final: bool, semantics: Semantics) -> bool {
        (!is_final || self.is_in_final()) && self.has_shortcut(undeferred, semantics)
    }

    /// The same, for a new task that has no dependences or event.
    #[inline(always)]
    pub fn needs_no_record(&self, task: TaskPtr, semantics: Semantics) -> bool {
        let is_final = task.flags().contains(TaskFlags::FINAL);
        task.priority.get() == 0 && self.can_run_unrecorded(task.is_undeferred(), is_final, semantics)
    }

    /// Whether the current task is final.
    #[inline(always)]
    pub fn is_in_final(&self) -> bool {
        self.recorded_task().flags().contains(TaskFlags::FINAL)
    }

    /// Runs `body`, which must not unwind, as a new task.
    #[inline(always)]
    pub fn run_unrecorded<R>(&self, body: impl FnOnce() -> R) -> R {
        let outer = self.begin_unrecorded();
        let result = body();
        self.end_unrecorded(outer);
        result
    }

    #[inline(always)]
    fn begin_unrecorded(&self) -> Chain {
        self.chain.replace(self.chain.get().with_unrecorded_link())
    }

    #[inline(always)]
    fn end_unrecorded(&self, outer: Chain) {
        if !self.chain.replace(outer).is_unrecorded() {
            self.leave_late_record();
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn record_current_task(&self) {
        self.chain.update(Chain::recorded);
        self.switch_to_child(self.home.thread().new_task(TaskFlags::empty(), 0, |_, _, _| ()));
    }

    #[cold]
    #[inline(never)]
    fn leave_late_record(&self) {
        let thread = self.home.thread();
        thread.leave_at_once(self.recorded_task());
        // A task further in may have left its children with an ancestor of this one.
        thread.drain_if_outside_regions();
    }

    /// Runs `body`, which must not unwind, as the new `task`, and frees that.
    #[inline(always)]
    pub fn run_at_once(&'static self, task: TaskPtr, body: impl FnOnce()) {
        let outer = self.enter_at_once(task);
        body();
        self.chain.set(outer);
        self.leave_at_once(task);
    }

    #[inline(always)]
    fn switch_to_child(&self, task: TaskPtr) {
        task.link.set(task.parent.get());
        self.switch_to(task);
    }

    #[inline(always)]
    fn enter_at_once(&self, task: TaskPtr) -> Chain {
        self.switch_to_child(task);
        self.chain.replace(self.chain.get().with_link())
    }

    /// A task that runs at once is counted nowhere, unless it leaves children behind.
    #[inline(always)]
    fn leave_at_once(&'static self, task: TaskPtr) {
        self.switch_to(task.creator());
        if task.children.is_settled() && task.graph.get().is_none() {
            task.children.reset();
            task.free(Some(self));
        } else {
            self.leave_children_behind(task);
        }
    }

    #[inline(never)]
    fn leave_children_behind(&'static self, task: TaskPtr) {
        task.count_in_parent(ALIVE);
        if task.children.retire() {
            task.release(0, Some(self));
        }
        self.drain_if_outside_regions();
    }

    /// Does what [`Self::begin_undeferred`] does, unless the task needs its record. It need not be bound.
    #[inline(always)]
    pub fn try_begin_unrecorded(&self, task: TaskPtr) -> Option<()> {
        let is_plain = !task.is_detached()
            && self.can_run_unrecorded(true, task.flags().contains(TaskFlags::FINAL), Semantics::Libomp);
        is_plain.then(|| {
            if self.chain.replace(self.chain.get().unrecorded()).is_unrecorded() {
                task.mark(Marks::IN_UNRECORDED);
            }
        })
    }

    /// Starts an undeferred task whose body the program calls itself, before it calls [`Self::end_undeferred`].
    pub fn begin_undeferred(&'static self, task: TaskPtr, site: Site) {
        if mode::is_traced() {
            self.report_undeferred(task, site);
        }
        if task.is_detached() {
            task.count_in_parent(INCOMPLETE + ALIVE);
        }
        self.switch_to_child(task);
        self.break_before_own_body(site);
    }

    #[inline(never)]
    fn report_undeferred(&'static self, task: TaskPtr, site: Site) {
        use omp_ompt::FrameOwner::Application;
        task.flags.update(|flags| flags | TaskFlags::UNDEFERRED);
        self.task().frame.set_enter(site.cfa, Application);
        task.frame.set_exit(site.cfa, Application);
        task.code.set(site.return_address);
        self.report_creation(task, &[], site);
        emit!(TaskSchedule(&self.task().data, TaskStatus::Switch, Some(&task.data)));
    }

    /// Ends an undeferred task that the program has called itself, and frees it.
    #[inline(always)]
    pub fn end_undeferred(&'static self, task: TaskPtr) {
        if self.recorded_task() == task {
            return self.end_recorded_undeferred(task);
        }
        let chain = self.chain.get();
        let outer = if task.has(Marks::IN_UNRECORDED) { chain.unrecorded() } else { chain.recorded() };
        self.free_unbound(task);
        self.end_unrecorded(outer);
    }

    #[inline(never)]
    fn end_recorded_undeferred(&'static self, task: TaskPtr) {
        let parent = task.creator();
        task.frame.clear_exit();
        self.break_after_body();
        if task.is_detached() {
            self.finish(task, parent);
        } else {
            emit!(TaskSchedule(&task.data, task.final_status(), Some(&parent.data)));
            self.leave_at_once(task);
        }
        parent.frame.clear_enter();
    }
}
