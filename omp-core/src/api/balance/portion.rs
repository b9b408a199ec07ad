//! The pieces that one thread has yet to start. It takes them from the front, as in a dynamic loop, and thieves take
//! the back half.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::LoopContext;
use super::grid::Cuts;
use crate::policy::batch::BatchSize;
use crate::shim::relax;
use crate::sync::chunk_range::{ChunkRange, SharedLoop, Steal};
use crate::sys::clock;

pub struct Portion {
    range: ChunkRange,
    cuts: Cuts,
    threads: u32,
}

impl SharedLoop for Portion {
    #[inline(always)]
    fn id(&self) -> (u64, u64) {
        (0, 1)
    }

    #[inline(always)]
    fn stride(&self) -> u64 {
        1
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    #[inline(always)]
    fn share(&self, _: u32) -> Range<u64> {
        0..self.cuts.count as u64
    }

    #[inline(always)]
    fn note_empty(&self, _: u32, _: bool) {}
}

impl Portion {
    #[inline(always)]
    pub fn new(cuts: Cuts, threads: u32) -> Self {
        Self { range: ChunkRange::default(), cuts, threads }
    }

    /// Takes the units of the back half, unless the owner has started all its pieces.
    pub fn steal(&self) -> Option<Range<usize>> {
        let mut stolen = None;
        for attempt in 0.. {
            let now = clock::now();
            match self.range.steal_with(self, 0, true, now, |pieces| stolen = Some(pieces)) {
                Steal::Pending(claim) => claim.press(now),
                Steal::Taken | Steal::Nothing => break,
            }
            relax(attempt);
        }
        stolen.map(|pieces| self.cuts.units(pieces.start as usize..pieces.end as usize))
    }

    /// For the owner, who has stopped early.
    pub fn skip_rest(&self) {
        self.range.clear(self, 0);
    }
}

/// The owner's pieces, which follow each other without a gap. If it stops early, the rest of its stretch is skipped.
pub struct Claims<'a> {
    portion: &'a Portion,
    context: &'a LoopContext<'a>,
    has_batch: bool,
    /// The piece after the last that it has taken, and the first of its batch.
    next: u64,
    batch_start: u64,
    /// Until a thief comes, all pieces are one batch.
    sizes: Option<BatchSize>,
    /// The first unit of the latest piece.
    pub unit: usize,
}

impl<'a> Claims<'a> {
    /// Each portion has one.
    #[inline(always)]
    pub fn new(portion: &'a Portion, context: &'a LoopContext) -> Self {
        let unit = portion.cuts.units(0..0).start;
        Self { portion, context, has_batch: false, next: 0, batch_start: 0, sizes: None, unit }
    }

    #[inline(never)]
    fn refill(&mut self, missed: Option<u64>) -> Option<u64> {
        let wanted = match &mut self.sizes {
            _ if self.context.has_failed() => return None,
            None if self.next == 0 => u64::MAX,
            sizes => sizes.get_or_insert_default().next(self.next - self.batch_start, clock::now()),
        };
        let (piece, has_batch) = self.portion.range.refill(self.portion, 0, missed, wanted)?;
        (self.has_batch, self.batch_start) = (has_batch, piece);
        Some(piece)
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let portion = self.portion;
        if self.next == portion.cuts.count as u64 || self.context.has_failed() {
            return None;
        }
        let piece = match self.has_batch.then(|| portion.range.take(1)) {
            Some(Ok(piece)) => piece,
            missed => self.refill(missed.and_then(Result::err))?,
        };
        self.next = piece + 1;
        let units = portion.cuts.units(piece as usize..self.next as usize);
        self.unit = units.start;
        Some(self.context.grid.items(units))
    }
}
