//! The `error` directive, from both compilers.

use std::ffi::c_char;

use omp_engine::raw::error;
use omp_engine::site::Site;
use omp_ompt::Severity;

use crate::abi::thread;
use crate::kmp::{Loc, severity};
use crate::routine::{c_text, fortran_text};

/// # Safety
/// The message is null, has `len` bytes, or is a C string if that is `usize::MAX`.
unsafe fn from_gcc(severity: Severity, message: *const u8, len: usize, site: Site) {
    let is_from_c = len == usize::MAX || message.is_null();
    // SAFETY: the caller's promise.
    let message = unsafe { if is_from_c { c_text(message.cast()) } else { fortran_text(message, len) } };
    error::directive(thread(), severity, &message, None, site);
}

entry! {
    fn __kmpc_error(site; loc: Loc, level: i32, message: *const c_char) {
        // SAFETY: the compiler passes null or a C string.
        error::directive(thread(), severity(level), &unsafe { c_text(message) }, loc.position().as_deref(), site);
    }

    fn GOMP_warning(site; message: *const u8, len: usize) {
        // SAFETY: these are the compiler's arguments.
        unsafe { from_gcc(Severity::Warning, message, len, site) }
    }

    fn GOMP_error(site; message: *const u8, len: usize) {
        // SAFETY: these are the compiler's arguments.
        unsafe { from_gcc(Severity::Fatal, message, len, site) }
    }
}
