//! The life of threads and of the process. Loading only registers hooks; the rest waits for a thread's first call.

pub(crate) mod amend;
pub(crate) mod fork;

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::{Endpoint, TaskFlags, ThreadKind};

use crate::fork_safe::Published;
use crate::thread::{Thread, pool};
use crate::{debug, machine, message, mode, settings, sys, tool};

sys::process::at_load!(register_hooks);

extern "C" fn register_hooks() {
    sys::process::stay_loaded();
    fork::register_hooks();
    // The main thread may leave by `pthread_exit` without ever having used OpenMP.
    watch_thread_end();
}

/// The search for a tool. The child of a `fork` replaces it, since the searching thread may have vanished.
static TOOL_SEARCH: Published<Once> = Published::new();

/// Makes the calling thread an initial thread.
#[cold]
#[inline(never)]
pub(crate) fn adopt_thread() -> &'static Thread {
    // Threads that race here all do the same, so none has to wait for another.
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !STARTED.load(Acquire) {
        start_runtime();
        STARTED.store(true, Release);
    }
    let thread = pool::take_record();
    fit_default_team(thread);
    // The thread is attached first, since a tool's start-up code may call OpenMP routines.
    thread.attach();
    thread.appear_to_debuggers();
    watch_thread_end();
    TOOL_SEARCH.get_or_init(Once::new, |_| ()).call_once(tool::start);
    emit!(ThreadBegin(ThreadKind::Initial, &thread.data));
    report_initial_task(thread, Endpoint::Begin);
    thread
}

/// A thread that has narrowed its own mask is obeyed, though it does not decide for the others.
fn fit_default_team(thread: &Thread) {
    let settings = settings::get();
    if settings.num_threads.is_empty()
        && !settings.binds()
        && let Some(cpus) = machine::own_cpu_count()
    {
        thread.update_icvs(|icvs| icvs.num_threads = icvs.num_threads.min(cpus));
    }
}

fn start_runtime() {
    let settings = settings::get();
    mode::follow(settings);
    debug::start();
}

/// In the child of a `fork`: a search that was under way counts as done.
fn abandon_tool_search() {
    if TOOL_SEARCH.get().is_some_and(|search| !search.is_completed()) {
        let done = Once::new();
        done.call_once(|| ());
        TOOL_SEARCH.replace(done);
    }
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

pub(crate) fn watch_thread_end() {
    sys::thread::on_exit(end_thread);
}

fn end_thread() {
    match Thread::known() {
        Some(thread) if thread.is_at_top_level() => {
            thread.settle_implicit_task();
            report_thread_end(thread);
            thread.vanish_from_debuggers();
            sys::set_thread_pointer(std::ptr::null());
            pool::return_record(thread);
        }
        // Its record stays behind, since other threads may still use it.
        Some(thread) => {
            report_exit_in_region(thread);
            thread.vanish_from_debuggers();
        }
        None => {}
    }
    pool::let_process_end(sys::thread::is_main());
}

/// OpenMP forbids a thread to end inside a region.
fn report_exit_in_region(thread: &Thread) {
    let mut members = thread.member().enclosing();
    if let Some(member) = members.clone().find(|member| member.num > 0) {
        let num = member.num;
        message::fatal(format_args!("thread {num} of a team has exited inside its region, which now cannot end."));
    }
    if members.any(|member| member.team.size() > 1) {
        message::warn("a thread has exited inside a parallel region that it started. The region's workers are lost.");
    }
}

impl Thread {
    /// Whether it is outside all regions and explicit tasks.
    pub fn is_at_top_level(&self) -> bool {
        self.task() == self.home.implicit_task()
    }
}
