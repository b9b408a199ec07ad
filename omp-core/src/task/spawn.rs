//! Creating a task, and choosing between queueing it and running it immediately.
//!
//! To run it blocks whatever its creator would do next, so that is done only where the program's own runtime would: in a
//! flood, or for want of a second thread. Even then a task is queued while its creator holds a lock, and when a chain of
//! such tasks has used up its share of the stack.

use omp_ompt::{Dependence, TaskCreate, TaskFlags, TaskSchedule, TaskStatus};

use super::{Action, Marks, Task, TaskBody, TaskPtr};
use crate::mode;
use crate::policy::flood::{DEEP, PER_THREAD, Pressure};
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::sync::queues::Lane;
use crate::thread::Thread;

/// How many tasks with a priority, or children of a task deep in the stack, are a flood.
const MANY: usize = 4 * DEEP;

impl Thread {
    /// Makes a child of the current task, with room for `payload_len` bytes. The caller fills those in, and passes the
    /// task on to [`Self::submit`] or one of its shortcuts. `clauses` may hold `UNDEFERRED`, `FINAL`, `UNTIED`,
    /// `MERGEABLE` and a kind.
    #[inline(always)]
    pub fn new_task(&'static self, clauses: TaskFlags, payload_len: usize, body: TaskBody) -> TaskPtr {
        let task = self.new_unbound_task(clauses, payload_len, body);
        self.bind(task);
        task
    }

    /// The first half of [`Self::new_task`], for a task that may turn out to need only its payload.
    #[inline(always)]
    pub fn new_unbound_task(&'static self, clauses: TaskFlags, payload_len: usize, body: TaskBody) -> TaskPtr {
        self.take_record(payload_len).prepare(clauses, payload_len, body)
    }

    /// The same, if that takes no call.
    #[inline(always)]
    pub fn unbound_task_fast(&self, clauses: TaskFlags, payload_len: usize, body: TaskBody) -> Option<TaskPtr> {
        Some(self.records.pop(payload_len)?.prepare(clauses, payload_len, body))
    }

    /// The second half: makes it a child of the current task.
    #[inline(always)]
    pub fn bind(&self, task: TaskPtr) {
        let parent = self.task();
        task.descend_from(parent);
        task.member.set(self.member());
        task.group.set(parent.group.get());
        task.icvs.set(parent.icvs.get());
        if parent.flags().contains(TaskFlags::FINAL) {
            task.flags.update(|flags| flags | TaskFlags::FINAL | TaskFlags::UNDEFERRED);
        }
    }

    /// Starts a new task at the time and place that suit it best, once its `dependences` are met.
    #[inline(always)]
    pub fn submit(&'static self, task: TaskPtr, dependences: &[Dependence], site: Site) {
        if mode::is_traced() {
            self.submit_traced(task, dependences, site)
        } else {
            self.run_or_queue(task, dependences)
        }
    }

    #[inline(never)]
    fn submit_traced(&'static self, task: TaskPtr, dependences: &[Dependence], site: Site) {
        let _entered = self.enter(site);
        self.report_creation(task, dependences, site);
        self.run_or_queue(task, dependences);
    }

    #[inline(always)]
    fn run_or_queue(&'static self, task: TaskPtr, dependences: &[Dependence]) {
        if !dependences.is_empty() {
            self.submit_dependent(task, dependences);
        } else if task.is_undeferred() || self.prefers_at_once(task) {
            self.run_unqueued(task);
        } else {
            if !self.chain.get().has_room() {
                self.stem_flood();
            }
            self.queue(task);
        }
    }

    /// Queues a new task that has no dependences.
    #[inline(always)]
    pub(super) fn queue(&self, task: TaskPtr) {
        self.adopt(task);
        self.enqueue(task);
    }

    #[inline(always)]
    pub(super) fn prefers_at_once(&self, task: TaskPtr) -> bool {
        let (member, team) = (self.member(), self.team());
        let is_flooded = match task.priority.get() {
            0 => member.queues.has_pressure(if task.is_bulky() { Pressure::Deep } else { Pressure::Flooded }),
            _ => member.queues.lane_len(Lane::Urgent) >= MANY.max(PER_THREAD * team.size() as usize),
        };
        // Outside any region no barrier would come to run a queued task.
        (is_flooded || self.is_alone(task.defers_alone()))
            && (team.level == 0 || (member.counters.locks_held.get() == 0 && !mode::any(mode::UNTHROTTLED)))
            && self.chain.get().has_room()
    }

    /// A task deep in the stack must not queue a flood without bound. It runs an earlier child, since the latest may be
    /// the next link of a chain.
    #[cold]
    fn stem_flood(&'static self) {
        if self.task().children.incomplete() as usize >= MANY && self.member().counters.locks_held.get() == 0 {
            self.run_a_descendant();
        }
    }

    /// Runs a new task at once, with all that a tool, a cancellation or an event needs.
    pub fn run_unqueued(&'static self, task: TaskPtr) {
        if task.is_detached() {
            task.count_in_parent(INCOMPLETE + ALIVE);
            self.execute_in(self.chain.get().with_link(), task, TaskStatus::Switch);
            return self.drain_if_outside_regions();
        }
        let (is_traced, creator) = (mode::is_traced(), task.creator());
        if is_traced {
            self.send(TaskSchedule::new(&creator.data, TaskStatus::Switch, Some(&task.data)));
        }
        task.priority.set(0);
        self.run_at_once(task, || {
            // SAFETY: whoever made the task vouches for its body.
            unsafe { task.body.get()(self, task, self.action_for(task)) };
            if is_traced {
                self.send(TaskSchedule::new(&task.data, task.final_status(), Some(&creator.data)));
            }
        });
    }

    /// Counts a task that will be queued.
    #[inline]
    pub(super) fn adopt(&self, task: TaskPtr) {
        task.count_in_parent(INCOMPLETE + ALIVE);
        task.mark(Marks::QUEUED);
        if task.has(Marks::AS_LIBGOMP) {
            self.member().counters.follows_libgomp.set(true);
        }
    }

    #[inline]
    pub(super) fn action_for(&self, task: TaskPtr) -> Action {
        if !task.is_cancelled() {
            return Action::Run;
        }
        self.report_discard(task);
        Action::Discard
    }

    #[cold]
    fn report_discard(&self, task: TaskPtr) {
        use omp_ompt::{CancelFlags, CodePtr};
        let cause = if self.team().is_cancelled() { CancelFlags::PARALLEL } else { CancelFlags::TASKGROUP };
        emit!(Cancel(&task.data, cause | CancelFlags::DISCARDED_TASK, CodePtr::NONE));
    }

    #[inline(always)]
    pub(super) fn report_creation(&'static self, task: TaskPtr, dependences: &[Dependence], site: Site) {
        let parent = self.task();
        if !task.flags().intersects(TaskFlags::TARGET | TaskFlags::TASKWAIT) {
            task.flags.update(|flags| flags | TaskFlags::EXPLICIT);
        }
        task.data.set(0);
        crate::debug::points::task_created(task);
        let (flags, has_dependences) = (task.flags_for_tools(), !dependences.is_empty());
        self.send(TaskCreate::new(&parent.data, &parent.frame, &task.data, flags, has_dependences, self.codeptr(site)));
        if !dependences.is_empty() {
            emit!(Dependences(&task.data, dependences));
        }
    }

    /// Frees a task that has only lent its payload to one that ran unrecorded.
    #[inline(always)]
    pub fn free_unbound(&self, task: TaskPtr) {
        task.free(Some(self));
    }

    /// Frees a new task that is not to be submitted after all.
    pub fn abandon(&self, task: TaskPtr) {
        task.priority.set(0);
        task.free(Some(self));
    }
}

impl Task {
    /// The task that this running one has suspended, or that started its region.
    pub(crate) fn below(&self) -> Option<TaskPtr> {
        if self.is_explicit() { self.link.get() } else { self.parent.get() }
    }
}

impl TaskPtr {
    #[inline(always)]
    fn prepare(self, clauses: TaskFlags, payload_len: usize, body: TaskBody) -> Self {
        self.flags.set(clauses);
        self.marks.set(Marks::empty());
        self.body.set(body);
        self.payload_len.set(payload_len as u32);
        self
    }

    #[inline]
    pub(super) fn is_undeferred(self) -> bool {
        self.flags().contains(TaskFlags::UNDEFERRED)
    }

    pub(super) fn final_status(self) -> TaskStatus {
        if self.is_in_cancelled_group() { TaskStatus::Cancel } else { TaskStatus::Complete }
    }

    #[inline]
    pub(super) fn count_in_parent(self, amount: u64) {
        self.creator().children.add(amount);
        if let Some(group) = self.counting_group() {
            group.children.add(ALIVE);
        }
    }
}
