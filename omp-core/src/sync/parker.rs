//! Putting a thread to sleep, and waking it.
//!
//! Invariant: a thread does not sleep through the change that it waits for.
//! 1. The sleeper stores why it sleeps, fences, checks its condition, and only then waits on the futex.
//! 2. The waker makes its change, fences, and then loads the state. Of two `SeqCst` fences one comes first, so either
//!    the sleeper sees the change or the waker sees the sleeper.
//! 3. The waker resets the state before the futex call, so a sleeper that has not reached the kernel does not block.

use std::time::Duration;

use crate::shim::atomic::{AtomicBool, AtomicU32, Ordering::*, fence};
use crate::shim::futex;

const AWAKE: u32 = 0;

/// Which tasks a waiting thread may run meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Appetite {
    /// None: it is not at a task scheduling point.
    None = 1,
    /// Only descendants of its current task, as the rule for tied tasks demands.
    Descendants = 2,
    /// Any: it is in a barrier.
    Any = 3,
}

/// One thread's futex.
#[derive(Default)]
pub struct Parker {
    state: AtomicU32,
}

impl Parker {
    /// Sleeps unless `ready`. It may return early.
    pub fn sleep_unless(&self, appetite: Appetite, timeout: Option<Duration>, ready: impl FnOnce() -> bool) {
        self.state.store(appetite as u32, Release);
        fence(SeqCst);
        if !ready() {
            futex::wait(&self.state, appetite as u32, timeout);
        }
        self.state.store(AWAKE, Relaxed);
    }

    /// Whether the thread is asleep, or about to be, with this appetite.
    #[inline]
    pub fn sleeps_with(&self, appetite: Appetite) -> bool {
        self.state.load(Acquire) == appetite as u32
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
        if self.state.swap(AWAKE, Relaxed) != AWAKE {
            futex::wake_one(&self.state);
        }
    }
}

/// Says that some thread of a team may be asleep, so that the usual case costs a waker one load.
///
/// A sleeper raises it after storing its parker's state. A waker lowers it before it looks at the parkers (both
/// `AcqRel`), so it sees every thread that had raised it, and raises it again if it leaves any asleep.
#[derive(Default)]
pub struct SleeperFlag(AtomicBool);

impl SleeperFlag {
    pub fn raise(&self) {
        self.0.swap(true, AcqRel);
        fence(SeqCst);
    }

    /// If the flag is up, calls `wake`, which says whether sleepers remain.
    #[inline]
    pub fn if_raised(&self, wake: impl FnOnce() -> bool) {
        if self.0.load(Relaxed) {
            std::hint::cold_path();
            if self.0.swap(false, AcqRel) && wake() {
                self.raise();
            }
        }
    }
}
