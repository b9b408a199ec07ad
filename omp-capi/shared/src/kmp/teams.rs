//! `teams`, and what target constructs and an offload library need of the host.

use std::cell::Cell;
use std::ffi::c_void;

use omp_engine::raw::{League, TeamsClauses, agents::PoolWork, call::TaskRoutine, initial};
use omp_engine::settings;
use omp_ompt::TaskFlags;

use super::Loc;
use super::fork::with_job;
use super::task::{DETACHABLE, KmpTask, allocate, allocate_for_pool};
use crate::abi::thread;

thread_local! {
    /// The clauses that the compiler passes ahead of their region.
    static PUSHED: Cell<TeamsClauses> = Cell::default();
}

fn push(fewest: i32, most: i32, thread_limit: i32) {
    let [fewest, most, thread_limit] = [fewest, most, thread_limit].map(|value| value.max(0) as u32);
    PUSHED.set(TeamsClauses { fewest, most, thread_limit, in_turn: false });
}

entry! {
    fn __kmpc_push_num_teams(_loc: Loc, _id: i32, count: i32, thread_limit: i32) {
        push(count, count, thread_limit);
    }

    fn __kmpc_push_num_teams_51(_loc: Loc, _id: i32, fewest: i32, most: i32, thread_limit: i32) {
        push(fewest, most, thread_limit);
    }

    fn __kmpc_fork_teams(site, variadic; _loc: Loc, count: i32, microtask: usize, a: usize, b: usize, c: usize) {
        // SAFETY: the compiler passes `count` arguments for a microtask that every team can run.
        unsafe { with_job(site, microtask, count, [a, b, c], |job| League::run(thread(), PUSHED.take(), job, site)) }
    }

    /// The `thread_limit` clause of a target construct, for the task that the compiler has wrapped its region in.
    fn __kmpc_set_thread_limit(_loc: Loc, _id: i32, limit: i32) {
        initial::limit_threads(thread(), limit.max(0) as u32);
    }

    /// Compilers call it only for `nowait`. A GPU's work overlaps through its own queues, and needs no free agent.
    fn __kmpc_omp_target_task_alloc(_loc: Loc, _id: i32, flags: u32, task_size: usize, shareds_size: usize,
            routine: Option<TaskRoutine>, _device: i64) -> KmpTask {
        if !crate::offload::has_gpus() {
            return allocate_for_pool(PoolWork::Target, flags as u8, task_size, shareds_size, routine);
        }
        let task = allocate(TaskFlags::TARGET, flags as u8 | DETACHABLE, task_size, shareds_size, routine);
        task.unsubmitted().allow_late_detach();
        task
    }

    /// An offload library that was built without tool support makes itself known by this call alone.
    fn __kmpc_get_target_offload(site;) -> i32 {
        crate::offload::meet_llvms_library(site.return_address as _);
        settings::get().target_offload as i32
    }

    /// Whether a target task may return early, and be resumed when its device has finished. Here it waits instead.
    fn __kmpc_omp_has_task_team(_id: i32) -> bool {
        false
    }

    /// Where a task that returns early would keep its device's queue.
    fn __kmpc_omp_get_target_async_handle_ptr(_id: i32) -> *mut *mut c_void {
        std::ptr::null_mut()
    }
}
