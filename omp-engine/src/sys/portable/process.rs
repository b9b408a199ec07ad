//! The process: hooks into its life, its limits and its environment.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

/// What separates the items of a list of paths.
pub const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// `std` has no code that runs before `main`.
macro_rules! at_load {
    ($hook:path) => {
        const _: extern "C" fn() = $hook;
    };
}
pub(crate) use at_load;

pub fn id() -> u32 {
    std::process::id()
}

pub fn on_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}

/// `std` knows nothing of `fork`, so a child that does not `exec` cannot use the runtime.
pub fn on_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}

/// `std` knows nothing of shared libraries.
pub fn stay_loaded() {}

/// `std` cannot tell which shared library holds the engine.
pub fn own_file() -> Option<PathBuf> {
    None
}

pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    io::stderr().write_all(bytes)
}

/// The usual limit on Linux and macOS.
pub fn stack_limit() -> Option<usize> {
    Some(8 << 20)
}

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
