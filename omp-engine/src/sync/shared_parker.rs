//! A futex that many threads sleep on, so that one system call wakes them all.
//!
//! Invariant: as for a [`super::parker::Parker`]. The word counts wake-ups, and is odd while a thread may sleep on it.
//! 1. A sleeper makes it odd, fences, checks its condition, and waits while the word stays as it left it.
//! 2. The waker makes its change, fences, and loads the word. If that is odd, it adds one before the futex call.

#![forbid(unsafe_code)]

use crate::shim::atomic::{AtomicU32, Ordering::*};
use crate::shim::{fence_after_rmw, futex};

#[derive(Default)]
pub struct SharedParker(AtomicU32);

impl SharedParker {
    /// Sleeps unless `ready`. It may return early.
    #[inline(always)]
    pub fn sleep_unless(&self, ready: impl FnOnce() -> bool) {
        let word = self.0.fetch_or(1, AcqRel) | 1;
        fence_after_rmw();
        if !ready() {
            futex::wait(&self.0, word, None);
        }
    }

    /// The caller has fenced since making its change.
    #[inline]
    pub fn wake_all(&self) {
        let word = self.0.load(Relaxed);
        // If another thread gets there first, it makes the call.
        if word & 1 == 1 && self.0.compare_exchange(word, word.wrapping_add(1), AcqRel, Relaxed).is_ok() {
            futex::wake_all(&self.0);
        }
    }
}
