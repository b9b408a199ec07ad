//! When a waiting thread stops yielding, because its CPU has a *hog*: a thread that keeps it for a whole time slice.
//!
//! Beside a hog a yield loses milliseconds, whereas a thread that has slept is soon let back on. Only a yield can show
//! that the hog has gone, so each time that one shows it still there, the next comes later.

use crate::shim::clock::{Ticks, between, micros};

/// A yield that takes longer has given a time slice away.
pub const COSTLY_YIELD: Ticks = micros(600);
/// After a hog that may have been a passer-by, such as a thread of the kernel's.
const SHORTEST_ABSTINENCE: Ticks = micros(2_000);
/// A lost slice costs a few thousandths of this, and a program follows a change within it.
const LONGEST_ABSTINENCE: Ticks = micros(1_000_000);
/// A hog that is always there shows within a few slices.
const RELAPSE: Ticks = micros(30_000);

/// A stretch of time with no yields.
#[derive(Clone, Copy, Default)]
pub struct Abstinence {
    pub until: Ticks,
    pub length: Ticks,
}

impl Abstinence {
    /// The next one, after a costly yield that has just ended.
    #[must_use]
    pub fn renewed(self, now: Ticks) -> Self {
        if now < self.until {
            return self;
        }
        let longer = if between(self.until, now) < RELAPSE { 4 * self.length } else { 0 };
        let length = longer.clamp(SHORTEST_ABSTINENCE, LONGEST_ABSTINENCE);
        Self { until: now + length, length }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLICE: Ticks = micros(4000);

    #[test]
    fn a_lasting_hog_costs_under_a_hundredth_of_the_time() {
        let mut ends =
            std::iter::successors(Some(Abstinence::default()), |last| Some(last.renewed(last.until + SLICE)));
        let lost_slices = ends.position(|it| it.until > micros(10_000_000)).unwrap() as Ticks;
        assert!(lost_slices * SLICE < micros(100_000));
    }

    #[test]
    fn passers_by_and_other_threads_reports_do_not_add_up() {
        let first = Abstinence::default().renewed(RELAPSE);
        assert_eq!(first.renewed(first.until - 1).until, first.until);
        assert_eq!(first.renewed(first.until + RELAPSE).length, SHORTEST_ABSTINENCE);
    }
}
