//! One member's chunks of a nonmonotonic dynamic loop, which others steal from.
//!
//! Invariant: each chunk is in exactly one stash, one batch, or one thief's hands.
//! 1. Each member starts a loop with its own share. Whoever first touches the stash for that loop puts the share
//!    there, so a late member's work can be stolen. A thief does so only if the stash is done with the loop just
//!    before, so no share is skipped, and a member may run any number of `nowait` loops ahead.
//! 2. The owner takes a batch from the front, and runs it with no atomic RMW. A thief takes half from the back.
//! 3. A thief that finds only a batch may `recall` it. The owner sees that between two chunks, and puts the rest back.
//!
//! The contents are under a [`SpinLock`]. `summary` is a hint that spares thieves the lock; a stale one costs balance,
//! never a chunk, since the owner always empties its own stash.

use super::spin_lock::SpinLock;
use crate::shim::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Asks [`Stash::refill`] for all chunks, in a batch that cannot be recalled.
pub const FOR_GOOD: u64 = u64::MAX;

/// The `count` chunks from `first` on, at the loop's stride.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub first: u64,
    pub count: u64,
}

/// The nth such loop, counted from one, of a team's region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopId {
    pub region: u64,
    pub nth: u64,
}

impl LoopId {
    fn summary(self, status: Status) -> u64 {
        (self.region << 32).wrapping_add(self.nth) << 2 | status as u64
    }
}

/// What a stash has for a thief.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exhausted = 0,
    /// Only the owner's batch is left.
    Lent = 1,
    Stocked = 2,
}

#[derive(Default)]
struct Contents {
    id: LoopId,
    share: Share,
    lent: bool,
}

#[derive(Default)]
#[repr(C, align(128))]
pub struct Stash {
    summary: AtomicU64,
    contents: SpinLock<Contents>,
    recalled: AtomicBool,
}

impl Stash {
    fn summarize(&self, contents: &Contents) {
        let status = match contents {
            Contents { share: Share { count: 1.., .. }, .. } => Status::Stocked,
            Contents { lent: true, .. } => Status::Lent,
            _ => Status::Exhausted,
        };
        self.summary.store(contents.id.summary(status), Relaxed);
    }

    /// For the owner: puts `spare` at the front, then takes a batch of up to `want` chunks. `spare` is the rest of the
    /// last batch, or what the owner stole once its stash was empty.
    #[inline]
    pub fn refill(&self, id: LoopId, initial: Share, stride: u64, spare: Share, want: u64) -> Share {
        self.contents.with(|contents| {
            if contents.id > id {
                return spare;
            }
            if contents.id < id {
                (contents.id, contents.share) = (id, initial);
            }
            let share = &mut contents.share;
            if spare.count > 0 {
                *share = Share { first: spare.first, count: spare.count + share.count };
            }
            let batch = Share { first: share.first, count: want.min(share.count) };
            *share = Share { first: share.first.wrapping_add(batch.count * stride), count: share.count - batch.count };
            contents.lent = batch.count > 1 && want != FOR_GOOD;
            self.recalled.store(false, Relaxed);
            self.summarize(contents);
            batch
        })
    }

    #[inline]
    pub fn status(&self, id: LoopId) -> Status {
        match self.summary.load(Relaxed).wrapping_sub(id.summary(Status::Exhausted)) as i64 {
            1 => Status::Lent,
            ..=-1 | 2 => Status::Stocked,
            _ => Status::Exhausted,
        }
    }

    /// Takes the later half of the chunks. `initial` is the owner's share of this loop.
    pub fn steal(&self, id: LoopId, initial: Share, stride: u64) -> Option<Share> {
        self.contents.with(|contents| {
            let previous = LoopId { nth: id.nth - 1, ..id };
            let is_next = contents.id == previous || (id.nth == 1 && contents.id < id);
            if is_next && contents.share.count == 0 && !contents.lent {
                (contents.id, contents.share) = (id, initial);
            }
            if contents.id != id {
                return None;
            }
            let count = contents.share.count.div_ceil(2);
            contents.share.count -= count;
            self.summarize(contents);
            let first = contents.share.first.wrapping_add(contents.share.count * stride);
            (count > 0).then_some(Share { first, count })
        })
    }

    /// Frees its lock, whoever had that.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn break_open(&self) {
        // SAFETY: the caller's promise, and the contents are plain numbers.
        unsafe { self.contents.break_open() };
    }

    /// Asks the owner to put its batch back.
    pub fn recall(&self) {
        self.recalled.store(true, Relaxed);
    }

    #[inline(always)]
    pub fn is_recalled(&self) -> bool {
        self.recalled.load(Relaxed)
    }
}
