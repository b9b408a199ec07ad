//! The operating system's services, from Linux and its C library.

pub mod futex;
pub mod process;
pub mod thread;
