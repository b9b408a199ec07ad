//! Entry points that Intel's compilers and libraries call, and clang does not.

use std::cell::Cell;

use omp_engine::raw::{Dispatch, Workshare, barrier, single};
use omp_ompt::{SyncKind, WorkKind};

use super::Loc;
use crate::abi::thread;

thread_local! {
    /// Only the first request for a section tells how many there are, so that call starts the construct.
    static STARTS_SECTIONS: Cell<bool> = const { Cell::new(false) };
}

entry! {
    fn __kmpc_begin(_loc: Loc, _flags: i32) {
        thread();
    }

    /// A program may go on to use OpenMP after this, so the runtime ends only with the process.
    fn __kmpc_end(_loc: Loc) {}

    fn __kmpc_ok_to_fork(_loc: Loc) -> i32 {
        1
    }

    fn __kmpc_pop_num_threads(_loc: Loc, _id: i32) {
        thread().next_clauses.take();
    }

    /// The primary thread runs a block between the two halves of a barrier.
    fn __kmpc_barrier_master(site; _loc: Loc, _id: i32) -> i32 {
        let thread = thread();
        barrier::wait(thread, SyncKind::BarrierImplementation, site);
        let is_primary = thread.member().num == 0;
        if !is_primary {
            barrier::wait(thread, SyncKind::BarrierImplementation, site);
        }
        is_primary.into()
    }

    fn __kmpc_end_barrier_master(site; _loc: Loc, _id: i32) {
        barrier::wait(thread(), SyncKind::BarrierImplementation, site);
    }

    fn __kmpc_barrier_master_nowait(site; loc: Loc, _id: i32) -> i32 {
        barrier::wait(thread(), loc.barrier_kind(), site);
        (thread().member().num == 0).into()
    }

    /// Passes on the one address that is not null. The program copies from it, and then calls a barrier.
    fn __kmpc_copyprivate_light(site; _loc: Loc, _id: i32, data: usize) -> usize {
        single::broadcast(thread(), (data != 0).then_some(data), site).unwrap_or(0)
    }

    /// Returns whether the team is active.
    fn __kmpc_sections_init(_loc: Loc, _id: i32) -> i32 {
        STARTS_SECTIONS.set(true);
        (thread().team().size() > 1).into()
    }

    /// Returns `count` when none is left.
    fn __kmpc_next_section(site; _loc: Loc, _id: i32, count: u32) -> u32 {
        if STARTS_SECTIONS.take() {
            Dispatch::begin_sections(thread(), count.into(), site);
        }
        Dispatch::next_chunk(thread(), site).map_or(count, |sections| sections.start as u32)
    }

    fn __kmpc_scope(site; _loc: Loc, _id: i32) {
        Workshare::begin(thread(), WorkKind::Scope, 1, site);
    }

    fn __kmpc_end_scope | __kmpc_end_sections(site; _loc: Loc, _id: i32) {
        Workshare::end(thread(), site);
    }

    fn __kmpc_get_taskid() -> u64 {
        thread().task().id().into()
    }

    fn __kmpc_get_parent_taskid() -> u64 {
        thread().task().parent_id().map_or(0, u64::from)
    }
}
