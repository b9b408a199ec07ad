//! How a thread tells a tool what it does: sending an event, and the frames and paired events that most constructs share.

#![forbid(unsafe_code)]

use omp_ompt::runtime::Event;
use omp_ompt::{CodePtr, Endpoint, FrameOwner, SyncKind, SyncRegion, SyncRegionWait, ThreadState, WorkKind};

use super::Thread;
use crate::site::Site;
use crate::task::RunningTask;
use crate::{events, mode, sys};

/// Sends an event, given the arguments of its `new`. Unless the tool wants it, that is one untaken branch.
macro_rules! emit {
    ($event:ident($($argument:expr),* $(,)?)) => {
        if $crate::events::wants(<omp_ompt::$event as omp_ompt::runtime::Event>::BIT) {
            $crate::thread::report::deliver(&omp_ompt::$event::new($($argument),*));
        }
    };
}

/// [`emit!`] for an event whose last field is the code address of the program's call at `site`.
macro_rules! emit_at {
    ($thread:expr, $site:expr, $event:ident($($argument:expr),* $(,)?)) => {
        if $crate::events::wants(<omp_ompt::$event as omp_ompt::runtime::Event>::BIT) {
            let _entered = $crate::thread::report::enter($thread, $site);
            let codeptr = $crate::thread::report::codeptr($thread, $site);
            $crate::thread::report::deliver(&omp_ompt::$event::new($($argument,)* codeptr));
        }
    };
}

/// Clears a task's enter frame when the runtime returns to it.
pub struct Entered(Option<RunningTask>);

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(task) = self.0 {
            task.frame.clear_enter();
        }
    }
}

/// Notes that the current task has called the runtime, unless an outer call has.
#[inline(always)]
pub fn enter(thread: &Thread, site: Site) -> Entered {
    if !mode::is_traced() || thread.task().frame.enter() != 0 {
        return Entered(None);
    }
    // A site with no frame is the runtime's own part of a combined construct, with none of the program's above it.
    let task = thread.task();
    task.frame.set_enter(if site.cfa == 0 { task.frame.exit() } else { site.cfa }, FrameOwner::Runtime);
    Entered(Some(thread.task()))
}

/// Sends an event if the tool wants it, with no call of our own. It is for hot paths that only run under a tool.
#[inline(always)]
pub(crate) fn send(thread: &Thread, event: impl Event) {
    thread.inside_tool.visit(|| events::call(&event, || task_key(thread)));
}

/// Sends an event from the calling thread. It is the cold part of `emit!`.
#[inline(never)]
pub(crate) fn deliver<E: Event>(event: &E) {
    let thread = this_thread();
    thread.inside_tool.visit(|| events::call(event, || task_key(thread)));
}

/// The calling thread, under a tool. One that is new to the runtime, as one that fulfils an event may be, begins first.
#[inline(always)]
pub(crate) fn this_thread() -> &'static Thread {
    #[cold]
    fn adopt() -> &'static Thread {
        if Thread::known().is_none() {
            events::CONNECTION.get().inspect(|connection| (connection.adopt_thread)());
        }
        Thread::known().expect("only a tool's events need a thread to be adopted")
    }
    Thread::known_fast().unwrap_or_else(adopt)
}

/// The task that tools see as the current one. An idle worker has none.
#[inline]
pub(crate) fn visible_task(thread: &Thread) -> Option<RunningTask> {
    (thread.waiting.state() != Some(ThreadState::Idle)).then(|| thread.task())
}

/// The address of that task's record, or zero.
#[inline]
pub(crate) fn task_key(thread: &Thread) -> usize {
    visible_task(thread).map_or(0, |task| std::ptr::from_ref(&*task).addr())
}

/// What tools are told of `site`. A body that ends by jumping into the runtime stands for its own last call.
#[inline]
pub fn codeptr(thread: &Thread, site: Site) -> CodePtr {
    let jumped = sys::is_in_trampoline(site.return_address);
    CodePtr::new(if jumped { thread.task().code().get() } else { site.return_address }, site.location)
}

/// A site that can be kept for later events, when its frame is gone and another task may be the current one.
#[inline(always)]
pub fn lasting_site(thread: &Thread, site: Site) -> Site {
    let return_address = if mode::is_traced() { codeptr(thread, site).address } else { None };
    Site { return_address: return_address.unwrap_or(site.return_address), cfa: 0, ..site }
}

#[inline(always)]
pub(crate) fn work(thread: &Thread, kind: WorkKind, endpoint: Endpoint, count: u64, site: Site) {
    emit_at!(thread, site, Work(kind, endpoint, &thread.team().data, &thread.task().data, count));
}

#[inline(always)]
pub(crate) fn sync(thread: &Thread, kind: SyncKind, endpoint: Endpoint, site: Site) {
    emit_at!(thread, site, SyncRegion(kind, endpoint, Some(&thread.team().data), &thread.task().data));
}

#[inline(always)]
pub(crate) fn sync_wait(thread: &Thread, kind: SyncKind, endpoint: Endpoint, site: Site) {
    emit_at!(thread, site, SyncRegionWait(kind, endpoint, Some(&thread.team().data), &thread.task().data));
}

/// The thread starts or stops combining the parts of a reduction.
#[inline(always)]
pub fn reduction(thread: &Thread, endpoint: Endpoint, site: Site) {
    if mode::is_traced() {
        traced_reduction(thread, endpoint, site);
    }
}

#[inline(never)]
fn traced_reduction(thread: &Thread, endpoint: Endpoint, site: Site) {
    thread.waiting.set((endpoint == Endpoint::Begin).then_some(ThreadState::WorkReduction));
    emit_at!(thread, site, Reduction(SyncKind::Reduction, endpoint, Some(&thread.team().data), &thread.task().data));
}

/// Runs `wait` as a synchronization region that is all waiting.
#[inline(always)]
pub(crate) fn sync_region<R>(thread: &'static Thread, kind: SyncKind, site: Site, wait: impl FnOnce() -> R) -> R {
    if mode::is_traced() { traced_sync_region(thread, kind, site, wait) } else { wait() }
}

#[inline(never)]
fn traced_sync_region<R>(thread: &'static Thread, kind: SyncKind, site: Site, wait: impl FnOnce() -> R) -> R {
    let (_entered, codeptr, task) = (enter(thread, site), codeptr(thread, site), thread.task());
    let region = Some(&thread.team().data);
    send(thread, SyncRegion::new(kind, Endpoint::Begin, region, &task.data, codeptr));
    send(thread, SyncRegionWait::new(kind, Endpoint::Begin, region, &task.data, codeptr));
    let result = wait();
    let region = region.filter(|_| kind != SyncKind::BarrierImplicitParallel);
    send(thread, SyncRegionWait::new(kind, Endpoint::End, region, &task.data, codeptr));
    send(thread, SyncRegion::new(kind, Endpoint::End, region, &task.data, codeptr));
    result
}
