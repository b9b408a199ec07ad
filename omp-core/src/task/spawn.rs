//! Creating a task, and choosing between running it at once and queueing it.
//!
//! Running at once costs little more than a call, and is right while the thread's queue holds enough for any thief.
//! It must not change what the program means. So a task is queued all the same while its creator holds a lock, and
//! when a chain of such tasks has used up its share of the stack.

use omp_ompt::{Dependence, TaskFlags, TaskStatus};

use super::{Body, Fate, TaskPtr};
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::sync::queue::{FLOOD, Stock};
use crate::thread::Thread;
use crate::{mode, sys};

/// How much stack a chain of tasks that run at once may use.
const STACK_SHARE: usize = 32 << 10;
/// How many unfinished children make a creator run one with a very large payload at once.
const MOST_BULKY_CHILDREN: u32 = 64;

impl Thread {
    /// Makes a child of the current task, with room for `payload_len` bytes. The caller fills those in, and passes the
    /// task on to [`Self::submit`] or one of its shortcuts. `clauses` may hold `UNDEFERRED`, `FINAL`, `UNTIED`,
    /// `MERGEABLE` and a kind.
    #[inline(always)]
    pub fn new_task(&'static self, clauses: TaskFlags, payload_len: usize, body: Body) -> TaskPtr {
        let (parent, task) = (self.task(), self.take_record(payload_len));
        let included = TaskFlags::FINAL | TaskFlags::UNDEFERRED;
        let inherited = if parent.flags().contains(TaskFlags::FINAL) { included } else { TaskFlags::empty() };
        task.parent.set(Some(parent));
        task.member.set(self.member());
        task.group.set(parent.group.get());
        task.icvs.set(parent.icvs.get());
        task.flags.set(clauses | inherited);
        task.depth.set(parent.depth.get() + 1);
        task.body.set(body);
        task.payload_len.set(payload_len as u32);
        task
    }

    /// Whether this thread's queue holds enough work that new work is best done at once.
    #[inline(always)]
    pub fn is_stocked(&self) -> bool {
        self.member().queue.has(Stock::Enough)
    }

    /// Whether running a child at once keeps the program's meaning.
    #[inline(always)]
    pub(super) fn may_run_child(&self) -> bool {
        self.member().tally.locks_held.get() == 0 && self.has_stack_for_child()
    }

    /// An implicit task is the usual producer of a whole computation, so it queues generously.
    #[inline(always)]
    fn is_stocked_for_child(&self) -> bool {
        self.member().queue.has(if self.task().is_explicit() { Stock::Enough } else { Stock::Flooded })
    }

    /// Whether a new task with no dependences, event or priority can take the shortcut of [`Self::run_at_once`].
    #[inline(always)]
    pub fn has_shortcut(&self, undeferred: bool) -> bool {
        !mode::any(mode::TRACED | mode::CANCELLATION)
            && (undeferred || (self.is_stocked_for_child() && self.may_run_child()))
    }

    /// Runs `body`, which must not unwind, as the new `task`, and frees that.
    #[inline(always)]
    pub fn run_at_once(&'static self, task: TaskPtr, body: impl FnOnce()) {
        self.enter_at_once(task);
        body();
        self.leave_at_once(task);
    }

    #[inline(always)]
    fn enter_at_once(&self, task: TaskPtr) {
        self.limit_stack(task);
        self.switch_to(task);
    }

    #[inline(always)]
    fn limit_stack(&self, task: TaskPtr) {
        task.stack_limit.set(self.task().stack_limit.get().max(sys::stack_position().wrapping_sub(STACK_SHARE)));
    }

    /// A task that runs at once is counted nowhere, unless it leaves children behind.
    #[inline(always)]
    fn leave_at_once(&'static self, task: TaskPtr) {
        self.switch_to(task.creator());
        if task.children.is_untouched() && task.graph.get().is_none() {
            task.free(Some(self));
        } else {
            self.leave_children_behind(task);
        }
    }

    #[inline(never)]
    fn leave_children_behind(&'static self, task: TaskPtr) {
        task.drop_graph();
        task.count_in_parent(ALIVE);
        if task.children.retire() {
            task.release(0, Some(self));
        }
        self.drain_if_outside_regions();
    }

    /// Starts a new task at the time and place that suit it best, once its `dependences` are met.
    pub fn submit(&'static self, task: TaskPtr, dependences: &[Dependence], site: Site) {
        let _entered = self.enter(site);
        if mode::is_traced() {
            self.report_creation(task, dependences, site);
        }
        if !dependences.is_empty() {
            self.submit_dependent(task, dependences);
        } else if task.is_undeferred() || self.prefers_at_once(task) {
            self.run_unqueued(task);
        } else {
            self.adopt(task);
            self.enqueue(task);
        }
    }

    #[inline]
    pub(super) fn prefers_at_once(&self, task: TaskPtr) -> bool {
        let (member, siblings) = (self.member(), || self.task().children.incomplete());
        if member.tally.locks_held.get() > 0 {
            // Outside any region no barrier would come to run a queued task.
            return member.team.level == 0 && self.has_stack_for_child();
        }
        let is_stocked = if task.priority.get() > 0 && member.team.size() > 1 {
            member.team.shared_tasks.len() >= FLOOD as usize
        } else {
            self.is_stocked_for_child() || (task.is_bulky() && siblings() >= MOST_BULKY_CHILDREN)
        };
        // A task deep in the stack that creates a flood is no link of a chain, and must not queue without bound.
        is_stocked && (self.has_stack_for_child() || siblings() >= FLOOD)
    }

    #[inline(always)]
    fn has_stack_for_child(&self) -> bool {
        sys::stack_position() >= self.task().stack_limit.get()
    }

    /// Runs a new task at once, with all that a tool, a cancellation or an event needs.
    pub(super) fn run_unqueued(&'static self, task: TaskPtr) {
        if task.is_detached() {
            self.adopt(task);
            self.limit_stack(task);
            self.execute(task, TaskStatus::Switch);
            return self.drain_if_outside_regions();
        }
        emit!(TaskSchedule(&self.task().data, TaskStatus::Switch, Some(&task.data)));
        task.priority.set(0);
        self.run_at_once(task, || {
            // SAFETY: whoever made the task vouches for its body.
            unsafe { task.body.get()(self, task, self.fate_of(task)) };
            emit!(TaskSchedule(&task.data, task.final_status(), Some(&task.creator().data)));
        });
    }

    /// Counts a task that will complete in its own time.
    #[inline]
    pub(super) fn adopt(&self, task: TaskPtr) {
        task.count_in_parent(INCOMPLETE + ALIVE);
        task.phase.set(self.member().phase());
        task.stack_limit.set(0);
    }

    #[inline]
    pub(super) fn fate_of(&self, task: TaskPtr) -> Fate {
        if !task.is_cancelled() {
            return Fate::Run;
        }
        self.report_discard(task);
        Fate::Discard
    }

    #[cold]
    fn report_discard(&self, task: TaskPtr) {
        use omp_ompt::{CancelFlags, CodePtr};
        let cause = if self.team().is_cancelled() { CancelFlags::PARALLEL } else { CancelFlags::TASKGROUP };
        emit!(Cancel(&task.data, cause | CancelFlags::DISCARDED_TASK, CodePtr::NONE));
    }

    #[inline(never)]
    pub(super) fn report_creation(&self, task: TaskPtr, dependences: &[Dependence], site: Site) {
        let parent = self.task();
        let mut flags = task.flags();
        if !flags.intersects(TaskFlags::TARGET | TaskFlags::TASKWAIT) {
            flags |= TaskFlags::EXPLICIT;
        }
        task.flags.set(flags);
        task.data.set(0);
        // Tools expect a team of one to say so, though here a task may still wait for an event or a lock.
        if self.team().size() == 1 {
            flags |= TaskFlags::UNDEFERRED;
        }
        emit!(TaskCreate(&parent.data, &parent.frame, &task.data, flags, !dependences.is_empty(), self.codeptr(site)));
        if !dependences.is_empty() {
            emit!(Dependences(&task.data, dependences));
        }
    }

    /// Starts an undeferred task whose body the program calls itself, before it calls [`Self::end_undeferred`].
    #[inline(always)]
    pub fn begin_undeferred(&'static self, task: TaskPtr, site: Site) {
        if mode::is_traced() {
            self.report_undeferred(task, site);
        }
        if task.is_detached() {
            self.adopt(task);
        }
        self.enter_at_once(task);
    }

    #[inline(never)]
    fn report_undeferred(&self, task: TaskPtr, site: Site) {
        use omp_ompt::FrameOwner::Application;
        task.flags.update(|flags| flags | TaskFlags::UNDEFERRED);
        self.task().frame.set_enter(site.cfa, Application);
        task.frame.set_exit(site.cfa, Application);
        task.code.set(site.return_address);
        self.report_creation(task, &[], site);
        emit!(TaskSchedule(&self.task().data, TaskStatus::Switch, Some(&task.data)));
    }

    /// Ends the current task, which [`Self::begin_undeferred`] started.
    #[inline(always)]
    pub fn end_undeferred(&'static self) {
        let task = self.task();
        if mode::is_traced() || task.is_detached() {
            return self.end_undeferred_slowly(task);
        }
        self.leave_at_once(task);
    }

    #[inline(never)]
    fn end_undeferred_slowly(&'static self, task: TaskPtr) {
        let parent = task.creator();
        task.frame.clear_exit();
        if task.is_detached() {
            self.finish(task, parent);
        } else {
            emit!(TaskSchedule(&task.data, task.final_status(), Some(&parent.data)));
            self.leave_at_once(task);
        }
        parent.frame.clear_enter();
    }

    /// Frees a new task that is not to be submitted after all.
    pub fn abandon(&self, task: TaskPtr) {
        task.priority.set(0);
        task.free(Some(self));
    }
}

impl TaskPtr {
    #[inline]
    pub(super) fn is_undeferred(self) -> bool {
        self.flags().contains(TaskFlags::UNDEFERRED)
    }

    pub(super) fn final_status(self) -> TaskStatus {
        if self.is_in_cancelled_group() { TaskStatus::Cancel } else { TaskStatus::Complete }
    }

    #[inline]
    fn count_in_parent(self, amount: u64) {
        self.creator().children.add(amount);
        if let Some(group) = self.counting_group() {
            group.children.add(ALIVE);
        }
    }
}
