//! The operating system's services, from `std` alone.

pub mod futex {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::time::Duration;

    use parking_lot::{Condvar, Mutex};

    static BUCKETS: [(Mutex<()>, Condvar); 61] = [const { (Mutex::new(()), Condvar::new()) }; 61];

    fn bucket(word: *const AtomicU32) -> &'static (Mutex<()>, Condvar) {
        &BUCKETS[word.addr() % BUCKETS.len()]
    }

    /// Sleeps while `word` holds `expected`. It may return early.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let (lock, sleepers) = bucket(word);
        let mut guard = lock.lock();
        if word.load(Relaxed) == expected {
            match timeout {
                Some(timeout) => drop(sleepers.wait_for(&mut guard, timeout)),
                None => sleepers.wait(&mut guard),
            }
        }
    }

    /// Wakes at least one thread that sleeps on `word`, which may have been freed meanwhile.
    pub fn wake_one(word: *const AtomicU32) {
        let (lock, sleepers) = bucket(word);
        drop(lock.lock());
        sleepers.notify_all();
    }

    pub fn wake_all(word: &AtomicU32) {
        wake_one(word);
    }
}

pub mod thread {
    use std::cell::Cell;
    use std::io;

    pub struct Handle(std::thread::JoinHandle<()>);

    impl Handle {
        pub fn join(self) {
            let _ = self.0.join();
        }

        pub fn detach(self) {}
    }

    /// `std` adds what the system needs, and does not say how much.
    pub fn stack_overhead() -> usize {
        0
    }

    /// Runs `body` on a new thread with `stack_size` bytes of stack.
    pub fn spawn(stack_size: usize, body: &'static impl crate::sys::Body) -> io::Result<Handle> {
        std::thread::Builder::new().stack_size(stack_size).spawn(move || body.run()).map(Handle)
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
}

pub mod memory {
    /// `std` knows of no limit.
    pub fn room() -> Option<usize> {
        None
    }

    /// Nor can it lock memory.
    pub fn is_locked() -> bool {
        false
    }
}

pub mod process {
    use std::io::{self, Write};

    /// `std` has no code that runs before `main`.
    macro_rules! at_load {
        ($hook:path) => {
            const _: extern "C" fn() = $hook;
        };
    }
    pub(crate) use at_load;

    pub fn on_exit(hook: extern "C" fn()) {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
        }
        atexit(hook);
    }

    /// `std` knows nothing of `fork`, so a child that does not `exec` cannot use the runtime.
    pub fn on_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}

    /// `std` knows nothing of shared libraries.
    pub fn stay_loaded() {}

    pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
        io::stderr().write_all(bytes)
    }
}

/// `std` has no fence for a whole process, so all work stays shared.
pub mod membarrier {
    pub fn register() -> bool {
        false
    }

    pub fn issue() -> bool {
        false
    }

    pub fn in_background(work: fn()) {
        work();
    }
}
