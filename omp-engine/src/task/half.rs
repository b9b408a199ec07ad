//! The second half of a `join`: work that waits in the queue with no record, on its creator's stack.
//!
//! Its creator usually takes it back, for a few loads and stores in all. A thief gives it a record.

use std::ptr::NonNull;

use omp_ompt::{TaskFlags, ThreadState};

use super::entry;
use super::{Marks, NewTask, OwnedTask, TaskRef, TaskSpec, spawn, taskwait};
use crate::mode;
use crate::site::Site;
use crate::sync::children::ALIVE;
use crate::team::LocalMember;
use crate::thread::wait::{Runs, WaitSpec};
use crate::thread::{Thread, report};

/// The flag of a task that is made of a half. Like those of [`super::pool`], it is not one of OMPT's.
const HALF: TaskFlags = TaskFlags::from_bits_retain(1 << 18);

/// The start of whatever holds the work. Its creator waits until that has been done, or takes it back.
#[repr(C)]
pub struct Half {
    /// Does the work as the thread's current task. It must not unwind.
    pub run: unsafe fn(NonNull<Half>, &'static Thread),
    /// The task that it is a child of. That one outlasts the creator's wait.
    pub parent: NonNull<TaskRef>,
}

/// Under a tool, every half starts one of these.
#[repr(C)]
pub struct SitedHalf {
    /// The half.
    pub half: Half,
    /// The construct whose work it is.
    pub site: NonNull<Site>,
}

impl Half {
    /// Queues it, and returns its slot.
    ///
    /// # Safety
    /// The caller keeps the half, and what it points to, until it has been run or taken back. Under a tool it starts
    /// a [`SitedHalf`].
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

    /// Runs the descendants of this half, which another thread has taken, until `done`.
    pub fn help_until(half: NonNull<Self>, thread: &'static Thread, done: impl Fn() -> bool) {
        let awaited = &thread.member().counters.awaited_half;
        let outer = awaited.replace(half.addr().get());
        let wait = WaitSpec { runs: Runs::OfHalf, ..WaitSpec::plain(ThreadState::WaitTaskwait) };
        taskwait::for_descendants(thread, wait, done);
        awaited.set(outer);
    }
}

/// Makes a task of a half that this thread has taken from a queue.
#[inline(never)]
pub(super) fn adopt(thread: &'static Thread, half: NonNull<Half>, parent: TaskRef) -> OwnedTask {
    // SAFETY: the promise made to `push`.
    let NewTask(task) = unsafe {
        NewTask::with_closure(thread, TaskSpec { clauses: HALF, ..TaskSpec::PLAIN }, move |thread, _, _| {
            (half.as_ref().run)(half, thread)
        })
    };
    // The parent is running, so its taskgroup and settings are not for this thread to read.
    task.descend_from(parent);
    task.group().set(None);
    task.icvs().set(thread.icvs());
    task.mark(Marks::NOT_A_CHILD);
    if std::ptr::eq(parent.member.get().team, thread.team()) {
        task.inherit_pool_flags(&parent);
    }
    parent.children.add_shared(ALIVE);
    if mode::is_traced() {
        // Tools never saw it queued, so to them this thread creates it.
        task.set_member(thread.member());
        // SAFETY: the promise made to `push`.
        let (site, waiting) = (unsafe { half.cast::<SitedHalf>().as_ref().site.read() }, thread.waiting.take());
        let _entered = report::enter(thread, site);
        spawn::report_creation(thread, &task, &[], site);
        thread.waiting.set(waiting);
    }
    task
}

/// Whether this live task was made of the half at that address.
pub(super) fn is_made_of(task: TaskRef, half: usize) -> bool {
    // SAFETY: an adopted half has that flag, and its payload is the address, which nobody writes to again.
    task.flags().contains(HALF) && unsafe { task.payload().cast::<usize>().read() } == half
}
