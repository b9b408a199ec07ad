//! Starting threads, and noticing their end.

use std::io;

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::Threading::{GetCurrentThreadId, GetCurrentThreadStackLimits};

use crate::sys::Body;
use crate::sys::portable::thread as portable;
pub use crate::sys::portable::thread::*;

/// Runs `body` on a new thread with `stack_size` bytes of stack.
pub fn spawn(stack_size: usize, body: &'static impl Body) -> io::Result<Handle> {
    stay_loaded();
    portable::spawn(stack_size, body)
}

/// Keeps `FreeLibrary` from unmapping the library that holds the engine. The workers would outlive it.
fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is any address in the module, and the last argument is writable.
    unsafe { GetModuleHandleExW(flags, (stay_loaded as *const ()).cast(), &mut std::ptr::null_mut()) };
}

/// Calls `hook`, which must always be the same, when this thread ends, unless the process ends with it. By then Windows
/// has killed the other threads, whatever locks they held.
pub fn on_exit(hook: fn()) {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> bool;
    }
    static HOOK: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();
    HOOK.get_or_init(|| hook);
    portable::on_exit(|| HOOK.get().filter(|_| !RtlDllShutdownInProgress()).map_or((), |hook| hook()));
}

/// The system's number for the calling thread.
pub fn native_id() -> Option<u64> {
    // SAFETY: the call has no preconditions.
    Some(unsafe { GetCurrentThreadId() }.into())
}

/// The addresses of the calling thread's stack.
pub fn stack_bounds() -> Option<std::ops::Range<usize>> {
    let mut bounds = 0..0;
    // SAFETY: both are writable.
    unsafe { GetCurrentThreadStackLimits(&mut bounds.start, &mut bounds.end) };
    Some(bounds)
}
