//! All that [`crate::sync`] and [`crate::policy`] use from outside. The loom tests replace this one file.

#![forbid(unsafe_code)]

pub use std::hint::spin_loop;
pub use std::sync::atomic;
use std::time::Duration;

pub use crate::sys::sched::current_cpu;
pub use crate::sys::{clock, futex, process_fence};

/// `std`'s `UnsafeCell`, with loom's interface.
#[derive(Default)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline(always)]
    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// A `SeqCst` fence, for use directly after a read-modify-write. On x86 that was a full fence already.
#[inline(always)]
pub fn fence_after_rmw() {
    if crate::sys::RMW_IS_FENCE {
        atomic::compiler_fence(atomic::Ordering::SeqCst);
    } else {
        atomic::fence(atomic::Ordering::SeqCst);
    }
}

/// The owner's half of a fence whose other half is [`process_fence`]. It costs no instruction.
#[inline(always)]
pub fn light_fence() {
    atomic::compiler_fence(atomic::Ordering::SeqCst);
}

/// Waits a moment for a thread that is in a step of a few instructions, and may have been preempted. In the end it
/// sleeps, since a yield does not let a thread of lower priority run.
#[inline]
pub fn relax(attempt: u32) {
    match attempt {
        ..64 => spin_loop(),
        64..80 => std::thread::yield_now(),
        _ => std::thread::sleep(Duration::from_micros(10 << (attempt - 80).min(7))),
    }
}
