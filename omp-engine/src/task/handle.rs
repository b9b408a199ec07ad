//! The pointers to a task's record. Each says by its type what its holder may do.
//!
//! | Type | Who has it | It gives |
//! |---|---|---|
//! | [`TaskRef`] | Any thread, any number of times | The shared fields |
//! | [`RunningTask`] | The thread that runs the task. It is not `Send` | The owner's cells too |
//! | [`OwnedTask`] | One thread. It is not `Copy`, and changes threads only through a queue, a node or a count | Those cells, and the right to queue, start or free the task |
//!
//! None has a lifetime. The engine keeps one only while the task runs, is queued, or has a live descendant or event.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use omp_ompt::TaskFlags;

use super::{LocalTask, Marks, SharedTask, TaskState};
use crate::icv::Icvs;
use crate::team::SharedMember;

/// A live task, as any thread may know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct TaskRef(NonNull<SharedTask>);

// SAFETY: it stands for a `&SharedTask`, and that type is `Sync`.
unsafe impl Send for TaskRef {}
// SAFETY: as above.
unsafe impl Sync for TaskRef {}

const _: fn(&SharedTask) -> &dyn Sync = |task| task;

impl Deref for TaskRef {
    type Target = SharedTask;

    #[inline(always)]
    fn deref(&self) -> &SharedTask {
        // SAFETY: the task is alive.
        unsafe { self.0.as_ref() }
    }
}

impl TaskRef {
    #[inline(always)]
    pub(super) fn from_raw(record: *mut SharedTask) -> Option<Self> {
        NonNull::new(record).map(Self)
    }

    #[inline(always)]
    pub(super) fn as_raw(self) -> *mut SharedTask {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(super) fn cast<T>(self) -> NonNull<T> {
        self.0.cast()
    }

    /// The memory that its creator asked for, aligned to [`PAYLOAD_ALIGN`](super::PAYLOAD_ALIGN).
    #[inline(always)]
    pub fn payload(self) -> *mut u8 {
        self.as_raw().wrapping_add(1).cast()
    }

    /// The task that has this payload.
    ///
    /// # Safety
    /// `payload` came from [`Self::payload`], and the task is alive.
    #[inline(always)]
    pub unsafe fn from_payload(payload: *mut u8) -> Self {
        // SAFETY: the record lies just before its payload.
        Self(unsafe { NonNull::new_unchecked(payload.cast::<SharedTask>().sub(1)) })
    }

    /// Starts to fetch the record and the start of its payload, which another thread may have used last.
    #[inline(always)]
    pub(super) fn prefetch(self) {
        crate::sys::prefetch(self.as_raw().cast(), size_of::<SharedTask>() / 64 + 1);
    }

    /// # Safety
    /// For all of `'a` the task is alive, and the calling thread is its owner.
    #[inline(always)]
    pub unsafe fn as_local<'a>(self) -> &'a LocalTask {
        // SAFETY: the two types have one layout, and the caller's promise.
        unsafe { self.0.cast().as_ref() }
    }

    /// # Safety
    /// The task's one [`OwnedTask`] was given up, and nobody else takes it up.
    #[inline(always)]
    pub(super) unsafe fn assume_owned(self) -> OwnedTask {
        OwnedTask(self, PhantomData)
    }
}

/// A task that has started on this thread and has not finished: the current one, or one suspended below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct RunningTask(TaskRef, PhantomData<*const ()>);

impl Deref for RunningTask {
    type Target = LocalTask;

    #[inline(always)]
    fn deref(&self) -> &LocalTask {
        // SAFETY: the handle cannot leave the thread that runs the task.
        unsafe { self.0.as_local() }
    }
}

impl RunningTask {
    #[inline(always)]
    pub(crate) fn implicit(task: &'static LocalTask) -> Self {
        Self(TaskRef(NonNull::from(task).cast()), PhantomData)
    }

    /// The task as other threads may know it.
    #[inline(always)]
    pub fn share(self) -> TaskRef {
        self.0
    }

    /// See [`TaskRef::payload`].
    #[inline(always)]
    pub fn payload(self) -> *mut u8 {
        self.0.payload()
    }

    /// The task that this thread goes back to afterwards. A worker's implicit task has none.
    #[inline(always)]
    pub(crate) fn suspended(self) -> Option<Self> {
        self.link.get().map(|task| Self(task, PhantomData))
    }

    /// Notes the task that this thread leaves for this one.
    #[inline(always)]
    pub(crate) fn suspend(self, outer: Self) {
        self.link.set(Some(outer.0));
    }

    /// Readies an implicit task for its member's next region.
    #[inline(always)]
    pub(crate) fn restart(self, encountering: Option<TaskRef>, icvs: Icvs) {
        debug_assert!(!self.is_explicit());
        // SAFETY: between regions the task has no descendant, so no other thread can reach it.
        unsafe { self.parent.set(encountering) };
        self.icvs().set(icvs);
    }

    /// Says whether an implicit task stands for an initial one, at the start or end of its region.
    pub(crate) fn set_kind(self, kind: TaskFlags) {
        debug_assert!(!self.is_explicit());
        // SAFETY: as in `restart`.
        unsafe { self.flags.set(kind) }
    }
}

/// The one handle through which an explicit task is queued, started or freed.
#[must_use]
pub(super) struct OwnedTask(TaskRef, PhantomData<*const ()>);

impl Deref for OwnedTask {
    type Target = LocalTask;

    #[inline(always)]
    fn deref(&self) -> &LocalTask {
        // SAFETY: there is one such handle, and it cannot leave its thread.
        unsafe { self.0.as_local() }
    }
}

impl OwnedTask {
    #[inline(always)]
    pub fn share(&self) -> TaskRef {
        self.0
    }

    /// Gives the handle up, for a queue, a node or a free list to keep as a plain pointer.
    #[inline(always)]
    pub fn into_ref(self) -> TaskRef {
        self.0
    }

    /// Starts it on this thread, which leaves `outer` for it.
    #[inline(always)]
    pub fn start(&self, outer: RunningTask) -> RunningTask {
        self.advance(&[TaskState::New, TaskState::Ready], TaskState::Running);
        let task = RunningTask(self.0, PhantomData);
        task.suspend(outer);
        task
    }

    /// Only a task that has yielded can have descendants while it is not running.
    #[inline(always)]
    fn assert_unseen(&self) {
        debug_assert!(!self.has(Marks::PINNED));
    }

    #[inline(always)]
    pub fn set_flags(&self, flags: TaskFlags) {
        self.assert_unseen();
        // SAFETY: it is in no queue and has no descendant, so no other thread reads it.
        unsafe { self.flags.set(flags) }
    }

    #[inline(always)]
    pub fn set_member(&self, member: &'static SharedMember) {
        self.assert_unseen();
        // SAFETY: as in `set_flags`.
        unsafe { self.member.set(member) }
    }

    /// Puts it in the tree, as a child of `parent`.
    #[inline(always)]
    pub fn descend_from(&self, parent: TaskRef) {
        self.set_ancestry(Some(parent), parent.jump_for_child(), parent.depth.get() + 1);
    }

    /// Puts it in the tree, in place of `other`.
    #[inline(always)]
    pub fn replace_in_tree(&self, other: &SharedTask) {
        self.set_ancestry(other.parent.get(), other.jump.get(), other.depth.get());
    }

    #[inline(always)]
    fn set_ancestry(&self, parent: Option<TaskRef>, jump: Option<TaskRef>, depth: u32) {
        self.assert_unseen();
        // SAFETY: as in `set_flags`.
        unsafe {
            self.parent.set(parent);
            self.jump.set(jump);
            self.depth.set(depth);
        }
    }

    /// Its body has returned. Gives the handle back if no descendant or event is left; otherwise the last of those gets
    /// it from [`TaskRef::lose`].
    #[inline(always)]
    pub fn retire(self) -> Option<Self> {
        self.advance(&[TaskState::Running], TaskState::Finished);
        self.children.retire().then_some(self)
    }
}

impl TaskRef {
    /// Subtracts from its count of children. Returns the task if it has finished and nothing else is left of it.
    #[inline(always)]
    pub(super) fn lose(self, amount: u64, is_on_its_thread: bool) -> Option<OwnedTask> {
        self.children.subtract(amount, is_on_its_thread).then_some(OwnedTask(self, PhantomData))
    }

    /// Returns the task if it has finished, and all that is left of it is the caller's, which counts as `amount`.
    #[inline(always)]
    pub(super) fn take_if_only(self, amount: u64) -> Option<OwnedTask> {
        self.children.has_only(amount).then_some(OwnedTask(self, PhantomData))
    }
}
