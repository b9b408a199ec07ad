//! The four bytes behind an OpenMP lock or critical section.
//!
//! The word is zero, or the holder's id shifted left with `SLEEPERS` in the low bit.
//! 1. A thread takes the lock with a compare-exchange from zero (Acquire).
//! 2. A waiter sets `SLEEPERS` before it waits on the futex. Once it has slept it takes the lock with the bit set,
//!    since others may still be asleep.
//! 3. The holder loads the word, stores zero (Release), and wakes one thread if it saw the bit.
//!
//! Step 3 has no RMW, which halves the cost of an uncontended lock, but it can erase a bit set between its load and
//! its store. So every sleep has a timeout, after which the waiter sets the bit again.

use std::time::Duration;

use crate::shim::atomic::{AtomicU32, Ordering::*};
use crate::shim::futex;

const SLEEPERS: u32 = 1;

/// All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(transparent)]
pub struct WordLock(pub AtomicU32);

impl WordLock {
    /// Takes the lock if it is free. `holder` is above zero and below 2^31.
    #[inline]
    pub fn try_lock(&self, holder: u32, has_slept: bool) -> bool {
        self.0.compare_exchange(0, holder << 1 | u32::from(has_slept), Acquire, Relaxed).is_ok()
    }

    /// The holder's id, or zero.
    #[inline]
    pub fn holder(&self) -> u32 {
        self.0.load(Relaxed) >> 1
    }

    /// Sleeps if the lock is held. It may return early.
    pub fn sleep(&self, timeout: Duration) {
        let word = self.0.load(Relaxed);
        if word != 0 && self.0.compare_exchange(word, word | SLEEPERS, Relaxed, Relaxed).is_ok() {
            futex::wait(&self.0, word | SLEEPERS, Some(timeout));
        }
    }

    /// Frees the lock if `holder`, who no longer exists, still has it. Sleepers notice at their timeout.
    pub fn take_from(&self, holder: u32) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |word| (word >> 1 == holder).then_some(0)).is_ok()
    }

    #[inline]
    pub fn unlock(&self) {
        let word = self.0.load(Relaxed);
        self.0.store(0, Release);
        if word & SLEEPERS != 0 {
            futex::wake_one(&self.0);
        }
    }
}
