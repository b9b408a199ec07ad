//! `ompd_dll_locations`: where a debugger should look for the OMPD library.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};

use crate::sys::{export, process};

const LIBRARY: &str = "libompd.so";

/// Null, or a list of C strings that ends in a null.
static LOCATIONS: AtomicPtr<*mut c_char> = AtomicPtr::new(null_mut());

export!(ompd_dll_locations = LOCATIONS);

/// Lists the library beside the file that holds the runtime, and then its bare name. Following links costs system
/// calls, so that is done only if `resolve`.
pub(super) fn publish(resolve: bool) {
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    if IS_CLAIMED.swap(true, Relaxed) {
        return;
    }
    let loaded = process::own_file();
    let resolved = resolve.then(|| loaded.as_ref().map_or_else(std::env::current_exe, std::fs::canonicalize).ok());
    let mut list = Vec::new();
    for file in [resolved.flatten(), loaded, Some(LIBRARY.into())] {
        if let Some(file) = file
            && let Ok(path) = CString::new(file.with_file_name(LIBRARY).into_os_string().into_encoded_bytes())
        {
            list.push(path.into_raw());
        }
    }
    list.push(null_mut());
    LOCATIONS.store(list.leak().as_mut_ptr(), Release);
    // Only a debugger reads it, so the compiler must not take it for unused.
    std::hint::black_box(&LOCATIONS);
    crate::thread::debugger::dll_locations_valid();
}
