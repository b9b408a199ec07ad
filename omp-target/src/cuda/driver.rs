//! NVIDIA's driver, which is loaded when it is first needed.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

pub use cudarc::driver::sys::*;

use crate::backend::Cause;

pub type Result<T = ()> = std::result::Result<T, Cause>;

/// Calls a function of the driver's. The arguments are to be as its documentation asks.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: each use passes live handles of the current context, and memory that the queue's caller vouches for.
        let status = unsafe { $crate::cuda::driver::$function($($argument),*) };
        $crate::cuda::driver::check(status, stringify!($function))
    }};
}

/// The same for a function that leaves its result in its first parameter.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::result_of(|result| call!($function(result, $($argument),*)))
    };
}

pub(super) use {call, get};

#[inline]
pub fn check(status: CUresult, function: &str) -> Result {
    if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(describe(status, function)) }
}

pub fn result_of<T>(call: impl FnOnce(*mut T) -> Result) -> Result<T> {
    let mut result = MaybeUninit::uninit();
    // SAFETY: a call that succeeds has written its result.
    call(result.as_mut_ptr()).map(|()| unsafe { result.assume_init() })
}

#[cold]
fn describe(status: CUresult, function: &str) -> Cause {
    let mut text = c"an unknown error".as_ptr();
    // SAFETY: the text stays as it is or becomes null, or a constant C string.
    let text = unsafe {
        let _ = cuGetErrorString(status, &mut text);
        text.as_ref().map_or(c"an unknown error", |text| CStr::from_ptr(text)).to_string_lossy()
    };
    let hint = match status {
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS => {
            ". A region may have used a pointer that is not mapped; OMPX_CHECK_MAPS=true looks for one"
        }
        CUresult::CUDA_ERROR_LAUNCH_FAILED | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION => {
            ". A region may have called `abort` or `stop`"
        }
        CUresult::CUDA_ERROR_NOT_INITIALIZED => ". A forked child cannot use its parent's GPU",
        _ => "",
    };
    format!("{text} (from {function}){hint}")
}

/// It is zero on a machine that has no driver.
pub fn count_gpus() -> c_int {
    // SAFETY: loading the driver runs nothing but its own constructors.
    if unsafe { is_culib_present() } {
        call!(cuInit(0)).and_then(|()| get!(cuDeviceGetCount())).unwrap_or(0)
    } else {
        0
    }
}

/// One of the driver's objects, which any thread may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle<T>(pub T);

// SAFETY: the driver does its own locking.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}
