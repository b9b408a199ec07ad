//! Explicit tasks. A task's payload is its copy of the compiler's block of data.

use omp_core::ompt::TaskFlags;
use omp_core::raw::{Action, PAYLOAD_ALIGN, Semantics, TaskPtr, Thread};
use omp_core::site::Site;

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
    pub function: usize,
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
    pub unsafe fn instantiate(&self, thread: &'static Thread, data: *const u8) -> (TaskPtr, *mut u8) {
        // SAFETY: the caller's promise.
        let (task, copy) = unsafe { self.instantiate_unbound(thread, data) };
        thread.bind(task);
        (task, copy)
    }

    /// # Safety
    /// As for [`Self::instantiate`].
    #[inline(always)]
    pub unsafe fn instantiate_unbound(&self, thread: &'static Thread, data: *const u8) -> (TaskPtr, *mut u8) {
        let task = thread.new_unbound_task(self.clauses, self.size + self.align.saturating_sub(PAYLOAD_ALIGN), run);
        task.set_semantics(Semantics::Libgomp);
        task.code.set(self.function);
        task.tag.set(self.align.max(1).trailing_zeros() as u8 | if self.construct.is_some() { CONSTRUCTED } else { 0 });
        if self.priority > 0 {
            task.set_priority(self.priority as u32);
        }
        let copy = data_of(task);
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
fn data_of(task: TaskPtr) -> *mut u8 {
    let mask = (1usize << (task.tag.get() & !CONSTRUCTED)) - 1;
    task.payload().map_addr(|address| (address + mask) & !mask)
}

unsafe fn run(thread: &'static Thread, task: TaskPtr, action: Action) {
    if action == Action::Run || task.tag.get() & CONSTRUCTED != 0 {
        // SAFETY: the function takes this block.
        unsafe { thread.call_body(task.code.get(), [data_of(task) as usize], &[]) }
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
    event: Option<&mut TaskPtr>,
    site: Site,
) {
    // SAFETY: the caller's promise. A detached task's block starts with its copy of the event.
    unsafe {
        let (task, copy) = outline.instantiate_unbound(thread, data);
        if depend.is_null() && event.is_none() && thread.needs_no_record(task, Semantics::Libgomp) {
            thread.run_unrecorded(|| call_untraced(outline.function, copy));
            return thread.abandon(task);
        }
        thread.bind(task);
        if let Some(event) = event {
            thread.detach(task);
            *event = task;
            if !data.is_null() {
                copy.cast::<TaskPtr>().write(task);
            }
        }
        with_dependences(depend, |dependences| thread.submit(task, dependences, site));
    }
}

/// The same for a task with no clause that takes an argument. Its own come in registers, which saves a third of its cost.
///
/// # Safety
/// As above.
#[inline(never)]
unsafe fn submit_plain(
    function: usize,
    data: *mut u8,
    size: usize,
    align: usize,
    clauses: TaskFlags,
    return_address: usize,
    cfa: usize,
) {
    let (thread, outline) = (thread(), Outline { function, construct: None, size, align, clauses, priority: 0 });
    // SAFETY: the caller's promise.
    thread.submit(unsafe { outline.instantiate(thread, data) }.0, &[], Site { return_address, cfa, location: None });
}

/// # Safety
/// `function` is a task's, and takes this block.
#[inline(always)]
pub(super) unsafe fn call_untraced(function: usize, data: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*mut u8)>(function)(data) }
}

entry! {
    /// Each of the last three arguments came with its flag, so an older compiler may not have passed it.
    fn GOMP_task(site; function: usize, data: *mut u8, construct: Option<Construct>, size: usize, align: usize,
            is_deferred: bool, flags: u32, depend: *const usize, priority: i32, event: *mut TaskPtr) {
        let is_plain = flags & (DEPEND | PRIORITY | DETACH) == 0 && construct.is_none();
        // SAFETY: the function takes this block, which the creator has made for this task alone.
        let body = || unsafe { call_untraced(function, data) };
        fast_path!(
            thread => is_plain.then(|| match thread.can_run_unrecorded(!is_deferred, flags & FINAL != 0, Semantics::Libgomp) {
                true => thread.run_unrecorded(body),
                // SAFETY: these are the compiler's arguments.
                false => unsafe { submit_plain(function, data, size, align, clauses(flags, is_deferred), site.return_address, site.cfa) },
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
        fast_path!(thread => thread.taskwait_fast().then_some(()); otherwise thread.taskwait(site))
    }

    fn GOMP_taskwait_depend(site; depend: *const usize) {
        // SAFETY: the array is the compiler's.
        unsafe { with_dependences(depend, |dependences| thread().taskwait_for(dependences, site)) }
    }

    fn GOMP_taskwait_depend_nowait(site; depend: *const usize) {
        // SAFETY: the array is the compiler's.
        unsafe { with_dependences(depend, |dependences| thread().submit_empty(dependences, site)) }
    }

    fn GOMP_taskyield(_site;) {
        thread().yield_cpu_if_crowded();
    }

    fn GOMP_taskgroup_start(site;) {
        thread().begin_taskgroup(site);
    }

    fn GOMP_taskgroup_end(site;) {
        thread().end_taskgroup(site);
    }
}
