//! Sleeping on a word of memory.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps while `word` holds `expected`. It may return early.
#[inline]
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|t| libc::timespec { tv_sec: t.as_secs() as _, tv_nsec: t.subsec_nanos() as _ });
    call(word, libc::FUTEX_WAIT, expected, timeout.as_ref());
}

/// Wakes one thread that sleeps on `word`, which may have been freed meanwhile.
#[cold]
pub fn wake_one(word: *const AtomicU32) {
    call(word, libc::FUTEX_WAKE, 1, None);
}

#[cold]
pub fn wake_all(word: &AtomicU32) {
    call(word, libc::FUTEX_WAKE, i32::MAX as u32, None);
}

#[inline]
fn call(word: *const AtomicU32, operation: i32, value: u32, timeout: Option<&libc::timespec>) {
    let timeout = timeout.map_or(std::ptr::null(), std::ptr::from_ref);
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    cfg_select! {
        // The C library's wrapper and its `errno` would be a fifth of a barrier that sleeps.
        all(target_arch = "x86_64", target_pointer_width = "64", not(miri)) => {
            // SAFETY: the kernel checks `word`, and `timeout` is null or valid. It changes only these three registers.
            unsafe {
                std::arch::asm!(
                    "syscall",
                    inlateout("rax") libc::SYS_futex => _,
                    in("rdi") word,
                    in("rsi") operation,
                    in("rdx") value,
                    in("r10") timeout,
                    lateout("rcx") _,
                    lateout("r11") _,
                    options(nostack),
                );
            }
        }
        _ => {
            // SAFETY: the kernel checks `word`, and `timeout` is null or valid. `errno` is this thread's own; it is put
            // back because the program may be between a failed call and its check.
            unsafe {
                let errno = *libc::__errno_location();
                libc::syscall(libc::SYS_futex, word, operation, value, timeout);
                *libc::__errno_location() = errno;
            }
        }
    }
}
