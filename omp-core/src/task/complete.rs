//! The end of a counted task: its body returns, its event is fulfilled, it completes, and its record is released.
//!
//! A detached task completes on the second of two steps, the end of its body and its fulfilment. Each is one RMW
//! (`AcqRel`) on `event`, so exactly one finds the other done, and sees what it wrote.

use std::sync::atomic::Ordering::*;

use omp_ompt::TaskStatus;
use parking_lot::ReentrantMutex;

use super::{Marks, TaskPtr};
use crate::mode;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::thread::Thread;

pub(super) const NOT_DETACHED: u8 = 0;
const NEITHER_STEP: u8 = 1;
const ONE_STEP: u8 = 2;

impl Thread {
    /// Makes a new task complete only once [`TaskPtr::fulfill`] has been called too.
    pub fn detach(&self, task: TaskPtr) {
        task.event.store(NEITHER_STEP, Relaxed);
        // The event keeps the record alive, as a child would.
        task.children.add(ALIVE);
        self.team().open_events.fetch_add(1, Relaxed);
    }

    /// The body of the current, counted task has returned.
    #[inline]
    pub(super) fn finish(&'static self, task: TaskPtr, resumed: TaskPtr) {
        task.drop_graph();
        let report = |is_complete| {
            let status = || if is_complete { task.final_status() } else { TaskStatus::Detach };
            emit!(TaskSchedule(&task.data, status(), Some(&resumed.data)));
            is_complete
        };
        let is_complete = if task.is_detached() { task.take_step(report) } else { report(true) };
        self.switch_to(resumed);
        let (parent, mut done) = (task.creator(), 0);
        if is_complete {
            task.release_successors(Some(self));
            done = task.weight_until_complete();
        }
        if task.children.retire() {
            task.release(done, Some(self));
        } else if done != 0 && parent.lose_child(done, Some(self)) {
            parent.release(0, Some(self));
        }
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(super) fn is_detached(self) -> bool {
        self.event.load(Relaxed) != NOT_DETACHED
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
        report(self.event.swap(ONE_STEP, AcqRel) == ONE_STEP)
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
            parent.recycle(Some(thread));
        }
    }
}
