//! Futexes, and hooks into the life of threads and processes.

use std::ffi::c_void;
use std::sync::OnceLock;

pub mod futex {
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    /// Sleeps while `word` holds `expected`. It may return early.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(|t| libc::timespec { tv_sec: t.as_secs() as _, tv_nsec: t.subsec_nanos() as _ });
        call(word, libc::FUTEX_WAIT, expected, timeout.as_ref());
    }

    /// Wakes one thread that sleeps on `word`, which may have been freed meanwhile.
    #[cold]
    pub fn wake_one(word: *const AtomicU32) {
        call(word, libc::FUTEX_WAKE, 1, None);
    }

    fn call(word: *const AtomicU32, operation: i32, value: u32, timeout: Option<&libc::timespec>) {
        let timeout = timeout.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the kernel checks `word`, and `timeout` is null or valid. `errno` is this thread's own; it is put
        // back because the program may be between a failed call and its check.
        unsafe {
            let errno = *libc::__errno_location();
            libc::syscall(libc::SYS_futex, word, operation | libc::FUTEX_PRIVATE_FLAG, value, timeout);
            *libc::__errno_location() = errno;
        }
    }
}

/// Calls `hook`, which must always be the same, when this thread ends, after its thread-local destructors.
pub fn on_thread_exit(hook: fn()) {
    unsafe extern "C" fn run(hook: *mut c_void) {
        // SAFETY: the key holds nothing but the `fn()` stored below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(hook)() }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is writable.
        (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists, and is never deleted.
        unsafe { libc::pthread_setspecific(key, hook as *const c_void) };
    }
}

pub fn on_process_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function, and the library is never unloaded.
    unsafe { libc::atexit(hook) };
}

/// Calls `in_child` in the child of each `fork`.
pub fn on_fork(in_child: extern "C" fn()) {
    // SAFETY: the hook is a plain function, and the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}
