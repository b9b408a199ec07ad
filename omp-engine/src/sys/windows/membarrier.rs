//! The system's side of [`crate::sys::process_fence`].

use std::ffi::{CStr, c_char};

use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Threading::FlushProcessWriteBuffers;
use windows_sys::{s, w};

// Registering is quick here.
pub use crate::sys::portable::membarrier::in_background;

/// Before this version, Wine's `FlushProcessWriteBuffers` returns without doing anything.
const FIRST_WINE_THAT_FLUSHES: [u32; 2] = [10, 2];

pub fn register() -> bool {
    wine_version().is_none_or(wine_flushes)
}

pub fn issue() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { FlushProcessWriteBuffers() };
    true
}

/// `None` on Windows itself.
fn wine_version() -> Option<&'static CStr> {
    type Query = unsafe extern "C" fn() -> *const c_char;
    // SAFETY: every process has `ntdll`. Wine's function of this name has this type, and returns a static string.
    unsafe {
        let query = GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), s!("wine_get_version"))?;
        Some(CStr::from_ptr(std::mem::transmute::<unsafe extern "system" fn() -> isize, Query>(query)()))
    }
}

fn wine_flushes(version: &CStr) -> bool {
    let version = version.to_string_lossy();
    let numbers = version.split(|c: char| !c.is_ascii_digit()).map_while(|number| number.parse::<u32>().ok());
    numbers.ge(FIRST_WINE_THAT_FLUSHES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wine_that_is_known_to_flush_is_relied_on() {
        assert_eq!([c"8.0", c"9.22", c"10.0-rc3", c"10.1", c"", c"staging"].map(wine_flushes), [false; 6]);
        assert_eq!([c"10.2", c"10.18", c"11.0-rc1", c"11.0.1"].map(wine_flushes), [true; 4]);
    }

    /// Under an old Wine nothing else makes the call.
    #[test]
    fn the_system_has_the_call() {
        assert!(issue());
    }
}
