//! The scheduler's choices, apart from its protocols.
//!
//! These are plain values that take the time as an argument, so tests drive them with a made-up clock. A wrong choice
//! here costs some microseconds, never a result. Their constants follow from the team's size and from the two below.
#![forbid(unsafe_code)]

pub mod abstinence;
pub mod batch;
pub mod flood;
#[cfg(feature = "arena")]
pub mod head_start;
pub mod lookahead;
pub mod retention;
pub mod returned;
pub mod stand_back;
pub mod thief;

use crate::shim::clock::{Ticks, micros, nanos};

/// About how long a cache line takes to reach another core. Machines range from a third of this to three times.
pub const LINE_TRANSFER: Ticks = nanos(100);
/// About how long it takes to wake a thread, or to interrupt the running ones.
pub const WAKE_UP: Ticks = micros(8);

/// How long a thief waits for an owner to answer a claim, before it interrupts all threads to enforce it.
pub const fn grace(threads: u32) -> Ticks {
    WAKE_UP / 2 + threads as Ticks * LINE_TRANSFER / 2
}
