//! What the words in the queues stand for. Putting a task in a queue gives up its handle, and taking it out gives it back.

use std::ptr::{NonNull, with_exposed_provenance_mut};

use super::graph::TaskNode;
use super::{GroupRef, Half, OwnedTask, TaskRef, TaskState, half};
use crate::sync::deque::Entry;
use crate::thread::Thread;

/// Set in the entry of a half.
const HALF: Entry = 1;

impl TaskRef {
    #[inline(always)]
    pub(super) fn entry(self) -> Entry {
        self.as_raw().expose_provenance()
    }
}

impl OwnedTask {
    #[inline(always)]
    pub(super) fn into_entry(self) -> Entry {
        self.advance(&[TaskState::New, TaskState::Blocked, TaskState::Running], TaskState::Ready);
        self.into_ref().entry()
    }
}

#[inline(always)]
pub(super) fn of_half(half: NonNull<Half>) -> Entry {
    half.as_ptr().expose_provenance() | HALF
}

/// An entry that cannot leave its queue meanwhile, or that this thread has just taken.
#[derive(Clone, Copy)]
pub(super) enum Queued {
    Task(QueuedTask),
    Half(NonNull<Half>),
}

impl Queued {
    #[inline(always)]
    pub fn of(entry: Entry) -> Self {
        // SAFETY: an entry is the address of a record or of a half, so it is not null.
        let task = unsafe { TaskRef::from_raw(with_exposed_provenance_mut(entry & !HALF)).unwrap_unchecked() };
        if entry & HALF == 0 { Self::Task(QueuedTask(task)) } else { Self::Half(task.cast()) }
    }

    #[inline(always)]
    pub fn parent(self) -> TaskRef {
        match self {
            Self::Task(task) => task.creator(),
            // SAFETY: the creator keeps both until the work is done.
            Self::Half(half) => unsafe { half.as_ref().parent.read() },
        }
    }

    /// For the thread that has taken it from its queue.
    #[inline(always)]
    pub fn into_task(self, thread: &'static Thread) -> OwnedTask {
        match self {
            // SAFETY: a queue gives each entry out once.
            Self::Task(task) => unsafe { task.0.assume_owned() },
            Self::Half(half) => half::adopt(thread, half, self.parent()),
        }
    }
}

/// A task in a queue. It has no owner, so its cells do not change.
#[derive(Clone, Copy)]
pub(super) struct QueuedTask(TaskRef);

impl std::ops::Deref for QueuedTask {
    type Target = TaskRef;

    #[inline(always)]
    fn deref(&self) -> &TaskRef {
        &self.0
    }
}

impl QueuedTask {
    #[inline(always)]
    pub fn code(self) -> usize {
        // SAFETY: nobody writes to a queued task.
        unsafe { self.code.as_owner() }.get()
    }

    pub fn group_and_node(self) -> (Option<GroupRef>, Option<TaskNode>) {
        // SAFETY: as above.
        unsafe { (self.group.as_owner().get(), self.node.as_owner().get()) }
    }
}
