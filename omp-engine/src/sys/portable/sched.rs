//! `std` neither tells nor chooses where a thread runs.

use std::io;

use crate::sys::Priority;

/// Whether this system lets the runtime bind threads to CPUs.
pub const CAN_BIND: bool = false;

pub const SYSFS: Option<&str> = None;

pub fn with_mask<R>(_thread: u64, _look: impl FnOnce(&[usize]) -> R) -> Option<R> {
    None
}

pub fn inherited_priority(_thread: u64) -> Priority {
    Priority::default()
}

pub fn set_thread_mask(_words: &[usize]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// `std` already counts only the CPUs that a quota allows.
pub fn cpu_quota() -> Option<u32> {
    None
}

/// The CPU that the calling thread is running on, if the system tells.
pub fn current_cpu() -> Option<u32> {
    None
}
