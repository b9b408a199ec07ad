//! Explicit tasks. A task's payload is the compiler's `kmp_task_t` with its private variables, then its shared ones.

use omp_core::ompt::TaskFlags;
use omp_core::raw::{Action, Semantics, TaskPtr, Thread};
use omp_core::site::Site;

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

type Routine = unsafe extern "C" fn(u32, KmpTask);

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
    fn is_plain(self) -> bool {
        self.record().tag.get() & !(FINAL | MERGEABLE) == TIED
    }

    /// Whether it can run at once and unbound.
    #[inline(always)]
    fn has_shortcut(self, thread: &Thread) -> bool {
        thread.can_run_unrecorded(false, self.record().tag.get() & FINAL != 0, Semantics::Libomp)
    }

    pub fn has_destructors_or_priority(self) -> bool {
        self.record().tag.get() & (HAS_DESTRUCTORS | HAS_PRIORITY) != 0
    }

    /// The record, bound to the current task, and with the priority that the compiler has stored since it was made.
    #[inline(always)]
    pub fn prepared(self) -> TaskPtr {
        let task = self.record();
        thread().bind(task);
        // SAFETY: only this thread uses the header now.
        let routine = unsafe { &mut (*self.0).routine };
        if *routine == 0 {
            // Intel's compilers make `taskwait nowait` a task with no routine.
            extern "C" fn nothing(_: u32, _: KmpTask) {}
            *routine = nothing as Routine as usize;
        }
        if task.tag.get() & PROXY != 0 {
            thread().detach(task);
        }
        self.note_priority();
        task
    }

    #[inline(always)]
    fn note_priority(self) {
        if self.record().tag.get() & HAS_PRIORITY != 0 {
            // SAFETY: the flag says that the field is there.
            self.record().set_priority(unsafe { (*self.0).priority }.max(0) as u32);
        }
    }

    #[inline(always)]
    fn call(self, thread: &Thread) {
        // SAFETY: the routine takes a thread's id and its task.
        unsafe { thread.call_body((*self.0).routine, [thread.id() as usize, self.0 as usize], &[]) }
    }

    #[inline(always)]
    fn call_untraced(self, thread: &Thread) {
        // SAFETY: as above.
        unsafe { std::mem::transmute::<usize, Routine>((*self.0).routine)(thread.id(), self) }
    }

    /// Runs it at once and unbound, and frees it.
    #[inline(always)]
    pub fn run_unrecorded(self, thread: &Thread) {
        thread.run_unrecorded(|| {
            self.call_untraced(thread);
            if !self.is_plain() {
                self.finish(thread);
            }
        });
        thread.free_unbound(self.record());
    }

    /// Runs the further parts of an untied task, and destroys its private variables; unless it yields between two parts.
    #[inline(never)]
    fn finish(self, thread: &Thread) {
        // SAFETY: only this thread uses the header now.
        unsafe {
            while self.record().tag.get() & TIED == 0 && (*self.0).part < 0 {
                (*self.0).part = !(*self.0).part;
                if thread.try_to_yield(self.record()) {
                    return;
                }
                self.call(thread);
            }
        }
        self.destroy(thread);
    }

    #[inline]
    pub fn destroy(self, thread: &Thread) {
        if self.record().tag.get() & HAS_DESTRUCTORS != 0 {
            // SAFETY: the flag says that the field is there; it is a function like the routine.
            unsafe { std::mem::transmute::<usize, Routine>((*self.0).destructors)(thread.id(), self) }
        }
    }
}

pub(super) unsafe fn run(thread: &'static Thread, task: TaskPtr, action: Action) {
    let task = KmpTask::of(task);
    if action == Action::Run {
        task.call(thread);
    }
    if !task.is_plain() {
        task.finish(thread);
    }
}

/// The arguments of `__kmpc_omp_task_alloc`.
#[derive(Clone, Copy)]
struct Request {
    flags: u8,
    shareds_at: usize,
    shareds_size: usize,
    routine: usize,
}

impl Request {
    #[inline(always)]
    fn new(flags: u8, task_size: usize, shareds_size: usize, routine: usize) -> Self {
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
    fn fill(self, record: TaskPtr) -> KmpTask {
        record.tag.set(self.flags);
        let task = KmpTask::of(record);
        // SAFETY: the payload starts with these three fields, and has room for the shared variables.
        unsafe {
            (*task.0).shareds = record.payload().add(self.shareds_at);
            (*task.0).routine = self.routine;
            (*task.0).part = 0;
        }
        task
    }
}

/// Returns a task that is not yet bound: see [`KmpTask::prepared`].
#[inline(always)]
pub(super) fn allocate(kind: TaskFlags, flags: u8, task_size: usize, shareds_size: usize, routine: usize) -> KmpTask {
    let request = Request::new(flags, task_size, shareds_size, routine);
    let (clauses, len) = (kind | request.clauses(), request.payload_len());
    fast_path!(
        thread => thread.unbound_task_fast(clauses, len, run).map(|record| request.fill(record));
        otherwise request.fill(thread.new_unbound_task(clauses, len, run))
    )
}

#[inline(always)]
fn submit(thread: &'static Thread, task: KmpTask, site: Site) {
    // SAFETY: the task is new, or is running on this thread.
    let part = unsafe { &mut (*task.0).part };
    if task.record().tag.get() & TIED == 0 && *part != 0 {
        // An untied task submits itself at each scheduling point, and then returns.
        *part = !*part;
        return;
    }
    task.note_priority();
    if task.record().tag.get() & (PROXY | DETACHABLE) == 0 && thread.needs_no_record(task.record(), Semantics::Libomp) {
        task.run_unrecorded(thread);
    } else {
        thread.submit(task.prepared(), &[], site);
    }
}

entry! {
    fn __kmpc_omp_task_alloc(_loc: Loc, _id: i32, flags: u32, task_size: usize, shareds_size: usize, routine: usize) -> KmpTask {
        allocate(TaskFlags::empty(), flags as u8, task_size, shareds_size, routine)
    }

    fn __kmpc_omp_task | __kmpc_omp_task_parts(site; _loc: Loc, _id: i32, task: KmpTask) -> i32 {
        fast_path!(
            thread => (task.is_plain() && task.has_shortcut(thread)).then(|| task.run_unrecorded(thread));
            otherwise submit(thread, task, site)
        );
        0
    }

    fn __kmpc_omp_task_begin_if0(site; _loc: Loc, _id: i32, task: KmpTask) {
        fast_path!(
            thread => thread.try_begin_unrecorded(task.record());
            otherwise {
                thread.bind(task.record());
                thread.begin_undeferred(task.record(), site);
            }
        )
    }

    fn __kmpc_omp_task_complete_if0(_loc: Loc, _id: i32, task: KmpTask) {
        fast_path!(
            thread => task.is_plain().then(|| thread.end_undeferred(task.record()));
            otherwise {
                task.finish(thread);
                thread.end_undeferred(task.record());
            }
        )
    }

    fn __kmpc_task_allow_completion_event(_loc: Loc, _id: i32, task: KmpTask) -> TaskPtr {
        task.record().tag.update(|flags| flags | DETACHABLE);
        thread().detach(task.record());
        task.record()
    }

    fn __kmpc_proxy_task_completed(_id: i32, task: KmpTask) {
        task.record().fulfill();
    }

    fn __kmpc_proxy_task_completed_ooo(task: KmpTask) {
        task.record().fulfill();
    }

    /// `affinity` is a hint, which this runtime does not take.
    fn __kmpc_omp_reg_task_with_affinity(_loc: Loc, _id: i32, _task: KmpTask) -> i32 {
        0
    }

    fn __kmpc_omp_taskwait(site; _loc: Loc, _id: i32) -> i32 {
        fast_path!(thread => thread.taskwait_fast().then_some(()); otherwise thread.taskwait(site));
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
