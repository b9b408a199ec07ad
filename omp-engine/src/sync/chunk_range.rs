//! The chunks of a loop that one thread owns, and others steal from.
//!
//! Invariant: each chunk is taken once, and until then it is within a thief's reach.
//! 1. The owner makes a [`Batch`] from the front private, under the lock.
//! 2. A thief takes the later part of the rest, under the lock. If only a batch is left, it closes that. The owner then
//!    gives the rest of the batch back; or, once the claim holds, the thief does it.
//! 3. Either way `granted` says whether the chunk that the owner last reached for is its own.
//!
//! Whoever first touches the range for a loop puts the owner's share there, so a late owner's work can be stolen.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::batch::Batch;
use super::claim::Claim;
use super::spin_lock::SpinLock;
use crate::shim::clock::Ticks;
use crate::shim::process_fence;

/// What the ranges of one loop have in common.
pub trait SharedLoop {
    /// Above that of any earlier loop. The default is for ranges that serve only one.
    #[inline(always)]
    fn id(&self) -> (u64, u64) {
        (0, 1)
    }

    /// The distance between the chunks of a range.
    #[inline(always)]
    fn stride(&self) -> u64 {
        1
    }

    fn threads(&self) -> u32;

    /// The chunks that a range starts with.
    fn share(&self, num: u32) -> Range<u64>;

    /// How many of a range's last chunks stay with it when it is robbed. It is fewer than all.
    fn kept(&self, chunks: u64) -> u64 {
        chunks / 2
    }

    /// A range has run out of chunks, or has got new ones. Its lock is held.
    #[inline(always)]
    fn note_empty(&self, _num: u32, _is_empty: bool) {}
}

#[derive(Default)]
struct Contents {
    id: (u64, u64),
    shared: Range<u64>,
    /// The end of the owner's batch, which may be of an earlier loop; zero if it has none.
    granted: u64,
    /// Whether that batch is of this loop, and may still hold chunks.
    has_batch: bool,
    claim: Option<Claim>,
    is_known_empty: bool,
}

#[derive(Default)]
#[repr(C)]
pub struct ChunkRange {
    batch: CachePadded<Batch>,
    contents: SpinLock<Contents>,
}

pub enum Steal {
    Taken,
    Nothing,
    /// The owner has a batch, and has yet to answer this claim.
    Pending(Claim),
}

fn count(chunks: &Range<u64>, stride: u64) -> u64 {
    let distance = chunks.end.saturating_sub(chunks.start);
    if stride == 1 { distance } else { distance.div_ceil(stride) }
}

impl Contents {
    /// Returns false if the range has gone on to a later loop.
    #[inline]
    fn enter(&mut self, of: &impl SharedLoop, num: u32) -> bool {
        if self.id < of.id() {
            *self = Self { id: of.id(), shared: of.share(num), granted: self.granted, ..Self::default() };
        }
        self.id == of.id()
    }

    /// The owner takes nothing from `next` on.
    #[inline]
    fn end_batch(&mut self, next: u64) {
        if std::mem::take(&mut self.has_batch) {
            self.granted = self.granted.min(next);
            self.shared.start = self.granted;
        }
        self.claim = None;
    }

    #[inline]
    fn report(&mut self, of: &impl SharedLoop, num: u32) {
        let is_empty = self.shared.is_empty() && !self.has_batch;
        if std::mem::replace(&mut self.is_known_empty, is_empty) != is_empty {
            of.note_empty(num, is_empty);
        }
    }
}

impl ChunkRange {
    /// For the owner: gives it a batch that no thief can take.
    #[inline]
    pub fn assign(&self, chunks: Range<u64>) {
        self.batch.assign(chunks);
    }

    /// For the owner: the next chunk of its batch. Otherwise it goes on with [`Self::refill`], and passes that the error.
    #[inline(always)]
    pub fn take(&self, stride: u64) -> Result<u64, u64> {
        self.batch.take(stride)
    }

    /// For the owner: starts a batch of up to `want` chunks, and takes the first. `missed` is from [`Self::take`], if it
    /// had a batch. Returns the chunk, and whether more are private.
    #[inline]
    pub fn refill(&self, of: &impl SharedLoop, num: u32, missed: Option<u64>, want: u64) -> Option<(u64, bool)> {
        let stride = of.stride();
        self.contents.with(|contents| {
            let is_current = contents.enter(of, num);
            let own = missed.filter(|&chunk| chunk < contents.granted);
            if is_current {
                contents.end_batch(missed.map_or(0, |chunk| chunk.saturating_add(stride)));
            }
            contents.granted = 0;
            let mut taken = own.map(|chunk| (chunk, false));
            if own.is_none() && is_current && !contents.shared.is_empty() {
                let want = if want > 1 && process_fence::is_available() { want } else { 1 };
                let (first, size) = (contents.shared.start, want.min(count(&contents.shared, stride)));
                contents.shared.start += size * stride;
                if size > 1 {
                    (contents.has_batch, contents.granted) = (true, contents.shared.start);
                    self.assign(first + stride..contents.granted);
                }
                taken = Some((first, size > 1));
            }
            if is_current {
                contents.report(of, num);
            }
            taken
        })
    }

    /// Moves the later part of this range's chunks to the thief's, which is empty. Each comes with its number. With
    /// `may_claim`, it asks for the owner's batch if nothing else is left.
    pub fn steal(&self, of: &impl SharedLoop, num: u32, thief: (&Self, u32), may_claim: bool, now: Ticks) -> Steal {
        // Nobody holds an empty range's lock while it waits for another.
        self.steal_with(of, num, may_claim, now, |stolen| {
            thief.0.contents.with(|own| {
                own.enter(of, thief.1);
                own.shared = stolen;
                own.report(of, thief.1);
            });
        })
    }

    /// Like [`Self::steal`], but gives the chunks to `take`, under the lock.
    #[inline(always)]
    pub fn steal_with(
        &self,
        of: &impl SharedLoop,
        num: u32,
        may_claim: bool,
        now: Ticks,
        take: impl FnOnce(Range<u64>),
    ) -> Steal {
        let stride = of.stride();
        self.contents.with(|contents| {
            if !contents.enter(of, num) {
                return Steal::Nothing;
            }
            if contents.shared.is_empty() && contents.has_batch && may_claim {
                match self.batch.close(contents.granted, &mut contents.claim, of.threads(), now) {
                    Ok(next) => contents.end_batch(next),
                    Err(claim) => return Steal::Pending(claim),
                }
            }
            let kept = of.kept(count(&contents.shared, stride));
            let stolen = contents.shared.start + kept * stride..contents.shared.end;
            let is_taken = !stolen.is_empty();
            if is_taken {
                contents.shared.end = stolen.start;
                take(stolen);
            }
            contents.report(of, num);
            if is_taken { Steal::Taken } else { Steal::Nothing }
        })
    }

    /// For the owner, who takes no more chunks: nor does any thief.
    pub fn clear(&self, of: &impl SharedLoop, num: u32) {
        self.contents.with(|contents| {
            contents.enter(of, num);
            (contents.shared, contents.has_batch) = (0..0, false);
            contents.report(of, num);
        });
    }

    /// Frees its lock, whoever had that.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn break_open(&self) {
        // SAFETY: the caller's promise, and the contents are plain numbers.
        unsafe { self.contents.break_open() };
    }
}
