//! Explicit tasks. A task's payload is the compiler's `kmp_task_t` with its private variables, then its shared ones.

use omp_engine::raw::agents::{self, FOR_POOL, PoolWork};
use omp_engine::raw::call::{self, TaskRoutine};
use omp_engine::raw::{
    Action, LocalTask, NewTask, RunningTask, Start, TaskRef, TaskSpec, Taskgroup, Thread, initial, spawn, taskwait,
    taskyield, undeferred,
};
use omp_engine::site::Site;
use omp_ompt::TaskFlags;

use super::Loc;
use crate::abi::thread;

// `kmp_tasking_flags_t`, kept in the task's tag.
const TIED: u8 = 0x01;
const FINAL: u8 = 0x02;
const MERGEABLE: u8 = 0x04;
const HAS_DESTRUCTORS: u8 = 0x08;
/// It completes when a device says so.
const PROXY: u8 = 0x10;
const HAS_PRIORITY: u8 = 0x20;
pub(super) const DETACHABLE: u8 = 0x40;
/// `threadset(omp_pool)`.
const IN_POOL: u8 = 0x80;

/// The start of `kmp_task_t`. The last two fields are there only if the flags say so.
#[repr(C)]
pub(super) struct Header {
    pub shareds: *mut u8,
    routine: TaskRoutine,
    /// Where an untied task goes on. It is inverted while the task asks to go on.
    part: i32,
    destructors: TaskRoutine,
    priority: i32,
}

/// A task as the compiler knows it. Its code passes one only on the thread that is creating or running it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct KmpTask(pub *mut Header);

impl KmpTask {
    #[inline(always)]
    pub fn of(task: NewTask) -> Self {
        Self(task.into_payload().cast())
    }

    #[inline(always)]
    pub fn share(self) -> TaskRef {
        // SAFETY: the compiler passes what `__kmpc_omp_task_alloc` returned, for a task that is alive.
        unsafe { TaskRef::from_payload(self.0.cast()) }
    }

    #[inline(always)]
    pub fn record(&self) -> &LocalTask {
        // SAFETY: this thread is creating or running it.
        unsafe { self.share().as_local() }
    }

    /// The handle of a task that has not been submitted. The compiler submits each once.
    #[inline(always)]
    pub fn unsubmitted(self) -> NewTask {
        // SAFETY: `of` has given the handle up.
        unsafe { NewTask::from_payload(self.0.cast()) }
    }

    /// Whether it needs nothing but a call of its routine.
    #[inline(always)]
    fn is_plain(self) -> bool {
        self.record().tag().get() & !(FINAL | MERGEABLE | IN_POOL) == TIED
    }

    pub fn has_destructors_or_priority(self) -> bool {
        self.record().tag().get() & (HAS_DESTRUCTORS | HAS_PRIORITY) != 0
    }

    /// The task, with what the compiler has stored in its header since it was made.
    #[inline(always)]
    pub fn prepared(self) -> NewTask {
        let (task, flags) = (self.unsubmitted(), self.record().tag().get());
        if flags & PROXY != 0 {
            task.detach(thread());
        }
        if flags & HAS_PRIORITY != 0 {
            // SAFETY: the flag says that the field is there.
            task.set_priority(unsafe { (*self.0).priority }.max(0) as u32);
        }
        task
    }

    #[inline(always)]
    fn call(self, thread: &Thread) {
        // SAFETY: the routine takes its task.
        unsafe { call::task_routine(thread, (*self.0).routine, self.0.cast()) }
    }

    /// Runs it with no record, and frees it.
    #[inline(always)]
    pub fn run_unrecorded(self, thread: &'static Thread) {
        spawn::run_unrecorded(thread, || {
            // SAFETY: the routine takes its task.
            unsafe { ((*self.0).routine)(thread.id(), self.0.cast()) };
            if !self.is_plain() {
                self.finish(thread);
            }
        });
        self.unsubmitted().discard(thread);
    }

    /// Runs the further parts of an untied task, and destroys its private variables; unless it yields between two parts.
    #[inline(never)]
    fn finish(self, thread: &Thread) {
        // SAFETY: only this thread uses the header now.
        unsafe {
            while self.record().tag().get() & TIED == 0 && (*self.0).part < 0 {
                (*self.0).part = !(*self.0).part;
                if taskyield::untied_task(thread, self.record()) {
                    return;
                }
                self.call(thread);
            }
        }
        self.destroy(thread);
    }

    #[inline]
    pub fn destroy(self, thread: &Thread) {
        if self.record().tag().get() & HAS_DESTRUCTORS != 0 {
            // SAFETY: the flag says that the field is there; it is a function like the routine.
            unsafe { ((*self.0).destructors)(thread.id(), self.0.cast()) };
        }
    }
}

pub(super) unsafe fn run(thread: &'static Thread, task: RunningTask, action: Action) {
    let task = KmpTask(task.payload().cast());
    if action == Action::Run {
        task.call(thread);
    }
    if !task.is_plain() {
        task.finish(thread);
    }
}

/// [`run`] for a target task that a free agent may take.
unsafe fn run_target(thread: &'static Thread, task: RunningTask, action: Action) {
    // SAFETY: the caller's promise.
    initial::in_lent_team(thread, || unsafe { run(thread, task, action) });
}

/// The arguments of `__kmpc_omp_task_alloc`.
#[derive(Clone, Copy)]
struct Request {
    flags: u8,
    shareds_at: usize,
    shareds_size: usize,
    routine: TaskRoutine,
}

impl Request {
    #[inline(always)]
    fn new(flags: u8, task_size: usize, shareds_size: usize, routine: Option<TaskRoutine>) -> Self {
        // Intel's compilers make `taskwait nowait` a task with no routine.
        extern "C" fn nothing(_: u32, _: *mut std::ffi::c_void) -> i32 {
            0
        }
        let routine = routine.unwrap_or(nothing);
        Self { flags, shareds_at: task_size.next_multiple_of(align_of::<usize>()), shareds_size, routine }
    }

    #[inline(always)]
    fn clauses(self) -> TaskFlags {
        let mut clauses = TaskFlags::empty();
        clauses.set(TaskFlags::UNTIED, self.flags & TIED == 0);
        clauses.set(TaskFlags::FINAL, self.flags & FINAL != 0);
        clauses.set(TaskFlags::MERGEABLE, self.flags & MERGEABLE != 0);
        clauses
    }

    #[inline(always)]
    fn payload_len(self) -> usize {
        self.shareds_at + self.shareds_size
    }

    #[inline(always)]
    fn fill(self, record: NewTask) -> KmpTask {
        record.tag().set(self.flags);
        let task = KmpTask::of(record);
        // SAFETY: the payload starts with these three fields, and has room for the shared variables.
        unsafe {
            (*task.0).shareds = task.0.cast::<u8>().add(self.shareds_at);
            (*task.0).routine = self.routine;
            (*task.0).part = 0;
        }
        task
    }
}

/// Returns a task for the compiler to fill in: see [`KmpTask::prepared`].
#[inline(always)]
pub(super) fn allocate(
    kind: TaskFlags,
    flags: u8,
    task_size: usize,
    shareds_size: usize,
    routine: Option<TaskRoutine>,
) -> KmpTask {
    let request = Request::new(flags, task_size, shareds_size, routine);
    let (spec, len) = (TaskSpec { clauses: kind | request.clauses(), ..TaskSpec::PLAIN }, request.payload_len());
    // SAFETY: `fill` writes the header that `run` reads.
    unsafe {
        fast_path!(
            thread => NewTask::allocate_fast(thread, spec, len, run).map(|record| request.fill(record));
            otherwise request.fill(NewTask::allocate(thread, spec, len, run))
        )
    }
}

/// [`allocate`] for a task that asks for free agents.
#[inline(never)]
pub(super) fn allocate_for_pool(
    work: PoolWork,
    flags: u8,
    task_size: usize,
    shareds_size: usize,
    routine: Option<TaskRoutine>,
) -> KmpTask {
    let (thread, request) = (thread(), Request::new(flags, task_size, shareds_size, routine));
    let mut clauses = request.clauses() | agents::flag_for(thread, work);
    clauses.set(TaskFlags::TARGET, work == PoolWork::Target);
    let body = if clauses.contains(TaskFlags::TARGET | FOR_POOL) { run_target } else { run };
    let spec = TaskSpec { clauses, ..TaskSpec::PLAIN };
    // SAFETY: `fill` writes the header that `run` reads.
    request.fill(unsafe { NewTask::allocate(thread, spec, request.payload_len(), body) })
}

#[inline(always)]
fn submit(thread: &'static Thread, task: KmpTask, site: Site) {
    // SAFETY: the task is new, or is running on this thread.
    let part = unsafe { &mut (*task.0).part };
    if task.record().tag().get() & TIED == 0 && *part != 0 {
        // An untied task submits itself at each scheduling point, and then returns.
        *part = !*part;
        return;
    }
    spawn::submit(thread, task.prepared(), &[], site);
}

entry! {
    fn __kmpc_omp_task_alloc(_loc: Loc, _id: i32, flags: u32, task_size: usize, shareds_size: usize, routine: Option<TaskRoutine>) -> KmpTask {
        if flags as u8 & IN_POOL != 0 {
            return allocate_for_pool(PoolWork::Task, flags as u8, task_size, shareds_size, routine);
        }
        allocate(TaskFlags::empty(), flags as u8, task_size, shareds_size, routine)
    }

    fn __kmpc_omp_task | __kmpc_omp_task_parts(site; _loc: Loc, _id: i32, task: KmpTask) -> i32 {
        let spec = || TaskSpec { clauses: task.record().flags(), ..TaskSpec::PLAIN };
        fast_path!(
            thread, site => (task.is_plain() && spawn::choose(thread, spec()) == Start::Unrecorded).then(|| task.run_unrecorded(thread));
            otherwise submit(thread, task, site)
        );
        0
    }

    fn __kmpc_omp_task_begin_if0(site; _loc: Loc, _id: i32, task: KmpTask) {
        fast_path!(
            thread, site => undeferred::begin_fast(thread, &task.unsubmitted());
            otherwise undeferred::begin(thread, task.unsubmitted(), site)
        )
    }

    fn __kmpc_omp_task_complete_if0(_loc: Loc, _id: i32, task: KmpTask) {
        // SAFETY: the compiler ends the task that it has last begun.
        let end = move |thread| unsafe { undeferred::end(thread, task.share()) };
        fast_path!(
            thread => task.is_plain().then(|| end(thread));
            otherwise {
                task.finish(thread);
                end(thread);
            }
        )
    }

    fn __kmpc_task_allow_completion_event(_loc: Loc, _id: i32, task: KmpTask) -> TaskRef {
        task.record().tag().update(|flags| flags | DETACHABLE);
        task.unsubmitted().detach(thread());
        task.share()
    }

    fn __kmpc_proxy_task_completed(_id: i32, task: KmpTask) {
        // SAFETY: a proxy task is detached, and its device says this once.
        unsafe { task.share().fulfill() }
    }

    fn __kmpc_proxy_task_completed_ooo(task: KmpTask) {
        // SAFETY: as above.
        unsafe { task.share().fulfill() }
    }

    /// `affinity` is a hint, which this runtime does not take.
    fn __kmpc_omp_reg_task_with_affinity(_loc: Loc, _id: i32, _task: KmpTask) -> i32 {
        0
    }

    fn __kmpc_omp_taskwait(site; _loc: Loc, _id: i32) -> i32 {
        fast_path!(thread, site => taskwait::wait_fast(thread).then_some(()); otherwise taskwait::wait(thread, site));
        0
    }

    fn __kmpc_omp_taskyield(site; _loc: Loc, _id: i32, _part: i32) -> i32 {
        taskyield::to_task(thread(), site);
        0
    }

    fn __kmpc_taskgroup(site; _loc: Loc, _id: i32) {
        Taskgroup::begin(thread(), site);
    }

    fn __kmpc_end_taskgroup(site; _loc: Loc, _id: i32) {
        Taskgroup::end(thread(), site);
    }
}
