//! Putting a thread to sleep, and waking it.
//!
//! Invariant: a thread does not sleep through the change that it waits for.
//! 1. The sleeper stores that it sleeps, fences, checks its condition, and only then waits on the futex.
//! 2. The waker makes its change, fences, and then loads the state. Of two `SeqCst` fences one comes first, so either
//!    the sleeper sees the change or the waker sees the sleeper.
//! 3. The waker resets the state before the futex call, so a sleeper that has not reached the kernel does not block.
//!
//! A waker may first give a *deputy* on the sleeper's own CPU a moment to do step 3. It does that step itself if the thread
//! then still sleeps, so the invariant asks nothing of a deputy.

#![forbid(unsafe_code)]

use std::time::Duration;

use crate::shim::atomic::{AtomicBool, AtomicU32, Ordering::*};
use crate::shim::clock::{self, Ticks, micros};
use crate::shim::{current_cpu, fence_after_rmw, futex, spin_loop};

const AWAKE: u32 = 0;
const ASLEEP: u32 = 1;

const NO_DEPUTY: u32 = 0;
const DEPUTY_ASKED: u32 = u32::MAX;
/// Time for a deputy to finish a small piece of work, or a wake-up of another thread.
const DEPUTYS_MOMENT: Ticks = micros(4);

/// One thread's futex.
#[derive(Default)]
pub struct Parker {
    state: AtomicU32,
    /// One more than its deputy's CPU, or one of the two constants. It is a hint, which loom need not explore.
    deputy: std::sync::atomic::AtomicU32,
    /// Set by a thread that has taken a lock on this one's behalf.
    pub(super) has_been_served: AtomicBool,
}

impl Parker {
    /// Sleeps unless `ready`, and returns whether it has. It may return early.
    #[inline]
    pub fn sleep_unless(&self, timeout: Option<Duration>, ready: impl FnOnce() -> bool) -> bool {
        self.state.swap(ASLEEP, AcqRel);
        fence_after_rmw();
        let sleeps = !ready();
        if sleeps {
            futex::wait(&self.state, ASLEEP, timeout);
        }
        self.state.store(AWAKE, Relaxed);
        self.deputy.store(NO_DEPUTY, Relaxed);
        sleeps
    }

    /// Wakes the thread if it sleeps. The caller has fenced since making its change.
    #[inline]
    pub fn wake(&self) {
        if self.is_asleep() {
            self.wake_sleeper();
        }
    }

    #[inline]
    pub fn is_asleep(&self) -> bool {
        self.state.load(Relaxed) != AWAKE
    }

    #[cold]
    fn wake_sleeper(&self) {
        if self.deputy.load(Relaxed) == NO_DEPUTY || !self.is_woken_by_deputy() {
            self.wake_directly();
        }
    }

    #[inline(never)]
    fn is_woken_by_deputy(&self) -> bool {
        // On this very CPU a deputy cannot be spinning.
        if current_cpu().is_none_or(|cpu| self.deputy.swap(DEPUTY_ASKED, Relaxed) == cpu + 1) {
            return false;
        }
        let start = clock::now();
        while self.is_asleep() && clock::between(start, clock::now()) < DEPUTYS_MOMENT {
            spin_loop();
        }
        !self.is_asleep()
    }

    /// Like [`Self::wake`], with no deputy.
    #[inline]
    pub fn wake_directly(&self) {
        if self.state.swap(AWAKE, AcqRel) != AWAKE {
            futex::wake_one(&self.state);
        }
    }

    /// The thread is about to sleep, and leaves `cpu` to one that will call [`Self::wake_if_asked`] whenever it waits. A
    /// wake-up from the same CPU interrupts no other.
    pub fn expect_deputy(&self, cpu: u32) {
        self.deputy.store(cpu + 1, Relaxed);
    }

    pub fn wake_if_asked(&self) {
        if self.deputy.load(Relaxed) == DEPUTY_ASKED && self.is_asleep() {
            self.wake_directly();
        }
    }
}
