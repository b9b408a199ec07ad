//! The order of start-up and shutdown. Nothing happens before a thread first uses the runtime.

use std::sync::Once;

use omp_ompt::{Endpoint, TaskFlags, ThreadKind};

use crate::thread::{Thread, pool};
use crate::{mode, settings, sys, tool};

/// Makes the calling thread an initial thread.
#[cold]
#[inline(never)]
pub(crate) fn adopt_thread() -> &'static Thread {
    static RUNTIME: Once = Once::new();
    static TOOL: Once = Once::new();
    RUNTIME.call_once(start_runtime);
    let thread = pool::take_record();
    // The thread is attached first, since a tool's start-up code may call OpenMP routines.
    thread.attach();
    sys::on_thread_exit(end_thread);
    TOOL.call_once(tool::start);
    emit!(ThreadBegin(ThreadKind::Initial, &thread.data));
    report_initial_task(thread, Endpoint::Begin);
    thread
}

fn start_runtime() {
    let settings = settings::get();
    mode::set(mode::CANCELLATION, settings.cancellation);
    mode::set(mode::DISPLAY_AFFINITY, settings.display_affinity);
    pool::start_afresh();
    sys::on_fork(in_forked_child);
}

fn report_initial_task(thread: &Thread, endpoint: Endpoint) {
    let (region, task) = (&thread.home.team.data, thread.home.implicit_task());
    let size = usize::from(endpoint == Endpoint::Begin);
    emit!(ImplicitTask(endpoint, Some(region), &task.data, size, 1, TaskFlags::INITIAL));
}

/// Sends the last events of an initial thread that is outside any region.
pub(crate) fn report_thread_end(thread: &Thread) {
    thread.close_open_work();
    report_initial_task(thread, Endpoint::End);
    emit!(ThreadEnd(&thread.data));
}

fn end_thread() {
    // A thread that exits inside a region or task leaves its record behind, since others may still use it.
    let Some(thread) = Thread::known().filter(|thread| thread.is_at_top_level()) else { return };
    thread.settle_implicit_task();
    report_thread_end(thread);
    sys::set_thread_pointer(std::ptr::null());
    pool::return_record(thread);
}

/// Only the thread that called `fork` exists now, so every team forgets its workers.
extern "C" fn in_forked_child() {
    pool::start_afresh();
    if let Some(thread) = Thread::known() {
        thread.member().enclosing().for_each(|member| member.forget_teams());
    }
}

impl Thread {
    /// Whether it is outside all regions and explicit tasks.
    pub fn is_at_top_level(&self) -> bool {
        self.task() == self.home.implicit_task()
    }
}
