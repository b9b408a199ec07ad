//! The kernel's side of [`crate::sys::process_fence`].

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

super::process::at_load!(register_while_alone);

extern "C" fn register_while_alone() {
    // SAFETY: the name is a C string, and glibc's symbol of that name is one byte.
    let is_alone = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr()).cast::<u8>().as_ref() };
    if is_alone.is_some_and(|&flag| flag != 0) {
        crate::sys::process_fence::register();
    }
}

fn call(command: c_int) -> bool {
    // SAFETY: the call takes no pointer. `errno` is put back, since the program may be about to check it.
    unsafe {
        let errno = *libc::__errno_location();
        let result = libc::syscall(libc::SYS_membarrier, command, 0, 0);
        *libc::__errno_location() = errno;
        result == 0
    }
}

pub fn register() -> bool {
    call(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
}

pub fn issue() -> bool {
    call(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
}

/// Runs `work` on a thread that takes none of the program's signals, if one can be had.
pub fn in_background(work: fn()) {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the argument is the function that was cast below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(work)() };
        std::ptr::null_mut()
    }
    let (mut all, mut outer, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each value is written by one call before the next reads it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), outer.as_mut_ptr());
        if libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), run, work as *mut c_void) == 0 {
            libc::pthread_detach(thread.assume_init());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, outer.as_ptr(), std::ptr::null_mut());
    }
}
