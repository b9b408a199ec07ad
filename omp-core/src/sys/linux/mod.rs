//! The operating system's services, from Linux and its C library.

pub mod futex;
mod image;
pub mod membarrier;
pub mod memory;
mod overflow;
pub mod process;
pub mod thread;
