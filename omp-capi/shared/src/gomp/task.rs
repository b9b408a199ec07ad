//! Explicit tasks. A task's payload is its copy of the compiler's block of data.

use omp_engine::raw::call::{self, BlockFunction};
use omp_engine::raw::{
    Action, NewTask, PAYLOAD_ALIGN, RunningTask, Semantics, Start, TaskRef, TaskSpec, Taskgroup, Thread, spawn,
    taskwait, taskyield,
};
use omp_engine::site::Site;
use omp_ompt::TaskFlags;

use super::depend::with_dependences;
use crate::abi::{copy_bytes, thread};

// `GOMP_TASK_FLAG_*`.
const UNTIED: u32 = 1 << 0;
const FINAL: u32 = 1 << 1;
const MERGEABLE: u32 = 1 << 2;
const DEPEND: u32 = 1 << 3;
const PRIORITY: u32 = 1 << 4;
const DETACH: u32 = 1 << 13;

/// In a task's tag, above the logarithm of its data's alignment. Only the body can destroy what was constructed.
const CONSTRUCTED: u8 = 0x80;

/// Fills a task's block, given that and the creator's.
pub(super) type Construct = unsafe extern "C" fn(*mut u8, *const u8);

#[inline(always)]
pub(super) fn clauses(flags: u32, is_deferred: bool) -> TaskFlags {
    let mut clauses = TaskFlags::empty();
    clauses.set(TaskFlags::UNTIED, flags & UNTIED != 0);
    clauses.set(TaskFlags::FINAL, flags & FINAL != 0);
    clauses.set(TaskFlags::MERGEABLE, flags & MERGEABLE != 0);
    clauses.set(TaskFlags::UNDEFERRED, !is_deferred);
    clauses
}

/// All that the compiler says about a task's code and data.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub function: BlockFunction,
    pub construct: Option<Construct>,
    pub size: usize,
    pub align: usize,
    pub clauses: TaskFlags,
    pub priority: i32,
}

impl Outline {
    /// Returns a new task, and the address of its data.
    ///
    /// # Safety
    /// `data` is the block that the compiler passed with this outline, or a copy.
    #[inline(always)]
    pub unsafe fn instantiate(&self, thread: &'static Thread, data: *const u8) -> (NewTask, *mut u8) {
        let len = self.size + self.align.saturating_sub(PAYLOAD_ALIGN);
        // SAFETY: what `run` needs is filled in below.
        let task = unsafe { NewTask::allocate(thread, spec(self.clauses), len, run) };
        task.code().set(self.function as usize);
        task.tag()
            .set(self.align.max(1).trailing_zeros() as u8 | if self.construct.is_some() { CONSTRUCTED } else { 0 });
        if self.priority > 0 {
            task.set_priority(self.priority as u32);
        }
        let copy = data_in(task.payload(), task.tag().get());
        // SAFETY: the payload has room for an aligned block.
        unsafe {
            match self.construct {
                Some(construct) => construct(copy, data),
                None => copy_bytes(data, copy, self.size),
            }
        }
        (task, copy)
    }
}

#[inline(always)]
fn spec(clauses: TaskFlags) -> TaskSpec {
    TaskSpec { clauses, semantics: Semantics::Libgomp }
}

#[inline(always)]
fn data_in(payload: *mut u8, tag: u8) -> *mut u8 {
    let mask = (1usize << (tag & !CONSTRUCTED)) - 1;
    payload.map_addr(|address| (address + mask) & !mask)
}

unsafe fn run(thread: &'static Thread, task: RunningTask, action: Action) {
    if action == Action::Run || task.tag().get() & CONSTRUCTED != 0 {
        // SAFETY: the task's code is the function that takes this block.
        unsafe {
            let function = std::mem::transmute::<usize, BlockFunction>(task.code().get());
            call::with_block(thread, function, data_in(task.payload(), task.tag().get()).cast());
        }
    }
}

/// # Safety
/// The arguments are those of `GOMP_task`.
#[inline(always)]
unsafe fn submit(
    thread: &'static Thread,
    outline: &Outline,
    data: *mut u8,
    depend: *const usize,
    event: Option<&mut TaskRef>,
    site: Site,
) {
    // SAFETY: the caller's promise. A detached task's block starts with its copy of the event.
    unsafe {
        let (task, copy) = outline.instantiate(thread, data);
        if let Some(event) = event {
            task.detach(thread);
            *event = task.share();
            if !data.is_null() {
                copy.cast::<TaskRef>().write(task.share());
            }
        }
        with_dependences(depend, |dependences| spawn::submit(thread, task, dependences, site));
    }
}

/// [`submit`] for a task with no clause that takes an argument. Its own come in registers, which saves a third of its cost.
///
/// # Safety
/// As above.
#[inline(never)]
unsafe fn submit_plain(
    function: BlockFunction,
    data: *mut u8,
    size: usize,
    align: usize,
    clauses: TaskFlags,
    return_address: usize,
    cfa: usize,
) {
    let (thread, outline) = (thread(), Outline { function, construct: None, size, align, clauses, priority: 0 });
    // SAFETY: the caller's promise.
    spawn::submit(
        thread,
        unsafe { outline.instantiate(thread, data) }.0,
        &[],
        Site { return_address, cfa, location: None },
    );
}

entry! {
    /// Each of the last three arguments came with its flag, so an older compiler may not have passed it.
    fn GOMP_task(site; function: BlockFunction, data: *mut u8, construct: Option<Construct>, size: usize, align: usize,
            is_deferred: bool, flags: u32, depend: *const usize, priority: i32, event: *mut TaskRef) {
        let is_plain = flags & (DEPEND | PRIORITY | DETACH) == 0 && construct.is_none();
        // SAFETY: the function takes this block, which the creator has made for this task alone.
        let body = || unsafe { function(data.cast()) };
        fast_path!(
            thread, site => is_plain.then(|| match spawn::choose(thread, spec(clauses(flags, is_deferred))) {
                Start::Unrecorded => spawn::run_unrecorded(thread, body),
                // SAFETY: these are the compiler's arguments.
                _ => unsafe { submit_plain(function, data, size, align, clauses(flags, is_deferred), site.return_address, site.cfa) },
            });
            otherwise {
                let priority = if flags & PRIORITY != 0 { priority } else { 0 };
                let depend = if flags & DEPEND != 0 { depend } else { std::ptr::null() };
                let outline = Outline { function, construct, size, align, clauses: clauses(flags, is_deferred), priority };
                // SAFETY: these are the compiler's arguments.
                unsafe { submit(thread, &outline, data, depend, (flags & DETACH != 0).then(|| &mut *event), site) }
            }
        )
    }

    fn GOMP_taskwait(site;) {
        fast_path!(thread, site => taskwait::wait_fast(thread).then_some(()); otherwise taskwait::wait(thread, site))
    }

    fn GOMP_taskwait_depend(site; depend: *const usize) {
        // SAFETY: the array is the compiler's.
        unsafe { with_dependences(depend, |dependences| taskwait::for_dependences(thread(), dependences, site)) }
    }

    fn GOMP_taskwait_depend_nowait(site; depend: *const usize) {
        // SAFETY: the array is the compiler's.
        unsafe { with_dependences(depend, |dependences| taskwait::for_dependences_nowait(thread(), dependences, site)) }
    }

    fn GOMP_taskyield(_site;) {
        taskyield::cpu_if_crowded(thread());
    }

    fn GOMP_taskgroup_start(site;) {
        Taskgroup::begin(thread(), site);
    }

    fn GOMP_taskgroup_end(site;) {
        Taskgroup::end(thread(), site);
    }
}
