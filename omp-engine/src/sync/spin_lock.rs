//! A lock for critical sections of a few instructions: one RMW to take, a plain store to release.
//!
//! Taking it is Acquire and releasing it is Release. A waiter spins, yields and then sleeps for short times, so nobody has to be woken.

use crate::shim::atomic::{AtomicBool, Ordering::*};
use crate::shim::{UnsafeCell, relax};

/// Waits for another thread to finish a step of a few instructions.
#[inline]
pub fn relax_while(mut is_busy: impl FnMut() -> bool) {
    let mut attempt = 0u32;
    while is_busy() {
        relax(attempt);
        attempt = attempt.saturating_add(1);
    }
}

#[derive(Default)]
pub struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` gives the value to one thread at a time.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub fn new(value: T) -> Self {
        Self { locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    /// Runs `access`, which must not panic, under the lock.
    #[inline]
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        if self.locked.swap(true, Acquire) {
            self.contend();
        }
        // SAFETY: this thread holds the lock.
        let result = self.value.with_mut(|value| access(unsafe { &mut *value }));
        self.locked.store(false, Release);
        result
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        // SAFETY: no other thread can reach it.
        self.value.with_mut(|value| unsafe { &mut *value })
    }

    /// Frees the lock, whatever state its holder has left the value in.
    ///
    /// # Safety
    /// No other thread exists, as in the child of a `fork`; and the value is overwritten, or valid in any state.
    pub unsafe fn break_open(&self) {
        self.locked.store(false, Relaxed);
    }

    #[cold]
    fn contend(&self) {
        relax_while(|| {
            self.locked.load(Relaxed) || self.locked.compare_exchange(false, true, Acquire, Relaxed).is_err()
        });
    }
}
