//! The second half of a `join`: work that waits in the queue with no record, on its creator's stack.
//!
//! Its creator usually takes it back, for a few loads and stores in all. A thief gives it a record.

use std::ptr::NonNull;

use omp_ompt::TaskFlags;

use super::{Marks, TaskPtr};
use crate::sync::children::ALIVE;
use crate::sync::deque::Entry;
use crate::team::Member;
use crate::thread::Thread;

/// Set in the entry of a half.
const TAG: Entry = 1;

/// The start of whatever holds the work. Its creator waits until that has been done, or takes it back.
#[repr(C)]
pub(crate) struct Half {
    /// Does the work as the thread's current task. It must not unwind.
    pub run: unsafe fn(NonNull<Half>, &'static Thread),
    /// The creator's task.
    pub parent: NonNull<TaskPtr>,
}

/// What an entry of a queue stands for. It is used only while it is queued, or by the thread that has taken it.
#[derive(Clone, Copy)]
pub(super) enum Queued {
    Task(TaskPtr),
    Half(NonNull<Half>),
}

impl Queued {
    #[inline(always)]
    pub fn of(entry: Entry) -> Self {
        let task = TaskPtr::from_entry(entry & !TAG);
        if entry & TAG == 0 { Self::Task(task) } else { Self::Half(task.0.cast()) }
    }

    #[inline(always)]
    pub fn parent(self) -> TaskPtr {
        match self {
            Self::Task(task) => task.creator(),
            // SAFETY: the creator keeps both until the work is done.
            Self::Half(half) => unsafe { half.as_ref().parent.read() },
        }
    }
}

#[inline(always)]
fn entry(half: NonNull<Half>) -> Entry {
    half.as_ptr().expose_provenance() | TAG
}

impl Member {
    /// Returns its slot.
    ///
    /// # Safety
    /// The caller is this member's thread, and keeps the half until it has been run or taken back.
    #[inline(always)]
    pub(crate) unsafe fn push_half(&self, half: NonNull<Half>) -> usize {
        let slot = self.queues.next_slot();
        self.push(entry(half));
        slot
    }

    /// Takes the half back if that is quick. Otherwise the caller must go on with [`Self::recall_half`].
    ///
    /// # Safety
    /// The caller is this member's thread.
    #[inline(always)]
    pub(crate) unsafe fn pop_half(&self, half: NonNull<Half>, slot: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.queues.unpush(slot, entry(half)) }
    }

    /// Takes the half back, unless some thread has started it.
    ///
    /// # Safety
    /// The caller is this member's thread.
    pub(crate) unsafe fn recall_half(&self, half: NonNull<Half>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.queue_handle().recall(entry(half)) }
    }
}

impl Thread {
    /// Makes a task of a half that this thread has taken from a queue.
    #[inline(never)]
    pub(super) fn adopt_half(&'static self, half: NonNull<Half>) -> TaskPtr {
        let task = self.new_unbound_task(TaskFlags::empty(), size_of::<NonNull<Half>>(), |thread, task, _| {
            // SAFETY: the payload is the pointer written below, and the half's creator vouches for the rest.
            unsafe {
                let half = task.payload().cast::<NonNull<Half>>().read();
                (half.as_ref().run)(half, thread);
            }
        });
        // SAFETY: the payload has the room and the alignment.
        unsafe { task.payload().cast::<NonNull<Half>>().write(half) };
        // The parent is running, so its taskgroup and settings are not for this thread to read.
        let parent = Queued::Half(half).parent();
        task.descend_from(parent);
        task.group.set(None);
        task.icvs.set(self.icvs());
        task.mark(Marks::NOT_A_CHILD);
        parent.children.add_shared(ALIVE);
        task
    }
}
