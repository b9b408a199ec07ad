//! The end of a counted task: its body returns, its event is fulfilled, it completes, and its record is released.
//!
//! A detached task completes on the second of two steps, the end of its body and its fulfilment. Each is one RMW
//! (`AcqRel`) on `event`, so exactly one finds the other done, and sees what it wrote.

use std::ptr::NonNull;
use std::sync::atomic::{Ordering::*, fence};

use omp_ompt::TaskStatus;
use parking_lot::ReentrantMutex;

use super::group::Taskgroup;
use super::{Marks, TaskPtr};
use crate::mode;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::thread::Thread;

pub(super) const NOT_DETACHED: u8 = 0;
const NEITHER_STEP: u8 = 1;
const ONE_STEP: u8 = 2;
/// It is scheduled as a detached task, but has no event unless its body asks for one.
const MAY_DETACH: u8 = 3;

impl Thread {
    /// Makes a new task complete only once [`TaskPtr::fulfill`] has been called too.
    pub fn detach(&self, task: TaskPtr) {
        task.event.store(NEITHER_STEP, Relaxed);
        // The event keeps the record alive, as a child would.
        task.children.add(ALIVE);
        self.team().open_events.fetch_add(1, Relaxed);
    }

    /// Detaches the current task, if it [may be](TaskPtr::allow_late_detach) and its creator has not to wait for it.
    pub fn detach_current_task(&self) -> Option<TaskPtr> {
        let task = self.task();
        (task.event.load(Relaxed) == MAY_DETACH && !task.is_undeferred()).then(|| {
            self.detach(task);
            task
        })
    }

    /// The body of the current, counted task has returned.
    #[inline]
    pub(super) fn finish(&'static self, task: TaskPtr, resumed: TaskPtr) {
        let report = |is_complete| {
            let status = || if is_complete { task.final_status() } else { TaskStatus::Detach };
            emit!(TaskSchedule(&task.data, status(), Some(&resumed.data)));
            is_complete
        };
        let is_complete = if task.is_detached() { task.take_step(report) } else { report(true) };
        self.switch_to(resumed);
        let (parent, mut done) = (task.creator(), 0);
        // Otherwise the node is for the thread that fulfils the event.
        let has_node = is_complete && task.node.get().is_some();
        if is_complete {
            task.release_successors(Some(self));
            done = task.weight_until_complete();
        }
        if task.children.retire() {
            if std::ptr::eq(parent.member.get(), self.member()) || done == 0 || !task.has(Marks::QUEUED) {
                task.release(done, Some(self));
            } else {
                self.release_later(task, has_node);
            }
        } else if done != 0 && parent.lose_child(done, Some(self)) {
            parent.release(0, Some(self));
        }
    }
}

/// Completed children of another thread's task, which it has yet to be told of. While this thread runs one more of them,
/// the parent could not go on anyway. So a run of siblings takes the parent's cache line once, and not for each.
#[derive(Clone, Copy)]
pub(crate) struct PendingCompletions {
    parent: TaskPtr,
    group: Option<NonNull<Taskgroup>>,
    children: u64,
}

/// A creator that has paused goes by its count of children, so that must not lag far.
const MOST_PENDING: u64 = 32;

impl Thread {
    #[inline(never)]
    fn release_later(&self, task: TaskPtr, had_node: bool) {
        self.flush_completions_unless_sibling(task);
        let (parent, group) = (task.creator(), task.group.get());
        let children = self.pending.get().map_or(0, |pending| pending.children) + 1;
        self.pending.set(Some(PendingCompletions { parent, group, children }));
        task.recycle(Some(self));
        if children == MOST_PENDING {
            self.flush_completions();
        } else if had_node && let Some(owner) = parent.member.get().occupant() {
            // It may be waiting for this child alone.
            fence(SeqCst);
            owner.bell.parker.wake();
        }
    }

    #[inline(always)]
    pub(super) fn flush_completions_unless_sibling(&self, task: TaskPtr) {
        let is_like =
            |pending: PendingCompletions| (task.creator(), task.group.get()) == (pending.parent, pending.group);
        if self.pending.get().is_some_and(|pending| !is_like(pending) || task.has(Marks::NOT_A_CHILD | Marks::PINNED)) {
            self.flush_completions();
        }
    }

    /// The thread must call this before it does anything but run another child of that parent.
    #[inline(always)]
    pub(crate) fn flush_completions(&self) {
        #[inline(never)]
        fn settle(thread: &Thread, PendingCompletions { parent, group, children }: PendingCompletions) {
            Taskgroup::counting(group, parent).inspect(|group| _ = group.children.subtract(children * ALIVE, false));
            if parent.lose_child(children * (ALIVE + INCOMPLETE), None) {
                parent.release(0, Some(thread));
            }
        }
        if let Some(pending) = self.pending.get() {
            self.pending.set(None);
            settle(self, pending);
        }
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(super) fn is_detached(self) -> bool {
        self.event.load(Relaxed) != NOT_DETACHED
    }

    /// Lets the body of a new task call [`Thread::detach_current_task`].
    pub fn allow_late_detach(self) {
        self.event.store(MAY_DETACH, Relaxed);
    }

    /// Fulfils a detached task's event, once, on any thread.
    pub fn fulfill(self) {
        let parent = self.creator();
        parent.member.get().team.open_events.fetch_sub(1, Relaxed);
        let report = |is_late| {
            let status = if is_late { TaskStatus::LateFulfill } else { TaskStatus::EarlyFulfill };
            emit!(TaskSchedule(&self.data, status, None));
            is_late
        };
        if self.take_step(report) {
            self.release_successors(None);
            // This record is still counted, so the parent's stays.
            parent.lose_child(INCOMPLETE, None);
        }
        if self.children.subtract(ALIVE, false) {
            self.release(0, None);
        }
    }

    /// Takes one of a detached task's two steps, and tells `report` whether it is the second. A tool must hear of the
    /// steps in the order that they are taken in, since it frees what it keeps for the task at the second.
    #[inline(never)]
    fn take_step(self, report: impl FnOnce(bool) -> bool) -> bool {
        static REPORTING: ReentrantMutex<()> = ReentrantMutex::new(());
        let _in_order = mode::is_traced().then(|| REPORTING.lock());
        report(self.event.swap(ONE_STEP, AcqRel) != NEITHER_STEP)
    }

    #[inline]
    pub(super) fn weight_until_complete(self) -> u64 {
        if self.has(Marks::NOT_A_CHILD) { 0 } else { INCOMPLETE }
    }

    /// Subtracts from its count of children, and wakes it if it waits. Returns whether it must now be released.
    #[inline]
    fn lose_child(self, amount: u64, thread: Option<&Thread>) -> bool {
        let member = self.member.get();
        let is_here = thread.is_some_and(|thread| std::ptr::eq(thread.member(), member));
        let is_gone = self.children.subtract(amount, is_here);
        if !is_here && let Some(owner) = member.occupant() {
            owner.bell.parker.wake();
        }
        is_gone
    }

    /// Frees the record of a task whose whole subtree has completed, and of each ancestor that had nothing else left.
    /// `also` is what else to subtract in its parent.
    #[inline]
    pub(super) fn release(self, mut also: u64, thread: Option<&Thread>) {
        let mut task = self;
        loop {
            let parent = task.creator();
            if let Some(group) = task.counting_group() {
                let is_here = thread.is_some_and(|thread| std::ptr::eq(thread.member(), parent.member.get()));
                group.children.subtract(ALIVE, is_here);
            }
            task.recycle(thread);
            if !parent.lose_child(ALIVE + also, thread) {
                return;
            }
            (task, also) = (parent, 0);
        }
    }

    #[inline]
    fn recycle(self, thread: Option<&Thread>) {
        self.drop_graph();
        self.children.reset();
        self.event.store(NOT_DETACHED, Relaxed);
        self.priority.set(0);
        self.free(thread);
    }

    /// Takes the place of each finished ancestor that has nothing else left, so that a chain in which every task
    /// creates the next needs no more memory than its last link. The task has no descendant, so none can see it move.
    #[inline]
    pub(super) fn shorten_ancestry(self, thread: &Thread) {
        while self.creator().children.has_only(ALIVE + self.weight_until_complete())
            && !self.is_detached()
            && !self.has(Marks::PINNED)
        {
            let parent = self.creator();
            self.parent.set(parent.parent.get());
            self.depth.set(parent.depth.get());
            self.jump.set(parent.jump.get());
            self.mark(Marks::NOT_A_CHILD);
            // It has no sibling left that could depend on it.
            self.node.set(None);
            parent.recycle(Some(thread));
        }
    }
}
