//! How far each member of a doacross loop has come, and which of them has a given row.
//!
//! An iteration's position is its number in the whole nest. A member runs its rows in ascending order, so one number,
//! `done`, says that all its iterations at lower positions have posted. It stores that (Release), and others load it
//! (Acquire).
//!
//! A static schedule fixes who has each row. Otherwise members claim rows in ascending order from one counter:
//! 1. A member sets its `end` to [`CLAIMING`], and fences (Release).
//! 2. It claims with an RMW, and fences (Acquire). So it sees step 1 of every earlier claim, or something later.
//! 3. It raises `done` to its first row, and then sets `end` past its last (Release).
//!
//! So a row before the reader's own is finished unless some member's `end` and `done` lie on either side of it.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::*, fence};

use crossbeam_utils::CachePadded;

/// The `end` of a member whose next rows are not known yet.
pub(super) const CLAIMING: u64 = u64::MAX;

pub(super) struct Progress {
    done: Box<[CachePadded<AtomicU64>]>,
    /// They change only between chunks, and are packed for searching.
    ends: Box<[AtomicU64]>,
}

/// Who has a row that has been claimed.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Claimant {
    /// Nobody any more: it is finished.
    Nobody,
    /// This member, whose rows go on until `end`.
    Member { num: u32, end: u64 },
    /// Perhaps this member, which is in the middle of a claim.
    Undecided(u32),
}

impl Progress {
    pub fn new(members: u32) -> Self {
        Self {
            done: (0..members).map(|_| CachePadded::default()).collect(),
            ends: (0..members).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    #[inline(always)]
    pub fn done(&self, num: u32) -> &AtomicU64 {
        &self.done[num as usize]
    }

    /// Publishes the rows that `claim` takes for member `num`.
    pub fn claim(&self, num: u32, row_len: u64, claim: impl FnOnce() -> Option<Range<u64>>) -> Option<Range<u64>> {
        let end = &self.ends[num as usize];
        end.store(CLAIMING, Relaxed);
        fence(Release);
        let rows = claim();
        fence(Acquire);
        self.done(num).store(rows.as_ref().map_or(u64::MAX, |rows| rows.start * row_len), Release);
        rows.inspect(|rows| end.store(rows.end, Release))
    }

    /// What member `num` has to do with `row`.
    pub fn claim_of(&self, num: u32, row: u64, row_len: u64) -> Claimant {
        match self.ends[num as usize].load(Acquire) {
            end if end <= row || self.done(num).load(Acquire) >= (row + 1) * row_len => Claimant::Nobody,
            CLAIMING => Claimant::Undecided(num),
            end => Claimant::Member { num, end },
        }
    }

    /// The caller has claimed `row` or a later one.
    pub fn claimant(&self, row: u64, row_len: u64) -> Claimant {
        let mut found = Claimant::Nobody;
        for num in 0..self.ends.len() as u32 {
            match self.claim_of(num, row, row_len) {
                Claimant::Nobody => {}
                undecided @ Claimant::Undecided(_) => found = undecided,
                member => return member,
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_its_claimants_from_the_claim_until_its_last_post() {
        let progress = Progress::new(3);
        progress.claim(2, 10, || {
            assert_eq!(progress.claimant(0, 10), Claimant::Undecided(2));
            Some(0..2)
        });
        progress.claim(0, 10, || {
            assert_eq!(progress.claimant(1, 10), Claimant::Member { num: 2, end: 2 });
            Some(2..3)
        });
        progress.done(2).store(19, Release);
        assert_eq!(
            [0, 1].map(|row| progress.claimant(row, 10)),
            [Claimant::Nobody, Claimant::Member { num: 2, end: 2 }]
        );
        progress.claim(2, 10, || None);
        assert_eq!(
            [1, 2].map(|row| progress.claimant(row, 10)),
            [Claimant::Nobody, Claimant::Member { num: 0, end: 3 }]
        );
    }
}
