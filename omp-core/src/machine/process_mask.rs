//! Which CPUs count as the process's, when each thread has a mask of its own and may change it at any time.
//!
//! It is the widest of three: the caller's, the main thread's, and for gcc's programs the one at load time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::CpuSet;
use crate::lifecycle::fork;
use crate::settings;

/// Set at load time if at all, so no `fork` finds it half made.
static AT_LOAD: OnceLock<CpuSet> = OnceLock::new();

/// Whether the default team was sized by the main thread's mask, on behalf of a thread with a narrower one. It is
/// written before the settings are published.
static IS_MAIN_THREADS: AtomicBool = AtomicBool::new(false);

/// For load time, where libgomp would now be reading the mask. Its programs count on a full team after they have
/// pinned themselves.
pub fn keep_mask_at_load() {
    AT_LOAD.get_or_init(CpuSet::of_current_thread);
}

fn wider(mask: CpuSet, other: Option<&CpuSet>) -> CpuSet {
    other.filter(|other| other.len() > mask.len()).map_or(mask, CpuSet::clone)
}

fn of_main_thread() -> Option<CpuSet> {
    CpuSet::of_thread(std::process::id().into())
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

/// The CPUs that places are cut from. A forked child keeps to the mask that it has chosen.
pub(crate) fn mask_for_places() -> CpuSet {
    let at_load = AT_LOAD.get().filter(|_| settings::get().binds() && !fork::is_child());
    wider(wider(CpuSet::of_current_thread(), of_main_thread().as_ref()), at_load)
}
