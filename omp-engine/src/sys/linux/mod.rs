//! The operating system's services, from Linux and its C library.

mod cgroup;
pub mod foreign_runtimes;
pub mod futex;
mod image;
pub mod membarrier;
pub mod memory;
mod overflow;
pub mod pages;
pub mod process;
pub mod sched;
pub mod thread;
