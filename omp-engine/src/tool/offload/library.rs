//! What the engine does for an offload library: it runs a CPU device's kernels, and passes device events to the tool.

use omp_ompt::runtime::{self, Event, OffloadHost, Receiver, StartResult, TargetActivity};
use omp_ompt::{CodePtr, Data, Events, Runtime, TaskFlags};

use super::LIBRARY;
use crate::site::Site;
use crate::team::initial;
use crate::thread::{Thread, report};
use crate::{events, tool};

/// `ompt_libomp_connect`. The runtime has started, and with it any tool.
///
/// # Safety
/// `library` is an offload library's.
pub unsafe fn connect(library: &'static StartResult) {
    if tool::is_attached() {
        // SAFETY: the caller's promise.
        let finalize = unsafe { runtime::accept_offload_library::<Relay>(library) };
        LIBRARY.get_or_init(|| Box::new(finalize));
    }
}

/// `ompt_get_unique_id`.
pub fn unique_id() -> u64 {
    tool::Engine.unique_id()
}

struct Relay;

impl Receiver for Relay {
    fn deliver<E: Event>(event: impl FnOnce() -> Option<E>) {
        let Some(event) = events::wants(E::BIT).then(event).flatten() else { return };
        let thread = report::this_thread();
        // A trace also gets through while the tool's code is running, since that may be what asked for it.
        if E::BIT == Events::DEVICE_TRACE && thread.inside_tool.get() {
            events::call(&event, || report::task_key(thread));
        } else {
            report::deliver(&event);
        }
    }
}

// SAFETY: each word is in the record of the current task, of its parent, or of the thread.
unsafe impl OffloadHost for Relay {
    extern "C" fn encountering_task() -> *const Data {
        let task = report::this_thread().task().share();
        &task.parent.get().filter(|_| task.flags().contains(TaskFlags::TARGET)).unwrap_or(task).data
    }

    extern "C" fn target_task() -> *const Data {
        let thread = report::this_thread();
        if thread.task().flags().contains(TaskFlags::TARGET) {
            return &thread.task().data;
        }
        thread.tool_state.merged_target_task.set(0);
        &thread.tool_state.merged_target_task
    }
}

/// Runs `kernel` as the initial task of a region on a CPU device, and gives the number of teams that it had.
pub fn run_kernel(thread: &'static Thread, device: u32, thread_limit: u32, kernel: impl FnOnce()) -> u32 {
    let mut member = thread.member();
    initial::run_task(thread, || {
        member = thread.member();
        member.team.set_device(Some(device));
        member.last_league_size.set(1);
        initial::limit_threads(thread, thread_limit);
        kernel();
    });
    member.team.set_device(None);
    member.last_league_size.get()
}

/// The device that the current task runs on; none for the host.
pub fn device(thread: &Thread) -> Option<u32> {
    thread.member().enclosing().find_map(|member| member.team.device())
}

/// Runs a target construct or a device routine under a tool. `body` is given the place to report.
pub fn run_construct(thread: &Thread, activity: Option<&TargetActivity>, site: Site, body: impl FnOnce(CodePtr)) {
    let _entered = (site.cfa != 0).then(|| report::enter(thread, site));
    let outer = thread.tool_state.target.replace(activity.map(std::ptr::NonNull::from));
    body(report::codeptr(thread, site));
    thread.tool_state.target.set(outer);
}
