//! The end of a thread that the runtime knows.

#![forbid(unsafe_code)]

use omp_ompt::{Endpoint, TaskFlags};

use super::{Thread, pool, registry};
use crate::team::join;
use crate::workshare::Workshare;
use crate::{message, sys};

/// Tells a tool that a thread's own initial task begins or ends.
pub(crate) fn report_initial_task(thread: &Thread, endpoint: Endpoint) {
    let (region, task) = (&thread.home.team.data, thread.home.implicit_task());
    let size = usize::from(endpoint == Endpoint::Begin);
    emit!(ImplicitTask(endpoint, Some(region), &task.data, size, 1, TaskFlags::INITIAL));
}

/// Sends the last events of an initial thread that is outside any region.
pub(crate) fn report_thread_end(thread: &Thread) {
    Workshare::close(thread);
    report_initial_task(thread, Endpoint::End);
    emit!(ThreadEnd(&thread.data));
}

/// Has the calling thread cleaned up after when it ends.
pub(crate) fn watch_thread_end() {
    sys::thread::on_exit(end_thread);
}

fn end_thread() {
    match Thread::known() {
        Some(thread) if thread.is_at_top_level() => {
            join::settle_implicit_task(thread);
            report_thread_end(thread);
            registry::unregister(thread);
            sys::set_thread_pointer(std::ptr::null());
            pool::return_record(thread);
        }
        // Its record stays behind, since other threads may still use it.
        Some(thread) => {
            report_exit_in_region(thread);
            registry::unregister(thread);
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
