//! The `ptrace` requests that stop a thread and read its registers.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ptr::{null_mut, without_provenance_mut};

/// # Safety
/// `data` is what `request` expects.
unsafe fn ptrace(request: impl Into<i64>, tid: i32, address: usize, data: *mut c_void) -> io::Result<()> {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::ptrace(request.into() as _, tid, address, data) };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Starts to trace the thread, and asks it to stop. It sends no signal.
pub fn interrupt(tid: i32) -> io::Result<()> {
    // SAFETY: the first request takes a set of options, and the second nothing.
    unsafe {
        ptrace(libc::PTRACE_SEIZE, tid, 0, null_mut())?;
        ptrace(libc::PTRACE_INTERRUPT, tid, 0, null_mut())
    }
}

/// Lets a stopped thread go on, and handle `signal` unless that is zero.
pub fn detach(tid: i32, signal: i32) -> io::Result<()> {
    // SAFETY: the request takes a number.
    unsafe { ptrace(libc::PTRACE_DETACH, tid, 0, without_provenance_mut(signal as usize)) }
}

/// The general registers of a stopped thread.
pub fn registers(tid: i32) -> io::Result<libc::user_regs_struct> {
    let mut registers = MaybeUninit::<libc::user_regs_struct>::zeroed();
    let mut place = libc::iovec { iov_base: registers.as_mut_ptr().cast(), iov_len: size_of_val(&registers) };
    // SAFETY: the request fills the place that it is given, and any bytes are valid registers.
    unsafe {
        ptrace(libc::PTRACE_GETREGSET, tid, libc::NT_PRSTATUS as usize, (&raw mut place).cast())?;
        Ok(registers.assume_init())
    }
}
