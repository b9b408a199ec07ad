//! Explicit tasks. A task's payload is the compiler's `kmp_task_t` with its private variables, then its shared ones.

use omp_core::ompt::TaskFlags;
use omp_core::raw::{Fate, TaskPtr, Thread};
use omp_core::site::Site;

use super::Loc;
use crate::abi::thread;

// `kmp_tasking_flags_t`, kept in the task's tag.
const TIED: u8 = 0x01;
const FINAL: u8 = 0x02;
const MERGEABLE: u8 = 0x04;
const HAS_DESTRUCTORS: u8 = 0x08;
const HAS_PRIORITY: u8 = 0x20;
const DETACHABLE: u8 = 0x40;

/// The start of `kmp_task_t`. The last two fields are there only if the flags say so.
#[repr(C)]
pub(super) struct Header {
    pub shareds: *mut u8,
    routine: usize,
    /// Where an untied task goes on. It is inverted while the task asks to go on.
    part: i32,
    destructors: usize,
    priority: i32,
}

/// A task as the compiler knows it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct KmpTask(pub *mut Header);

impl KmpTask {
    #[inline(always)]
    pub fn of(task: TaskPtr) -> Self {
        Self(task.payload().cast())
    }

    #[inline(always)]
    pub fn record(self) -> TaskPtr {
        // SAFETY: the compiler passes what `__kmpc_omp_task_alloc` returned, for a task that is alive.
        unsafe { TaskPtr::from_payload(self.0.cast()) }
    }

    /// Whether it needs nothing but a call of its routine.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.record().tag.get() & !(FINAL | MERGEABLE) == TIED
    }

    pub fn has_destructors_or_priority(self) -> bool {
        self.record().tag.get() & (HAS_DESTRUCTORS | HAS_PRIORITY) != 0
    }

    /// The record, with the priority that the compiler has stored since it was made.
    #[inline(always)]
    pub fn prepared(self) -> TaskPtr {
        let task = self.record();
        if task.tag.get() & HAS_PRIORITY != 0 {
            // SAFETY: the flag says that the field is there.
            task.set_priority(unsafe { (*self.0).priority }.max(0) as u32);
        }
        task
    }

    #[inline(always)]
    fn call(self, thread: &Thread) {
        // SAFETY: the routine takes a thread's id and its task.
        unsafe { thread.call_body((*self.0).routine, [thread.id() as usize, self.0 as usize], &[]) }
    }

    /// Runs the further parts of an untied task, one after another on this thread, and destroys its private variables.
    #[inline]
    fn finish(self, thread: &Thread) {
        // SAFETY: only this thread uses the header now.
        unsafe {
            while self.record().tag.get() & TIED == 0 && (*self.0).part < 0 {
                (*self.0).part = !(*self.0).part;
                self.call(thread);
            }
        }
        self.destroy(thread);
    }

    #[inline]
    pub fn destroy(self, thread: &Thread) {
        if self.record().tag.get() & HAS_DESTRUCTORS != 0 {
            // SAFETY: the flag says that the field is there; it is a function like the routine.
            unsafe {
                std::mem::transmute::<usize, unsafe extern "C" fn(u32, Self)>((*self.0).destructors)(thread.id(), self)
            }
        }
    }
}

pub(super) unsafe fn run(thread: &'static Thread, task: TaskPtr, fate: Fate) {
    let task = KmpTask::of(task);
    if fate == Fate::Run {
        task.call(thread);
    }
    task.finish(thread);
}

#[inline(always)]
pub(super) fn allocate(kind: TaskFlags, flags: u8, task_size: usize, shareds_size: usize, routine: usize) -> KmpTask {
    let shareds_at = task_size.next_multiple_of(align_of::<usize>());
    let mut clauses = kind;
    clauses.set(TaskFlags::UNTIED, flags & TIED == 0);
    clauses.set(TaskFlags::FINAL, flags & FINAL != 0);
    clauses.set(TaskFlags::MERGEABLE, flags & MERGEABLE != 0);
    let record = thread().new_task(clauses, shareds_at + shareds_size, run);
    record.tag.set(flags);
    let task = KmpTask::of(record);
    // SAFETY: the payload starts with these three fields, and has room for the shared variables.
    unsafe {
        (*task.0).shareds = if shareds_size == 0 { std::ptr::null_mut() } else { record.payload().add(shareds_at) };
        (*task.0).routine = routine;
        (*task.0).part = 0;
    }
    task
}

#[inline(never)]
fn submit(task: KmpTask, site: Site) {
    let thread = thread();
    if task.record() == thread.task() {
        // An untied task submits itself at each scheduling point, and then returns.
        // SAFETY: it is running on this thread.
        unsafe { (*task.0).part = !(*task.0).part };
    } else {
        thread.submit(task.prepared(), &[], site);
    }
}

entry! {
    fn __kmpc_omp_task_alloc(_loc: Loc, _id: i32, flags: u32, task_size: usize, shareds_size: usize, routine: usize) -> KmpTask {
        allocate(TaskFlags::empty(), flags as u8, task_size, shareds_size, routine)
    }

    fn __kmpc_omp_task(site; _loc: Loc, _id: i32, task: KmpTask) -> i32 {
        let thread = thread();
        if task.is_plain() && thread.has_shortcut(task.record().flags().contains(TaskFlags::UNDEFERRED)) {
            thread.run_at_once(task.record(), || task.call(thread));
        } else {
            submit(task, site);
        }
        0
    }

    fn __kmpc_omp_task_begin_if0(site; _loc: Loc, _id: i32, task: KmpTask) {
        thread().begin_undeferred(task.record(), site);
    }

    fn __kmpc_omp_task_complete_if0(_loc: Loc, _id: i32, task: KmpTask) {
        let thread = thread();
        if !task.is_plain() {
            task.finish(thread);
        }
        thread.end_undeferred();
    }

    fn __kmpc_task_allow_completion_event(_loc: Loc, _id: i32, task: KmpTask) -> TaskPtr {
        task.record().tag.update(|flags| flags | DETACHABLE);
        thread().detach(task.record());
        task.record()
    }

    /// `affinity` is a hint, which this runtime does not take.
    fn __kmpc_omp_reg_task_with_affinity(_loc: Loc, _id: i32, _task: KmpTask) -> i32 {
        0
    }

    fn __kmpc_omp_taskwait(site; _loc: Loc, _id: i32) -> i32 {
        thread().taskwait(site);
        0
    }

    fn __kmpc_omp_taskyield(site; _loc: Loc, _id: i32, _part: i32) -> i32 {
        thread().taskyield(site);
        0
    }

    fn __kmpc_taskgroup(site; _loc: Loc, _id: i32) {
        thread().begin_taskgroup(site);
    }

    fn __kmpc_end_taskgroup(site; _loc: Loc, _id: i32) {
        thread().end_taskgroup(site);
    }
}
