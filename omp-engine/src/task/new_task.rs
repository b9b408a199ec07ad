//! A task between its allocation and its submission.

use std::ops::Deref;

use omp_ompt::TaskFlags;

use super::{Action, LocalTask, OwnedTask, RunningTask, Semantics, TaskBody, TaskRef, TaskState, pool, slabs};
use crate::settings;
use crate::thread::Thread;

/// A task that its creator is filling in. It is passed on to [`submit`](super::spawn::submit), or discarded.
#[must_use]
pub struct NewTask(pub(super) OwnedTask);

impl Deref for NewTask {
    type Target = LocalTask;

    #[inline(always)]
    fn deref(&self) -> &LocalTask {
        &self.0
    }
}

/// What is known of a task before its memory is.
#[derive(Clone, Copy)]
pub struct TaskSpec {
    /// `UNDEFERRED`, `FINAL`, `UNTIED`, `MERGEABLE` and a kind.
    pub clauses: TaskFlags,
    /// Whose rules it follows.
    pub semantics: Semantics,
}

impl TaskSpec {
    /// A task with no clause.
    pub const PLAIN: Self = Self { clauses: TaskFlags::empty(), semantics: Semantics::Libomp };
}

impl NewTask {
    /// Makes a task with room for `payload_len` bytes.
    ///
    /// # Safety
    /// By the time that the task is submitted, `body` can be called with it on any thread of the team.
    #[inline(always)]
    pub unsafe fn allocate(thread: &'static Thread, spec: TaskSpec, payload_len: usize, body: TaskBody) -> Self {
        Self::prepare(slabs::take(thread, payload_len), spec, payload_len, body)
    }

    /// [`Self::allocate`], if the thread has a free record.
    ///
    /// # Safety
    /// As for that.
    #[inline(always)]
    pub unsafe fn allocate_fast(thread: &Thread, spec: TaskSpec, payload_len: usize, body: TaskBody) -> Option<Self> {
        Some(Self::prepare(thread.free_records.pop(payload_len)?, spec, payload_len, body))
    }

    /// Makes a task that calls `body`, which must not unwind.
    ///
    /// # Safety
    /// What `body` borrows outlives the task, and may be used on any thread of the team.
    #[inline(always)]
    pub unsafe fn with_closure<F>(thread: &'static Thread, spec: TaskSpec, body: F) -> Self
    where
        F: FnOnce(&'static Thread, RunningTask, Action),
    {
        // SAFETY: the payload has the room, and is read once, as the task runs or is discarded.
        unsafe {
            let run: TaskBody =
                |thread, task, action| task.payload().cast::<F>().read_unaligned()(thread, task, action);
            let task = Self::allocate(thread, spec, size_of::<F>(), run);
            task.payload().cast::<F>().write_unaligned(body);
            task
        }
    }

    /// Makes a task with no body of its own.
    #[inline(always)]
    pub fn empty(thread: &'static Thread, spec: TaskSpec) -> Self {
        Self::prepare(slabs::take(thread, 0), spec, 0, |_, _, _| ())
    }

    #[inline(always)]
    fn prepare(task: OwnedTask, spec: TaskSpec, payload_len: usize, body: TaskBody) -> Self {
        task.advance(&[TaskState::Free], TaskState::New);
        task.set_marks(spec.semantics.into());
        task.set_flags(spec.clauses);
        task.body().set(body);
        task.payload_len().set(payload_len as u32);
        Self(task)
    }

    /// The task as other threads may know it.
    #[inline(always)]
    pub fn share(&self) -> TaskRef {
        self.0.share()
    }

    /// See [`TaskRef::payload`].
    #[inline(always)]
    pub fn payload(&self) -> *mut u8 {
        self.share().payload()
    }

    /// Gives the handle up, for the program to keep as the address of the payload.
    #[inline(always)]
    pub fn into_payload(self) -> *mut u8 {
        self.payload()
    }

    /// # Safety
    /// `payload` came from [`Self::into_payload`], and is taken up once.
    #[inline(always)]
    pub unsafe fn from_payload(payload: *mut u8) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { TaskRef::from_payload(payload).assume_owned() })
    }

    /// Sets its priority, up to `max-task-priority-var`.
    pub fn set_priority(&self, priority: u32) {
        self.priority().set(priority.min(settings::get().max_task_priority));
    }

    /// Sets its priority, even if `max-task-priority-var` was left at zero.
    pub fn insist_on_priority(&self, priority: u32) {
        match settings::get().max_task_priority {
            0 => self.priority().set(priority),
            _ => self.set_priority(priority),
        }
    }

    /// Makes it a child of the current task.
    #[inline(always)]
    pub(super) fn bind(self, thread: &'static Thread) -> OwnedTask {
        let (Self(task), parent) = (self, thread.task());
        task.descend_from(parent.share());
        task.set_member(thread.member());
        task.group().set(parent.group().get());
        task.icvs().set(parent.icvs().get());
        if parent.flags().intersects(TaskFlags::FINAL.union(pool::WITH_DESCENDANTS)) {
            if parent.flags().contains(TaskFlags::FINAL) {
                task.set_flags(task.flags() | TaskFlags::FINAL | TaskFlags::UNDEFERRED);
            }
            task.inherit_pool_flags(&parent);
        }
        task
    }

    /// Frees a task that is not to be submitted after all. It has no event.
    #[inline(always)]
    pub fn discard(self, thread: &Thread) {
        self.priority().set(0);
        self.0.free(Some(thread));
    }
}
