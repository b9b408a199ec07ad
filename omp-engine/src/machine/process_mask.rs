//! Which CPUs count as the process's, when each thread has a mask of its own and may change it at any time.
//!
//! The process's mask is the widest of three: the caller's, the main thread's, and for gcc's programs the one at load
//! time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::CpuSet;
use crate::sys::{foreign_runtimes, process};

/// The mask at load time. It is set then if at all, so no `fork` finds it half made.
static AT_LOAD: OnceLock<CpuSet> = OnceLock::new();

/// Whether the default team was sized by the main thread's mask, on behalf of a thread with a narrower one. It is
/// written before the settings are published.
static IS_MAIN_THREADS: AtomicBool = AtomicBool::new(false);

/// Records the mask at load time, when libgomp would read it. Its programs count on a full team after they have
/// pinned themselves.
pub fn keep_mask_at_load() {
    AT_LOAD.get_or_init(CpuSet::of_current_thread);
}

fn wider(mask: CpuSet, other: Option<&CpuSet>) -> CpuSet {
    other.filter(|other| other.len() > mask.len()).map_or(mask, CpuSet::clone)
}

fn of_main_thread() -> Option<CpuSet> {
    CpuSet::of_thread(process::id().into())
}

fn of_caller() -> CpuSet {
    wider(CpuSet::of_current_thread(), AT_LOAD.get())
}

/// The CPUs that the default team is sized for.
pub(super) fn for_default_team() -> CpuSet {
    let callers = of_caller();
    let count = callers.len();
    let mask = wider(callers, of_main_thread().as_ref());
    IS_MAIN_THREADS.fetch_or(mask.len() > count, Relaxed);
    mask
}

/// A bound on the calling thread's default team, in a process whose default was too large for its first user.
pub(crate) fn own_cpu_count() -> Option<u32> {
    IS_MAIN_THREADS.load(Relaxed).then(|| of_caller().len())
}

/// The wider of the caller's mask and the main thread's, or with `counts_load_time` the widest of all three.
pub(crate) fn widest_mask(counts_load_time: bool) -> CpuSet {
    wider(wider(CpuSet::of_current_thread(), of_main_thread().as_ref()), AT_LOAD.get().filter(|_| counts_load_time))
}

/// If a copy of libgomp has pinned the calling thread, gives it back the CPUs of all that copy's places.
///
/// A Python wheel brings a renamed libgomp, which is loaded even though its calls come to us. So is a program's own, under
/// a bare `LD_PRELOAD`. If the environment asks for binding, its constructor pins the loading thread to one place, and that
/// would pass for the program's whole mask.
pub(crate) fn undo_foreign_binding() {
    let (lists, mask) = (foreign_runtimes::place_lists(), CpuSet::of_current_thread());
    if lists.iter().filter_map(|places| places.first()).any(|first| first.iter().copied().collect::<CpuSet>() == mask) {
        let all: CpuSet = lists.into_iter().flatten().flatten().collect();
        // The thread had these CPUs a moment ago. If it cannot have them now, its mask is as good as any.
        let _ = all.apply_to_current_thread();
    }
}
