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

    /// Returns false if another waker came first.
    #[cold]
    fn wake_sleeper(&self) -> bool {
        let was_asleep = self.state.swap(AWAKE, Relaxed) != AWAKE;
        if was_asleep {
            futex::wake_one(&self.state);
        }
        was_asleep
    }
}

/// Says that some thread of a team may be asleep, so that the usual case costs a waker one load.
///
/// Invariant: while it is down, each thread that has raised it is awake, or about to be woken.
/// 1. A sleeper raises it after storing its parker's state (`AcqRel`).
/// 2. A waker that leaves any asleep leaves it up. To lower it even for a moment would hide them from other wakers.
/// 3. A waker that lowers it (`AcqRel`) then sees every thread that had raised it, and wakes them all.
#[derive(Default)]
pub struct SleeperFlag(AtomicBool);

impl SleeperFlag {
    pub fn raise(&self) {
        self.0.swap(true, AcqRel);
        fence(SeqCst);
    }

    #[inline(always)]
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// `parkers` are those of all threads that may have raised it.
    pub fn lower<'a>(&self, parkers: impl Iterator<Item = &'a Parker>) {
        self.0.swap(false, AcqRel);
        parkers.for_each(Parker::wake);
    }

    /// One idle thread is enough, since a thief that leaves tasks behind wakes the next. The choosy ones must each look.
    pub fn wake_for_a_task<'a>(&self, parkers: impl Iterator<Item = &'a Parker> + Clone) {
        let (mut has_woken_one, mut leaves_any) = (false, false);
        for parker in parkers.clone() {
            if parker.sleeps_with(Appetite::Descendants) {
                parker.wake();
            } else if parker.sleeps_with(Appetite::Any) {
                leaves_any = has_woken_one;
                has_woken_one = has_woken_one || parker.wake_sleeper();
            }
        }
        if !leaves_any {
            self.lower(parkers.filter(|parker| !parker.sleeps_with(Appetite::None)));
        }
    }
}
