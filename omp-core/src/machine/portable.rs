//! The answers that `std` alone can give: a count of CPUs, and no binding.

use std::ffi::OsString;
use std::io;

use super::CpuSet;
use super::scheduling::Priority;

/// Whether this system lets the runtime bind threads to CPUs.
pub const CAN_BIND: bool = false;

pub(super) const SYSFS: Option<&str> = None;

/// Only on Linux does libgomp bind threads.
pub fn undo_foreign_binding() {}

pub(super) fn with_mask<R>(_thread: u64, _look: impl FnOnce(&[usize]) -> R) -> Option<R> {
    None
}

pub(super) fn inherited_priority(_thread: u64) -> Priority {
    Priority::default()
}

pub(super) fn set_thread_mask(_: &CpuSet) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// `std` already counts only the CPUs that a quota allows.
pub(super) fn cpu_quota() -> Option<u32> {
    None
}

/// The usual limit on Linux and macOS.
pub(super) fn stack_limit() -> Option<usize> {
    Some(8 << 20)
}

/// The CPU that the calling thread is running on, if the system tells.
pub fn current_cpu() -> Option<u32> {
    None
}

/// The system's number for the calling thread, if it tells.
pub fn native_thread_id() -> Option<u64> {
    None
}

/// The machine's name, if the system tells.
pub fn host_name() -> Option<String> {
    None
}

/// Whether the program is known to have more rights than whoever set its environment.
pub fn is_privileged() -> bool {
    false
}

/// The environment variables whose names are `wanted`.
pub fn variables(wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    let variable = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok().filter(|name| wanted(name))?, value.to_string_lossy().into()))
    };
    std::env::vars_os().filter_map(variable).collect()
}
