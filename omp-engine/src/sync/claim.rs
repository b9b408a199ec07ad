//! A thief's demand for an owner's private work.
//!
//! The owner takes private work with a store, a compiler fence, and a load of its bound. The thief lowers that bound, and
//! usually the owner soon notices and shares. If it does not, a process-wide fence settles who has what: after it, either
//! the thief sees the owner's store, or the owner's load sees the bound.

#![forbid(unsafe_code)]

use crate::policy;
use crate::shim::clock::Ticks;
use crate::shim::process_fence;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    epoch: u64,
    /// Until when the owner is left to answer by itself.
    pub due: Ticks,
}

impl Claim {
    /// The caller has just lowered the owner's bound.
    pub fn new(threads: u32, now: Ticks) -> Self {
        Self { epoch: process_fence::epoch(), due: now + policy::grace(threads) }
    }

    /// Whether the owner can take no more, and all that it has taken shows.
    pub fn holds(self) -> bool {
        process_fence::has_passed_since(self.epoch)
    }

    /// Makes it hold soon, if it is due. One fence serves all thieves.
    pub fn press(self, now: Ticks) {
        if now >= self.due && !process_fence::has_begun_since(self.epoch) {
            process_fence::issue();
        }
    }

    /// Makes it hold now.
    pub fn enforce(self) {
        if !self.holds() {
            process_fence::issue();
        }
    }
}
