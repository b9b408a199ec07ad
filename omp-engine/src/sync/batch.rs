//! Chunks of a loop that their owner takes with no RMW, and that stay within a thief's reach.
//!
//! 1. The owner takes a chunk by storing `next`, and after a compiler fence loading `limit`. If it has passed that, it goes
//!    on under a lock that the batch's user supplies.
//! 2. Under that lock, a thief closes `limit` with a [`Claim`]. Once the claim holds, `next` is final: the chunks before it
//!    are the owner's, the one that it has last reached for included.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::claim::Claim;
use crate::shim::atomic::{AtomicU64, Ordering::Relaxed};
use crate::shim::clock::Ticks;
use crate::shim::light_fence;

#[derive(Default)]
pub struct Batch {
    next: AtomicU64,
    limit: AtomicU64,
}

impl Batch {
    /// For the owner.
    #[inline]
    pub fn assign(&self, chunks: Range<u64>) {
        self.next.store(chunks.start, Relaxed);
        self.limit.store(chunks.end, Relaxed);
    }

    /// For the owner: its next chunk. The error is the one that it has reached for, and may yet have been granted.
    #[inline(always)]
    pub fn take(&self, stride: u64) -> Result<u64, u64> {
        let chunk = self.next.load(Relaxed);
        self.next.store(chunk.wrapping_add(stride), Relaxed);
        light_fence();
        if chunk < self.limit.load(Relaxed) { Ok(chunk) } else { Err(chunk) }
    }

    /// About how far the owner has come.
    #[inline]
    pub fn position(&self) -> u64 {
        self.next.load(Relaxed)
    }

    /// For a thief: the first chunk that the owner will not take, of a batch that ends at `end`. The first thief fills
    /// `claim` in, and that is the error until it holds.
    #[inline]
    pub fn close(&self, end: u64, claim: &mut Option<Claim>, threads: u32, now: Ticks) -> Result<u64, Claim> {
        let claim = *claim.get_or_insert_with(|| {
            self.limit.store(0, Relaxed);
            Claim::new(threads, now)
        });
        // `next` only grows, so a batch that is seen to be used up needs no fence.
        let holds = claim.holds();
        let next = self.position();
        if holds || next >= end { Ok(next.min(end)) } else { Err(claim) }
    }
}
