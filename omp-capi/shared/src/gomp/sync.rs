//! Barriers, `single`, `ordered`, critical sections and cancellation.

use omp_engine::raw::{Cancellable, Lock, Ordered, UNNAMED_CRITICAL, Workshare, barrier, cancel, single};
use omp_ompt::{MutexKind, SyncHint, SyncKind};

use crate::abi::thread;

/// The construct that a `GOMP_CANCEL_*` bit names, if cancellation is on.
fn cancellable(bit: u32) -> Option<Cancellable> {
    let kinds = [Cancellable::Parallel, Cancellable::Loop, Cancellable::Sections, Cancellable::Taskgroup];
    kinds.get(bit.trailing_zeros() as usize).copied().filter(|_| cancel::is_enabled(thread()))
}

entry! {
    /// gcc calls this for explicit barriers and for most implicit ones. Returns whether the region is cancelled.
    fn GOMP_barrier | GOMP_barrier_cancel(site;) -> bool {
        !barrier::wait(thread(), SyncKind::BarrierImplementation, site)
    }

    fn GOMP_single_start(site;) -> bool {
        single::begin(thread(), site)
    }

    /// Returns null to the member that is to run the block, and to the others what it passes on.
    fn GOMP_single_copy_start(site;) -> usize {
        let thread = thread();
        if single::begin(thread, site) { 0 } else { single::broadcast(thread, None, site).unwrap_or(0) }
    }

    fn GOMP_single_copy_end(site; data: usize) {
        let thread = thread();
        Workshare::end(thread, site);
        single::broadcast(thread, Some(data), site);
    }

    fn GOMP_ordered_start(site;) {
        Ordered::begin(thread(), site);
    }

    fn GOMP_ordered_end(site;) {
        Ordered::end(thread(), site);
    }

    fn GOMP_critical_start(site;) {
        fast_path!(thread, site => UNNAMED_CRITICAL.set_fast(thread); otherwise UNNAMED_CRITICAL.set(thread, MutexKind::Critical, SyncHint::empty(), site))
    }

    fn GOMP_critical_end(site;) {
        fast_path!(thread, site => UNNAMED_CRITICAL.unset_fast(thread); otherwise UNNAMED_CRITICAL.unset(thread, MutexKind::Critical, site))
    }

    /// The name is a zeroed pointer, which has room for the lock.
    fn GOMP_critical_name_start(site; name: &Lock) {
        fast_path!(thread, site => name.set_fast(thread); otherwise name.set(thread, MutexKind::Critical, SyncHint::empty(), site))
    }

    fn GOMP_critical_name_end(site; name: &Lock) {
        fast_path!(thread, site => name.unset_fast(thread); otherwise name.unset(thread, MutexKind::Critical, site))
    }

    fn GOMP_atomic_start(site;) {
        crate::abi::begin_atomic(site);
    }

    fn GOMP_atomic_end(site;) {
        crate::abi::end_atomic(site);
    }

    /// With a false `if` clause it is only a cancellation point.
    fn GOMP_cancel(site; which: u32, condition: bool) -> bool {
        fast_path!(
            if cancel::is_ruled_out() => false;
            otherwise |thread| cancellable(which).is_some_and(|construct| {
                if condition {
                    cancel::activate(thread, construct, site);
                }
                condition || cancel::point(thread, construct, site)
            })
        )
    }

    fn GOMP_cancellation_point(site; which: u32) -> bool {
        fast_path!(
            if cancel::is_ruled_out() => false;
            otherwise |thread| cancellable(which).is_some_and(|construct| cancel::point(thread, construct, site))
        )
    }
}
