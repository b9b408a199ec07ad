//! Barriers, `single`, `ordered`, critical sections and cancellation.

use omp_core::ompt::{MutexKind, SyncHint, SyncKind};
use omp_core::raw::{Cancellable, Lock, UNNAMED_CRITICAL};

use crate::abi::thread;

/// The construct that a `GOMP_CANCEL_*` bit names, if cancellation is on.
fn cancellable(bit: u32) -> Option<Cancellable> {
    let kinds = [Cancellable::Parallel, Cancellable::Loop, Cancellable::Sections, Cancellable::Taskgroup];
    kinds.get(bit.trailing_zeros() as usize).copied().filter(|_| thread().can_cancel())
}

entry! {
    /// gcc calls this for explicit barriers and for most implicit ones. Returns whether the region is cancelled.
    fn GOMP_barrier | GOMP_barrier_cancel(site;) -> bool {
        !thread().barrier(SyncKind::BarrierImplementation, site)
    }

    fn GOMP_single_start(site;) -> bool {
        thread().begin_single(site)
    }

    /// Returns null to the member that is to run the block, and to the others what it passes on.
    fn GOMP_single_copy_start(site;) -> usize {
        let thread = thread();
        if thread.begin_single(site) { 0 } else { thread.broadcast(None, site).unwrap_or(0) }
    }

    fn GOMP_single_copy_end(site; data: usize) {
        let thread = thread();
        thread.end_work(site);
        thread.broadcast(Some(data), site);
    }

    fn GOMP_ordered_start(site;) {
        thread().begin_ordered(site);
    }

    fn GOMP_ordered_end(site;) {
        thread().end_ordered(site);
    }

    fn GOMP_critical_start(site;) {
        fast_path!(thread => thread.lock_fast(&UNNAMED_CRITICAL); otherwise thread.lock(&UNNAMED_CRITICAL, MutexKind::Critical, SyncHint::empty(), site))
    }

    fn GOMP_critical_end(site;) {
        fast_path!(thread => thread.unlock_fast(&UNNAMED_CRITICAL); otherwise thread.unlock(&UNNAMED_CRITICAL, MutexKind::Critical, site))
    }

    /// The name is a zeroed pointer, which has room for the lock.
    fn GOMP_critical_name_start(site; name: &Lock) {
        fast_path!(thread => thread.lock_fast(name); otherwise thread.lock(name, MutexKind::Critical, SyncHint::empty(), site))
    }

    fn GOMP_critical_name_end(site; name: &Lock) {
        fast_path!(thread => thread.unlock_fast(name); otherwise thread.unlock(name, MutexKind::Critical, site))
    }

    fn GOMP_atomic_start(site;) {
        thread().atomic_lock(site);
    }

    fn GOMP_atomic_end(site;) {
        thread().atomic_unlock(site);
    }

    /// With a false `if` clause it is only a cancellation point.
    fn GOMP_cancel(site; which: u32, condition: bool) -> bool {
        fast_path!(
            thread => (!thread.can_cancel()).then_some(false);
            otherwise cancellable(which).is_some_and(|construct| {
                if condition {
                    thread.cancel(construct, site);
                }
                condition || thread.is_cancelled(construct, site)
            })
        )
    }

    fn GOMP_cancellation_point(site; which: u32) -> bool {
        fast_path!(
            thread => (!thread.can_cancel()).then_some(false);
            otherwise cancellable(which).is_some_and(|construct| thread.is_cancelled(construct, site))
        )
    }
}
