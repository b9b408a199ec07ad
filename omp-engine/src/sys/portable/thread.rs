//! Starting threads, and noticing their end.

use std::cell::Cell;
use std::io;

pub struct Handle(std::thread::JoinHandle<()>);

impl Handle {
    pub fn join(self) {
        let _ = self.0.join();
    }

    pub fn detach(self) {}
}

/// There is only one kind.
pub fn use_plain_threads() {}

/// `std` adds what the system needs, and does not say how much.
pub fn stack_overhead() -> usize {
    0
}

/// Runs `body` on a new thread with `stack_size` bytes of stack.
pub fn spawn(stack_size: usize, body: &'static impl crate::sys::Body) -> io::Result<Handle> {
    let name = format!("{}{}", crate::sys::WORKER_NAME, body.number());
    std::thread::Builder::new().name(name).stack_size(stack_size).spawn(move || body.run()).map(Handle)
}

/// Calls `hook` when this thread ends, unless its thread-local destructors are already running.
pub fn on_exit(hook: fn()) {
    struct Guard(Cell<fn()>);
    impl Drop for Guard {
        fn drop(&mut self) {
            self.0.get()();
        }
    }
    thread_local!(static GUARD: Guard = const { Guard(Cell::new(|| ())) });
    let _ = GUARD.try_with(|guard| guard.0.set(hook));
}

/// In `std` the main thread ends only with the process, so no thread that ends is that one.
pub fn is_main() -> bool {
    false
}

/// The system's number for the calling thread, if it tells.
pub fn native_id() -> Option<u64> {
    None
}

/// The calling thread's `pthread_t`, by which debuggers know it; zero where there is none.
pub fn posix_id() -> usize {
    cfg_select! {
        // SAFETY: the call has no preconditions.
        unix => unsafe { libc::pthread_self() as usize },
        _ => 0,
    }
}

/// Whether the system has threads at all.
pub const ARE_SUPPORTED: bool = true;

/// The addresses of the calling thread's stack, if the system tells.
pub fn stack_bounds() -> Option<std::ops::Range<usize>> {
    cfg_select! {
        // SAFETY: the calls have no preconditions for a thread that is alive.
        target_vendor = "apple" => unsafe {
            let end = libc::pthread_get_stackaddr_np(libc::pthread_self()).addr();
            Some(end - libc::pthread_get_stacksize_np(libc::pthread_self())..end)
        },
        _ => None,
    }
}
