//! Hooks into the life of the process.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

pub use super::image::stay_loaded;

/// Calls an `extern "C" fn()` when the program or library is loaded.
macro_rules! at_load {
    ($hook:path) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_LOAD: extern "C" fn() = $hook;
    };
}
pub(crate) use at_load;

pub fn on_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function, and the library is never unloaded.
    unsafe { libc::atexit(hook) };
}

/// Of all such hooks, the first to be registered run closest to the `fork` itself.
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the hooks are plain functions, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Writes to standard error without taking `std`'s lock, which a `fork` can leave held for ever.
pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the file is only borrowed, and writing to a closed descriptor just fails.
    ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }).write_all(bytes)
}
