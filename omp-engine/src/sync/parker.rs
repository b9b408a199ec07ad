//! Putting a thread to sleep, and waking it.
//!
//! Invariant: a thread does not sleep through the change that it waits for.
//! 1. The sleeper stores that it sleeps, fences, checks its condition, and only then waits on the futex.
//! 2. The waker makes its change, fences, and then loads the state. Of two `SeqCst` fences one comes first, so either
//!    the sleeper sees the change or the waker sees the sleeper.
//! 3. The waker resets the state before the futex call, so a sleeper that has not reached the kernel does not block.

#![forbid(unsafe_code)]

use std::time::Duration;

use crate::shim::atomic::{AtomicBool, AtomicU32, Ordering::*};
use crate::shim::{fence_after_rmw, futex};

const AWAKE: u32 = 0;
const ASLEEP: u32 = 1;

/// One thread's futex.
#[derive(Default)]
pub struct Parker {
    state: AtomicU32,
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
        sleeps
    }

    /// Wakes the thread if it sleeps. The caller has fenced since making its change.
    #[inline]
    pub fn wake(&self) {
        if self.state.load(Relaxed) != AWAKE {
            self.wake_sleeper();
        }
    }

    #[cold]
    fn wake_sleeper(&self) {
        if self.state.swap(AWAKE, AcqRel) != AWAKE {
            futex::wake_one(&self.state);
        }
    }
}
