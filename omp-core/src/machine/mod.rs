//! What the operating system says about CPUs and limits.

#[cfg(all(target_os = "linux", not(omp_portable)))]
mod cgroup;
mod cpu_set;
mod nodes;
#[cfg_attr(any(not(target_os = "linux"), omp_portable), path = "portable.rs")]
#[cfg_attr(all(target_os = "linux", not(omp_portable)), path = "linux.rs")]
mod os;
mod process_mask;
#[cfg(all(target_os = "linux", not(omp_portable)))]
mod rivals;
mod scheduling;
#[cfg(test)]
pub(crate) mod synthetic;
#[cfg(test)]
mod tests;
mod topology;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use cpu_set::CpuSet;
pub(crate) use nodes::has_several_nodes;
pub(crate) use os::undo_foreign_binding;
pub use os::{CAN_BIND, current_cpu, host_name, is_privileged, native_thread_id, variables};
pub use process_mask::keep_mask_at_load;
pub(crate) use process_mask::{mask_for_places, own_cpu_count};
pub(crate) use scheduling::Scheduling;
pub use topology::{Level, Topology};

/// The facts about a process that its default settings depend on.
#[derive(Clone, Debug)]
pub struct Host {
    /// The CPUs that it may run on.
    pub cpus: CpuSet,
    /// How many of them its cgroup's CPU quota keeps busy; at least one.
    pub usable_cpus: u32,
    /// The main thread's stack limit in bytes; `None` when unlimited.
    pub stack_limit: Option<usize>,
    /// Reads how the given CPUs are arranged.
    pub topology: fn(&CpuSet) -> Topology,
}

impl Host {
    /// Asks the operating system, on behalf of the calling thread.
    pub fn current() -> Self {
        Self::with_cpus(CpuSet::of_current_thread())
    }

    /// The same, on behalf of all threads.
    pub(crate) fn of_process() -> Self {
        Self::with_cpus(process_mask::for_default_team())
    }

    fn with_cpus(cpus: CpuSet) -> Self {
        let usable_cpus = if cpus.len() == 1 { 1 } else { os::cpu_quota().unwrap_or(u32::MAX).min(cpus.len()) };
        Self { cpus, usable_cpus, stack_limit: os::stack_limit(), topology: Topology::of }
    }
}

/// Zero until the runtime binds a thread. It guards no other data, so every access is Relaxed.
static PROCS_BEFORE_BINDING: AtomicU32 = AtomicU32::new(0);

/// How many CPUs the program may use. The runtime's own binding of threads does not lower this.
pub fn num_procs() -> u32 {
    // Reading the settings frees a thread that another runtime has pinned.
    let settings = crate::settings::get();
    match PROCS_BEFORE_BINDING.load(Relaxed) {
        0 if settings.binds() => mask_for_places().len(),
        0 => CpuSet::of_current_thread().len(),
        count => count,
    }
}

/// Fixes [`num_procs`], since a bound thread's mask no longer tells it.
pub(crate) fn fix_num_procs(count: u32) {
    PROCS_BEFORE_BINDING.store(count, Relaxed);
}
