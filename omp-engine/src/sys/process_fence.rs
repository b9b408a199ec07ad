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
