//! Sharing a range of iterations with whichever threads of the team are idle.
//!
//! The range's owner takes from its front, as one closure of a `join`. The other closure takes the back half of what is
//! left, and queues another like itself. If no thread is idle, the owner runs that closure last, and it finds nothing.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::Task;
use crate::policy::batch::BatchSize;
use crate::sync::spin_lock::SpinLock;
use crate::sys::clock;

/// Into how many parts to cut a range of `len` iterations at least. Nobody can take over a part that has been started,
/// so they are small; but each costs some nanoseconds, so a short range has fewer.
#[inline]
pub fn parts_in(len: usize) -> usize {
    (len / 128).clamp(8, 128)
}

/// The iterations of one owner that nobody has claimed.
pub struct Remaining {
    range: SpinLock<Range<usize>>,
    largest_claim: usize,
    /// Whether no other owner has had this range.
    is_original: bool,
}

impl Remaining {
    fn split_off_back(&self) -> Option<Range<usize>> {
        self.range.with(|range| {
            let taken = range.start + range.len() / 2..range.end;
            range.end = taken.start;
            (!taken.is_empty()).then_some(taken)
        })
    }
}

/// One owner's claims, which follow each other without a gap. If it stops early, the rest of its range is skipped.
pub struct Claims<'a> {
    remaining: &'a Remaining,
    sizes: BatchSize,
    last_size: usize,
}

impl Claims<'_> {
    /// Whether they begin where the whole range does.
    #[inline(always)]
    pub fn are_first(&self) -> bool {
        self.remaining.is_original
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let size = match self.remaining.largest_claim {
            1 => 1,
            largest => self.sizes.next(self.last_size as u64, clock::now()).min(largest as u64) as usize,
        };
        let claimed = self.remaining.range.with(|range| {
            let claimed = range.start..range.start + size.min(range.len());
            range.start = claimed.end;
            claimed
        });
        self.last_size = claimed.len();
        (!claimed.is_empty()).then_some(claimed)
    }
}

impl Drop for Claims<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.last_size > 0 {
            self.remaining.range.with(|range| range.end = range.start);
        }
    }
}

/// What to do with a range: `run` is called once for each owner, and `merge` joins the results of two neighbours.
pub struct Balanced<F, M> {
    pub run: F,
    pub merge: M,
    /// The iterations that each index of the range stands for.
    pub unit: usize,
}

impl<R: Send, F: Fn(&Task, Claims) -> R + Sync, M: Fn(R, R) -> R + Sync> Balanced<F, M> {
    #[inline(always)]
    pub fn share(&self, cx: &Task, range: Range<usize>) -> R {
        self.own(cx, range, true)
    }

    fn own(&self, cx: &Task, range: Range<usize>, is_original: bool) -> R {
        let (len, largest_claim) =
            (range.len(), range.len().div_ceil(parts_in(range.len().saturating_mul(self.unit))).max(1));
        let remaining = &Remaining { range: SpinLock::new(range), largest_claim, is_original };
        let run = |cx: &Task| (self.run)(cx, Claims { remaining, sizes: BatchSize::default(), last_size: 0 });
        if len <= 1 {
            return run(cx);
        }
        let (own, rest) = cx.join(run, |cx| self.help(cx, remaining));
        rest.into_iter().fold(own, &self.merge)
    }

    fn help(&self, cx: &Task, victim: &Remaining) -> Option<R> {
        let taken = victim.split_off_back()?;
        let (later, earlier) = cx.join(|cx| self.own(cx, taken, false), |cx| self.help(cx, victim));
        Some(earlier.into_iter().fold(later, |later, earlier| (self.merge)(earlier, later)))
    }
}
