//! Barriers, `single`, `masked`, `ordered`, critical sections and cancellation.

use std::ffi::c_void;

use omp_engine::raw::reduction::Combine;
use omp_engine::raw::{Cancellable, Lock, Ordered, Workshare, barrier, cancel, single};
use omp_ompt::{MutexKind, SyncHint, SyncKind};

use super::Loc;
use crate::abi::thread;

/// The construct that a `kmp_cancel_kind_t` names, if cancellation is on.
pub fn cancellable(kind: i32) -> Option<Cancellable> {
    let kinds = [Cancellable::Parallel, Cancellable::Loop, Cancellable::Sections, Cancellable::Taskgroup];
    kinds.get((kind - 1) as usize).copied().filter(|_| cancel::is_enabled(thread()))
}

entry! {
    fn __kmpc_barrier(site; loc: Loc, _id: i32) {
        barrier::wait(thread(), loc.barrier_kind(), site);
    }

    fn __kmpc_flush(site; _loc: Loc) {
        omp_engine::raw::flush(thread(), site);
    }

    fn __kmpc_single(site; _loc: Loc, _id: i32) -> i32 {
        single::begin(thread(), site).into()
    }

    fn __kmpc_end_single(site; _loc: Loc, _id: i32) {
        Workshare::end(thread(), site);
    }

    fn __kmpc_copyprivate(site; _loc: Loc, _id: i32, _size: usize, data: *mut c_void, copy: Combine, ran_block: i32) {
        let thread = thread();
        let source = single::broadcast(thread, (ran_block != 0).then_some(data as usize), site);
        if let Some(source) = source.filter(|_| ran_block == 0) {
            // SAFETY: the source lasts until the barrier below, and `copy` takes two such lists.
            unsafe { copy(data, source as *mut c_void) };
        }
        barrier::wait(thread, SyncKind::BarrierImplementation, site);
    }

    fn __kmpc_master(site; _loc: Loc, _id: i32) -> i32 {
        single::begin_masked(thread(), 0, site).into()
    }

    fn __kmpc_masked(site; _loc: Loc, _id: i32, filter: u32) -> i32 {
        single::begin_masked(thread(), filter, site).into()
    }

    fn __kmpc_end_master | __kmpc_end_masked(site; _loc: Loc, _id: i32) {
        single::end_masked(thread(), site);
    }

    fn __kmpc_ordered(site; _loc: Loc, _id: i32) {
        Ordered::begin(thread(), site);
    }

    fn __kmpc_end_ordered(site; _loc: Loc, _id: i32) {
        Ordered::end(thread(), site);
    }

    /// The name is 32 zeroed bytes, of which the lock takes the first.
    fn __kmpc_critical(site; _loc: Loc, _id: i32, name: &Lock) {
        fast_path!(thread, site => name.set_fast(thread); otherwise name.set(thread, MutexKind::Critical, SyncHint::empty(), site))
    }

    fn __kmpc_critical_with_hint(site; _loc: Loc, _id: i32, name: &Lock, hint: u32) {
        fast_path!(thread, site => name.set_fast(thread); otherwise name.set(thread, MutexKind::Critical, SyncHint::from_bits_retain(hint), site))
    }

    fn __kmpc_end_critical(site; _loc: Loc, _id: i32, name: &Lock) {
        fast_path!(thread, site => name.unset_fast(thread); otherwise name.unset(thread, MutexKind::Critical, site))
    }

    fn __kmpc_cancel(site; _loc: Loc, _id: i32, kind: i32) -> i32 {
        fast_path!(
            if cancel::is_ruled_out() => 0;
            otherwise |thread| cancellable(kind).map(|construct| cancel::activate(thread, construct, site)).is_some().into()
        )
    }

    fn __kmpc_cancellationpoint(site; _loc: Loc, _id: i32, kind: i32) -> i32 {
        fast_path!(
            if cancel::is_ruled_out() => 0;
            otherwise |thread| cancellable(kind).is_some_and(|construct| cancel::point(thread, construct, site)).into()
        )
    }

    fn __kmpc_cancel_barrier(site; loc: Loc, _id: i32) -> i32 {
        (!barrier::wait(thread(), loc.barrier_kind(), site)).into()
    }
}
