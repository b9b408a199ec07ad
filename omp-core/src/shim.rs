//! All that the protocols in [`crate::sync`] use from outside. The loom tests replace this one file.

pub use std::sync::{Arc, atomic};

pub use crate::sys::futex;

/// `std`'s `UnsafeCell`, with loom's interface.
#[derive(Default)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// A `SeqCst` fence, for use directly after a read-modify-write. On x86 that was a full fence already.
#[inline(always)]
pub fn fence_after_rmw() {
    if cfg!(target_arch = "x86_64") {
        atomic::compiler_fence(atomic::Ordering::SeqCst);
    } else {
        atomic::fence(atomic::Ordering::SeqCst);
    }
}

/// Waits a moment for a thread that is in a critical section of a few instructions, and may have been preempted.
#[inline]
pub fn relax(attempt: u32) {
    if attempt < 64 { std::hint::spin_loop() } else { std::thread::yield_now() }
}
