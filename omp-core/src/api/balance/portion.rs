//! The pieces that one thread has yet to start. It takes them from the front, as in a dynamic loop, and thieves take
//! the back half.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use super::LoopContext;
use super::grid::{Cuts, Grid};
use crate::raw::LocalMember;
use crate::raw::parts::BatchSize;
use crate::raw::parts::clock;
use crate::raw::parts::relax;
use crate::raw::parts::{ChunkRange, SharedLoop, Steal};

/// Fewer pieces cost little under the lock, and are likely to be long.
const FEWEST_IN_BATCH: usize = 4;

pub struct Portion {
    range: ChunkRange,
    cuts: Cuts,
    threads: u32,
}

impl SharedLoop for Portion {
    fn threads(&self) -> u32 {
        self.threads
    }

    #[inline(always)]
    fn share(&self, _: u32) -> Range<u64> {
        0..self.cuts.count as u64
    }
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
        stolen.map(|pieces| self.cuts.first_unit(pieces.start as usize)..self.cuts.first_unit(pieces.end as usize))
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
    /// The owner, while its ticket may be private.
    holder: Option<&'static LocalMember>,
    /// The latest piece, and the items that follow it.
    piece: u64,
    items: Range<usize>,
    /// How many items each piece has but the last; zero if they differ.
    step: usize,
    /// Until a thief comes, all pieces are one batch.
    batches: &'a Cell<Option<(BatchSize, u64)>>,
}

impl<'a> Claims<'a> {
    /// Each portion has one. `batches` is room for what it seldom needs, so that the rest can stay in registers.
    #[inline(always)]
    pub fn new(
        portion: &'a Portion,
        context: &'a LoopContext,
        holder: Option<&'static LocalMember>,
        batches: &'a Cell<Option<(BatchSize, u64)>>,
    ) -> Self {
        let (items, step) = (context.grid.items(portion.cuts.all()), context.grid.step(&portion.cuts));
        Self { portion, context, has_batch: false, holder, piece: 0, items, step, batches }
    }

    /// The first unit of the stretch; or where each piece is one unit, the latest.
    #[inline(always)]
    pub fn unit(&self) -> usize {
        self.portion.cuts.all().start + self.piece as usize
    }
}

impl Portion {
    /// Starts the owner's next batch. `batches` has their sizes, and the first piece of the last.
    #[inline(never)]
    fn refill(
        &self,
        batches: &Cell<Option<(BatchSize, u64)>>,
        latest: u64,
        missed: Option<u64>,
    ) -> Option<(u64, bool)> {
        let mut sizes = BatchSize::default();
        let wanted = match batches.get() {
            None if self.cuts.count >= FEWEST_IN_BATCH => u64::MAX,
            None => 1,
            Some(_) if latest + 1 == self.cuts.count as u64 => return None,
            Some((known, first)) => {
                sizes = known;
                sizes.next(latest + 1 - first, clock::now())
            }
        };
        self.range.refill(self, 0, missed, wanted).inspect(|&(first, _)| batches.set(Some((sizes, first))))
    }

    /// The item after this piece.
    #[inline(never)]
    fn end_of(&self, piece: usize, grid: &Grid) -> usize {
        grid.first_item(self.cuts.first_unit(piece + 1))
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let portion = self.portion;
        if self.context.has_failed() {
            return None;
        }
        match self.has_batch.then(|| portion.range.take(1)) {
            Some(Ok(piece)) if self.holder.is_none_or(|holder| !holder.is_wanted_by_thief()) => self.piece = piece,
            reached => {
                // Answering a thief here spares it a fence, first for the ticket and then for the batch.
                self.holder.take_if(|holder| holder.is_wanted_by_thief()).inspect(|holder| holder.close_deque());
                let missed = reached.map(|(Ok(piece) | Err(piece))| piece);
                self.has_batch = false;
                (self.piece, self.has_batch) = portion.refill(self.batches, self.piece, missed)?;
            }
        }
        let end = match self.step {
            0 => portion.end_of(self.piece as usize, &self.context.grid),
            step => self.items.start + step.min(self.items.end - self.items.start),
        };
        Some(std::mem::replace(&mut self.items.start, end)..end)
    }
}
