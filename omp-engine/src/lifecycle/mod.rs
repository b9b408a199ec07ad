//! The life of threads and of the process. Loading only registers hooks; the rest waits for a thread's first call.

pub(crate) mod amend;
mod fork;
#[cfg(feature = "c-abi")]
pub(crate) mod pause;

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::{Endpoint, ThreadKind};

use crate::fork_safe::Published;
use crate::thread::{Thread, exit, pool, registry};
use crate::{debug, machine, mode, settings, sys, tool};

sys::process::at_load!(register_hooks);

extern "C" fn register_hooks() {
    sys::process::stay_loaded();
    fork::register_hooks();
    // The main thread may leave by `pthread_exit` without ever having used OpenMP.
    exit::watch_thread_end();
}

/// The search for a tool. The child of a `fork` replaces it, since the searching thread may not exist there.
static TOOL_SEARCH: Published<Once> = Published::new();

/// Whether any thread has called the runtime.
static STARTED: AtomicBool = AtomicBool::new(false);

/// The calling thread. The first call on each thread makes it an initial thread.
///
/// # Safety
/// The caller uses the engine as OpenMP allows: begin and end calls nest, all members of a team meet the same
/// constructs, and a task's handles are not used once it has ended.
#[inline(always)]
pub unsafe fn current_thread() -> &'static Thread {
    #[cold]
    #[inline(never)]
    fn find() -> &'static Thread {
        Thread::known().unwrap_or_else(adopt_thread)
    }
    Thread::known_fast().unwrap_or_else(find)
}

/// [`current_thread`], if finding it takes no call.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn current_thread_fast() -> Option<&'static Thread> {
    Thread::known_fast()
}

/// Makes the calling thread an initial thread.
#[cold]
#[inline(never)]
fn adopt_thread() -> &'static Thread {
    adopt_thread_as(ThreadKind::Initial)
}

/// The same, where tools are told of this `kind`. The runtime has not met the thread.
pub(crate) fn adopt_thread_as(kind: ThreadKind) -> &'static Thread {
    // Threads that race here all do the same, so none has to wait for another.
    if !STARTED.load(Acquire) {
        start_runtime();
        STARTED.store(true, Release);
    }
    let thread = pool::take_record();
    fit_default_team(thread);
    // The thread is registered first, since a tool's start-up code may call OpenMP routines.
    registry::register(thread);
    exit::watch_thread_end();
    TOOL_SEARCH.get_or_init(Once::new, |_| ()).call_once(|| tool::start(thread, || _ = adopt_thread()));
    emit!(ThreadBegin(kind, &thread.data));
    exit::report_initial_task(thread, Endpoint::Begin);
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
    mode::set(mode::SHARED_CORES, machine::may_share_cores());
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
