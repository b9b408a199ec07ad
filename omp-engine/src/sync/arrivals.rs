//! The arrival counter of one node of the barrier's combining tree.
//!
//! A round adds exactly `ROUND` to the counter, so it needs no reset and a thread keeps no count of its own.
//! 1. Each child adds one (`AcqRel`); the first child also adds what a small group lacks.
//! 2. At the root, the last arrival completes the round. Any other node then lacks one more: its last arrival goes
//!    on to the node above, and adds that one on its way back.
//! 3. The others wait until the round has changed (Acquire). Every write is an RMW, so they see all that any thread
//!    did before it arrived.
//!
//! The thread that completes a round wakes the waiters' parkers.

#![forbid(unsafe_code)]

use crate::shim::atomic::{AtomicU32, Ordering::*};
use crate::shim::fence_after_rmw;

/// More than the largest team.
const ROUND: u32 = 1 << 16;

const FIRST: u32 = (super::first_count(u32::BITS) as u32 / 16).wrapping_mul(ROUND);

pub struct ArrivalCounter {
    count: AtomicU32,
}

impl Default for ArrivalCounter {
    fn default() -> Self {
        Self { count: AtomicU32::new(FIRST) }
    }
}

/// Names the round that a thread waits in.
#[derive(Clone, Copy)]
pub struct Round(u32);

impl ArrivalCounter {
    /// Arrives as one of `children`. Returns `None` to the last, and to the others the round to wait out.
    #[inline]
    pub fn arrive(&self, child: u32, children: u32, is_root: bool) -> Option<Round> {
        let full = if is_root { ROUND } else { ROUND - 1 };
        let weight = if child == 0 { full - (children - 1) } else { 1 };
        let before = self.count.fetch_add(weight, AcqRel);
        fence_after_rmw();
        (before % ROUND + weight != full).then_some(Round(before / ROUND))
    }

    /// Completes the round of a node below the root.
    #[inline]
    pub fn complete(&self) {
        self.count.fetch_add(1, Release);
        fence_after_rmw();
    }

    #[inline]
    pub fn has_completed(&self, round: Round) -> bool {
        self.count.load(Acquire) / ROUND != round.0
    }

    /// Forgets a round that a cancelled region left incomplete. No thread may be at the node.
    pub fn reset(&self) {
        self.count.store(FIRST, Relaxed);
    }
}
