//! When a thread gives the memory of its free task records back.
//!
//! To fault a page in again costs twice as much as the sixteen tasks that it holds. So what a region has just needed is
//! kept for the next one, but only for a while, and only up to a limit.

use crate::shim::clock::{Ticks, between, micros};

/// This much is kept for good.
const SMALL: usize = 4 << 20;
/// More than this is never kept.
const LARGE: usize = 64 << 20;
/// To fault the most that is kept in again takes a few percent of this.
const WHILE: Ticks = micros(1_000_000);

#[derive(Clone, Copy, Default)]
pub struct Retention {
    /// What was still in use when the thread last gave back all that it could.
    left: usize,
    /// What it has added since.
    added: usize,
    changed_at: Ticks,
}

impl Retention {
    pub fn after_giving_back(left: usize, now: Ticks) -> Self {
        Self { left, added: 0, changed_at: now }
    }

    #[must_use]
    pub fn after_growth(self, bytes: usize, now: Ticks) -> Self {
        Self { added: self.added + bytes, changed_at: now, ..self }
    }

    /// For the end of a region.
    #[inline(always)]
    pub fn is_over(self, now: impl FnOnce() -> Ticks) -> bool {
        self.left + self.added > SMALL && (self.added > LARGE || between(self.changed_at, now()) > WHILE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn little_is_kept_for_good_more_for_a_while_and_much_not_at_all() {
        let is_over = |bytes, age| Retention::default().after_growth(bytes, 7).is_over(|| 7 + age);
        assert_eq!([SMALL, SMALL + 1, LARGE + 1].map(|bytes| is_over(bytes, 0)), [false, false, true]);
        assert_eq!([SMALL, SMALL + 1, LARGE + 1].map(|bytes| is_over(bytes, 2 * WHILE)), [false, true, true]);
    }

    #[test]
    fn what_was_in_use_is_looked_at_again_but_not_at_every_region() {
        let retention = Retention::after_giving_back(2 * LARGE, 7);
        assert_eq!([0, 2 * WHILE].map(|age| retention.is_over(|| 7 + age)), [false, true]);
    }
}
