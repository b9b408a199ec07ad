//! Global data that a `fork` at any moment leaves usable in the child.
//!
//! [`Published`] is for values that are read often and replaced whole, and [`ForkSafe`] for those that change in place.

mod published;

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

pub use published::Published;

use crate::sync::spin_lock::relax_while;
use crate::sync::word_lock::WordLock;

/// Guards every [`ForkSafe`], and is held across a `fork`.
static LOCK: WordLock = WordLock(AtomicU32::new(0));

/// The answer of [`is_child`]. It is written in a new child, while that has one thread.
static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// Rarely used global data, behind a lock that a `fork` waits for.
#[derive(Default)]
pub(crate) struct ForkSafe<T>(UnsafeCell<T>);

// SAFETY: `with` gives the value to one thread at a time.
unsafe impl<T: Send> Sync for ForkSafe<T> {}

impl<T> ForkSafe<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// `access` must not panic, call the program, or use another `ForkSafe`.
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        lock();
        // SAFETY: this thread holds the lock.
        let result = access(unsafe { &mut *self.0.get() });
        unlock();
        result
    }

    /// [`Self::with`] for this value and another, in one step.
    pub fn with_other<U, R>(&self, other: &ForkSafe<U>, access: impl FnOnce(&mut T, &mut U) -> R) -> R {
        assert!(!std::ptr::addr_eq(self, other));
        // SAFETY: this thread holds the lock, which guards both.
        self.with(|own| access(own, unsafe { &mut *other.0.get() }))
    }
}

/// Keeps all threads out of every [`ForkSafe`]. It runs before a `fork`.
pub(crate) extern "C" fn lock() {
    relax_while(|| LOCK.holder() != 0 || !LOCK.try_lock(1));
}

/// Ends [`lock`]. It runs in the parent after a `fork`.
pub(crate) extern "C" fn unlock() {
    LOCK.unlock();
}

/// Ends [`lock`] in the child of a `fork`.
pub(crate) fn start_child() {
    IS_CHILD.store(true, Relaxed);
    unlock();
}

/// Whether the runtime was loaded in an ancestor of this process.
pub(crate) fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}
