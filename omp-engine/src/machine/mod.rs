//! The CPUs that the process may use, how they are arranged, and how they are cut into places.

#![forbid(unsafe_code)]

mod cpu_set;
mod nodes;
mod place_list;
mod process_mask;
mod scheduling;
#[cfg(test)]
pub(crate) mod synthetic;
#[cfg(test)]
mod tests;
mod topology;

pub use cpu_set::CpuSet;
pub(crate) use nodes::{has_several_nodes, may_share_cores};
pub use place_list::{PlaceList, Subset, SubsetLayer};
pub use process_mask::keep_mask_at_load;
pub(crate) use process_mask::{own_cpu_count, undo_foreign_binding, widest_mask};
pub(crate) use scheduling::Scheduling;
pub use topology::{Level, Topology};

pub use crate::sys::sched::{CAN_BIND, current_cpu};
pub use crate::sys::thread::native_id as native_thread_id;
use crate::sys::{process, sched};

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

    /// Asks the operating system, on behalf of all threads.
    pub(crate) fn of_process() -> Self {
        Self::with_cpus(process_mask::for_default_team())
    }

    fn with_cpus(cpus: CpuSet) -> Self {
        let usable_cpus = if cpus.len() == 1 { 1 } else { sched::cpu_quota().unwrap_or(u32::MAX).min(cpus.len()) };
        Self { cpus, usable_cpus, stack_limit: process::stack_limit(), topology: Topology::of }
    }
}
