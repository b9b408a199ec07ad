//! The second half of a `join`: work that waits in the queue with no record, on its creator's stack.
//!
//! Its creator usually takes it back, for a few loads and stores in all. A thief gives it a record.

use std::ptr::NonNull;

use super::{Marks, NewTask, OwnedTask, RunningTask, TaskRef, TaskSpec, entry};
use crate::sync::children::ALIVE;
use crate::team::LocalMember;
use crate::thread::Thread;

/// The start of whatever holds the work. Its creator waits until that has been done, or takes it back.
#[repr(C)]
pub struct Half {
    /// Does the work as the thread's current task. It must not unwind.
    pub run: unsafe fn(NonNull<Half>, &'static Thread),
    /// The creator's task.
    pub parent: NonNull<RunningTask>,
}

impl Half {
    /// Queues it, and returns its slot.
    ///
    /// # Safety
    /// The caller keeps the half, and what it points to, until it has been run or taken back.
    #[inline(always)]
    pub unsafe fn push(half: NonNull<Self>, member: &LocalMember) -> usize {
        let slot = member.queues.next_slot();
        member.push(entry::of_half(half));
        slot
    }

    /// Takes it back if it is still private and the newest. Otherwise the caller must go on with [`Self::recall`].
    #[inline(always)]
    pub fn recall_fast(half: NonNull<Self>, member: &LocalMember, slot: usize) -> bool {
        member.unpush(slot, entry::of_half(half))
    }

    /// Takes it back, unless some thread has started it.
    pub fn recall(half: NonNull<Self>, member: &LocalMember) -> bool {
        member.recall(entry::of_half(half))
    }
}

/// Makes a task of a half that this thread has taken from a queue.
#[inline(never)]
pub(super) fn adopt(thread: &'static Thread, half: NonNull<Half>, parent: TaskRef) -> OwnedTask {
    // SAFETY: the promise made to `push`.
    let NewTask(task) = unsafe {
        NewTask::with_closure(thread, TaskSpec::PLAIN, move |thread, _, _| (half.as_ref().run)(half, thread))
    };
    // The parent is running, so its taskgroup and settings are not for this thread to read.
    task.descend_from(parent);
    task.group().set(None);
    task.icvs().set(thread.icvs());
    task.mark(Marks::NOT_A_CHILD);
    parent.children.add_shared(ALIVE);
    task
}
