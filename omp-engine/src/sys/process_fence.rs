//! A fence that one thread issues for all, so that the others need only keep the compiler from reordering.
//!
//! It interrupts every running thread of the process, so one call serves all who were waiting when it began:
//! 1. A thread makes its stores, fences, and reads how many calls have begun. That is its epoch.
//! 2. A caller counts itself as begun (`SeqCst`), issues the fence, and publishes its number (Release).
//! 3. A thread that sees a number above its epoch (Acquire) knows that every other has fenced since step 1.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::*, fence};
use std::time::Duration;

const UNREGISTERED: u8 = 0;
const UNAVAILABLE: u8 = 1;
const AVAILABLE: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(UNREGISTERED);
static BEGUN: AtomicU64 = AtomicU64::new(0);
static COMPLETED: AtomicU64 = AtomicU64::new(0);

/// Whether a thread may start to rely on the fence. Until then it must keep no work private.
#[inline]
pub fn is_available() -> bool {
    #[cold]
    fn register_in_background() {
        if STATE.compare_exchange(UNREGISTERED, UNAVAILABLE, Relaxed, Relaxed).is_ok() {
            super::membarrier::in_background(register);
        }
    }
    let state = STATE.load(Relaxed);
    if state == UNREGISTERED {
        register_in_background();
    }
    state == AVAILABLE
}

/// Asks the system for the fence. That takes microseconds while the process has one thread, and milliseconds afterwards.
pub(super) fn register() {
    STATE.store(if super::membarrier::register() { AVAILABLE } else { UNAVAILABLE }, Relaxed);
}

pub fn epoch() -> u64 {
    fence(SeqCst);
    BEGUN.load(SeqCst)
}

pub fn has_begun_since(epoch: u64) -> bool {
    BEGUN.load(Relaxed) > epoch
}

pub fn has_passed_since(epoch: u64) -> bool {
    COMPLETED.load(Acquire) > epoch
}

#[cold]
pub fn issue() {
    let number = BEGUN.fetch_add(1, SeqCst) + 1;
    if !super::membarrier::issue() {
        // A sandbox has closed since registration. No more work becomes private, and for what already is, a pause
        // stands in: it is thousands of times longer than a processor holds a store back.
        STATE.store(UNAVAILABLE, Relaxed);
        std::thread::sleep(Duration::from_millis(2));
    }
    COMPLETED.fetch_max(number, AcqRel);
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicUsize, compiler_fence};
    use std::time::Instant;

    use super::*;
    use crate::shim::relax;

    /// Two threads each store a flag and load the other's. Unless both have fenced, both may miss.
    #[test]
    fn a_fence_that_is_said_to_be_available_orders_another_threads_store_and_load() {
        const LAST_ROUND: usize = usize::MAX;
        let is_offered = crate::sys::membarrier::register();
        let light = || if is_offered { compiler_fence(SeqCst) } else { fence(SeqCst) };
        let heavy = || if is_offered { issue() } else { fence(SeqCst) };
        let words = || [(); 2].map(|()| crossbeam_utils::CachePadded::new(AtomicUsize::new(0)));
        let (arrivals, flags, start) = (words(), words(), Instant::now());
        let misses = |side: usize, order: &dyn Fn()| {
            let round = |round: usize| {
                arrivals[side].store(round, SeqCst);
                (0..).take_while(|_| arrivals[1 - side].load(SeqCst) < round).for_each(relax);
                // The two drift past each other.
                (0..round * (side + 1) % 61).for_each(|step| _ = black_box(step));
                flags[side].store(round, Relaxed);
                order();
                flags[1 - side].load(Relaxed) < round
            };
            let misses: Vec<_> =
                (1..).take_while(|_| start.elapsed() < Duration::from_millis(500)).map(round).collect();
            arrivals[side].store(LAST_ROUND, SeqCst);
            misses
        };
        let (owner, thief) = std::thread::scope(|threads| {
            let owner = threads.spawn(|| misses(0, &light));
            let thief = misses(1, &heavy);
            (owner.join().unwrap(), thief)
        });
        assert_eq!(owner.into_iter().zip(thief).filter(|&both| both == (true, true)).count(), 0);
    }
}
