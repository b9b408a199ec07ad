//! The operating system's services, from `std` alone.

pub mod futex;
pub mod membarrier;
pub mod memory;
pub mod pages;
pub mod process;
pub mod sched;
pub mod thread;

pub mod foreign_runtimes {
    /// Only on Linux does libgomp bind threads.
    pub fn place_lists() -> Vec<Vec<Vec<u32>>> {
        Vec::new()
    }
}
