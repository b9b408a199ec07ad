//! The end of a counted task: its body returns, its event is fulfilled, it completes, and its record is released.
//!
//! A detached task completes on the second of two steps, the end of its body and its fulfilment. Each is one RMW
//! (`AcqRel`) on `event`, so exactly one finds the other done, and sees what it wrote.

use std::cell::Cell;
use std::sync::atomic::{Ordering::*, fence};

use omp_ompt::TaskStatus;

use super::{GroupRef, LocalTask, Marks, NewTask, OwnedTask, SharedTask, TaskRef};
use crate::mode;
use crate::mutex::Mutex;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::thread::Thread;

pub(super) const NOT_DETACHED: u8 = 0;
const NEITHER_STEP: u8 = 1;
const ONE_STEP: u8 = 2;
/// It is scheduled as a detached task, but has no event unless its body asks for one.
const MAY_DETACH: u8 = 3;

impl NewTask {
    /// Makes it complete only once [`TaskRef::fulfill`] has been called too.
    pub fn detach(&self, thread: &Thread) {
        self.open_event(thread);
    }

    /// Lets its body call [`detach_current_task`].
    pub fn allow_late_detach(&self) {
        self.event.store(MAY_DETACH, Relaxed);
    }
}

/// Detaches the current task, if it [may be](NewTask::allow_late_detach) and its creator need not wait for it.
pub fn detach_current_task(thread: &'static Thread) -> Option<TaskRef> {
    let task = thread.task();
    (task.event.load(Relaxed) == MAY_DETACH && !task.is_undeferred()).then(|| {
        task.open_event(thread);
        task.share()
    })
}

/// The body of the current task, which is counted in its parent, has returned.
#[inline]
pub(super) fn finish(thread: &'static Thread, task: OwnedTask) {
    let report = |is_complete| {
        let status = || if is_complete { task.final_status() } else { TaskStatus::Detach };
        emit!(TaskSchedule(&task.data, status(), task.link.get().as_deref().map(|resumed| &resumed.data)));
        is_complete
    };
    let is_complete = if task.is_detached() { task.take_step(report) } else { report(true) };
    thread.resume_suspended();
    let (parent, mut done) = (task.creator(), 0);
    // Otherwise the node is for the thread that fulfils the event.
    let had_node = is_complete && task.node().get().is_some();
    if is_complete {
        task.release_successors(Some(thread));
        done = task.weight_until_complete();
    }
    match task.retire() {
        Some(task) if thread.is_member(parent.member.get()) || done == 0 || !task.has(Marks::QUEUED) => {
            task.release(done, Some(thread));
        }
        Some(task) => release_later(thread, task, had_node),
        None if done == 0 => {}
        None => {
            if let Some(parent) = parent.lose_child(done, Some(thread)) {
                parent.release(0, Some(thread));
            }
        }
    }
}

/// Completed children of another thread's task, which it has yet to be told of. While this thread runs one more of them,
/// the parent could not go on anyway. So a run of siblings takes the parent's cache line once, and not for each.
#[derive(Clone, Copy)]
pub(crate) struct PendingCompletions {
    parent: TaskRef,
    group: Option<GroupRef>,
    children: u64,
}

/// A task with no more ancestors than this keeps them all. To ask its parent would take the line that one counts its new
/// children in.
const SHALLOW: u32 = 4;

/// A creator that has paused goes by its count of children, so that must not lag far.
const MOST_PENDING: u64 = 32;

#[inline(never)]
fn release_later(thread: &Thread, task: OwnedTask, had_node: bool) {
    flush_unless_sibling(thread, &task);
    let (parent, group) = (task.creator(), task.group().get());
    let children = thread.pending.get().map_or(0, |pending| pending.children) + 1;
    thread.pending.set(Some(PendingCompletions { parent, group, children }));
    task.recycle(Some(thread));
    if children == MOST_PENDING {
        flush(thread);
    } else if had_node && let Some(owner) = parent.member.get().thread() {
        // It may be waiting for this child alone.
        fence(SeqCst);
        owner.parker.wake();
    }
}

#[inline(always)]
pub(super) fn flush_unless_sibling(thread: &Thread, task: &LocalTask) {
    let is_like = |pending: PendingCompletions| (task.creator(), task.group().get()) == (pending.parent, pending.group);
    if thread.pending.get().is_some_and(|pending| !is_like(pending) || task.has(Marks::NOT_A_CHILD | Marks::PINNED)) {
        flush(thread);
    }
}

/// Tells the parent of the pending completions. The thread must do so before anything but running one more sibling.
#[inline(always)]
pub(crate) fn flush(thread: &Thread) {
    #[inline(never)]
    fn tell_parent(thread: &Thread, PendingCompletions { parent, group, children }: PendingCompletions) {
        if let Some(group) = group.filter(|group| group.counts_children_of(parent)) {
            group.children.subtract(children * ALIVE, false);
        }
        if let Some(parent) = parent.lose_child(children * (ALIVE + INCOMPLETE), None) {
            parent.release(0, Some(thread));
        }
    }
    if let Some(pending) = thread.pending.get() {
        thread.pending.set(None);
        tell_parent(thread, pending);
    }
}

impl SharedTask {
    #[inline(always)]
    pub(super) fn is_detached(&self) -> bool {
        self.event.load(Relaxed) != NOT_DETACHED
    }

    /// Takes one of a detached task's two steps, and tells `report` whether it is the second. A tool must hear of the
    /// steps in the order that they are taken in, since it frees what it keeps for the task at the second.
    #[inline(never)]
    fn take_step(&self, report: impl FnOnce(bool) -> bool) -> bool {
        static REPORTING: Mutex<()> = Mutex::new(());
        // A tool may fulfil another event from its callback, on the thread that holds the lock.
        thread_local!(static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) });
        let in_order = (mode::is_traced() && !HOLDS_LOCK.replace(true)).then(|| REPORTING.lock());
        let result = report(self.event.swap(ONE_STEP, AcqRel) != NEITHER_STEP);
        if in_order.is_some() {
            HOLDS_LOCK.set(false);
        }
        result
    }

    /// What it adds to its parent's count until it completes, beside [`ALIVE`].
    #[inline]
    pub(super) fn weight_until_complete(&self) -> u64 {
        if self.has(Marks::NOT_A_CHILD) { 0 } else { INCOMPLETE }
    }
}

impl LocalTask {
    fn open_event(&self, thread: &Thread) {
        self.event.store(NEITHER_STEP, Relaxed);
        // The event keeps the record alive, as a child would.
        self.children.add(ALIVE);
        thread.team().open_events.fetch_add(1, Relaxed);
    }

    pub(super) fn final_status(&self) -> TaskStatus {
        if self.is_in_cancelled_group() { TaskStatus::Cancel } else { TaskStatus::Complete }
    }
}

impl TaskRef {
    /// Fulfils a detached task's event, on any thread.
    ///
    /// # Safety
    /// The task is detached, has been submitted, and is fulfilled once.
    pub unsafe fn fulfill(self) {
        let parent = self.creator();
        parent.member.get().team.open_events.fetch_sub(1, Relaxed);
        let report = |is_late| {
            let status = if is_late { TaskStatus::LateFulfill } else { TaskStatus::EarlyFulfill };
            emit!(TaskSchedule(&self.data, status, None));
            is_late
        };
        if self.take_step(report) {
            // SAFETY: the thread that took the first step uses none of the cells after that.
            unsafe { self.as_local() }.release_successors(None);
            // This record is still counted, so the parent's stays.
            _ = parent.lose_child(INCOMPLETE, None);
        }
        if let Some(task) = self.lose(ALIVE, false) {
            task.release(0, None);
        }
    }

    /// Subtracts from its count of children, and wakes it if it waits. Returns it if it must now be released.
    #[inline]
    fn lose_child(self, amount: u64, thread: Option<&Thread>) -> Option<OwnedTask> {
        let member = self.member.get();
        let is_here = thread.is_some_and(|thread| thread.is_member(member));
        let gone = self.lose(amount, is_here);
        if !is_here && let Some(owner) = member.thread() {
            owner.parker.wake();
        }
        gone
    }
}

impl OwnedTask {
    /// Frees the record of a task whose whole subtree has completed, and of each ancestor that had nothing else left.
    /// `also` is what else to subtract in its parent.
    #[inline]
    pub(super) fn release(self, mut also: u64, thread: Option<&Thread>) {
        let mut task = self;
        loop {
            let parent = task.creator();
            if let Some(group) = task.counting_group() {
                group.children.subtract(ALIVE, thread.is_some_and(|thread| thread.is_member(parent.member.get())));
            }
            task.recycle(thread);
            let Some(parent) = parent.lose_child(ALIVE + also, thread) else { return };
            (task, also) = (parent, 0);
        }
    }

    #[inline]
    fn recycle(self, thread: Option<&Thread>) {
        self.drop_graph(thread);
        self.children.reset();
        self.event.store(NOT_DETACHED, Relaxed);
        self.priority().set(0);
        self.free(thread);
    }

    /// Takes the place of each finished ancestor that has nothing else left, so that a chain in which every task
    /// creates the next needs no more memory than its last link. The task has no descendant, so none can see it move.
    #[inline]
    pub(super) fn shorten_ancestry(&self, thread: &Thread) {
        while self.depth.get() > SHALLOW
            && let Some(parent) = self.creator().take_if_only(ALIVE + self.weight_until_complete())
            && !self.is_detached()
            && !self.has(Marks::PINNED)
        {
            self.replace_in_tree(&parent);
            self.mark(Marks::NOT_A_CHILD);
            // It has no sibling left that could depend on it.
            self.node().set(None);
            parent.recycle(Some(thread));
        }
    }
}
