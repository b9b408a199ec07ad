//! The services of a WebAssembly host. It gives no threads, and without WASI no environment and no exit.

pub use super::portable::{foreign_runtimes, membarrier, memory, pages, sched};

pub mod futex {
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    pub use crate::sys::portable::futex::*;

    /// A sleep with a timeout returns early, since the host may have no way to pass time. Any other is a deadlock, at
    /// which `std` panics, unless the program has threads of its own.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        if timeout.is_none() {
            crate::sys::portable::futex::wait(word, expected, None);
        }
    }
}

pub mod process {
    pub use crate::sys::portable::process::*;

    /// The host has no process numbers.
    pub fn id() -> u32 {
        0
    }

    /// The module just stops being called.
    #[cfg(target_os = "unknown")]
    pub fn on_exit(_hook: extern "C" fn()) {}

    #[cfg(target_os = "unknown")]
    pub fn variables(_wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        Vec::new()
    }
}

pub mod thread {
    pub use crate::sys::portable::thread::*;

    /// Whether the system has threads at all.
    pub const ARE_SUPPORTED: bool = false;
}
