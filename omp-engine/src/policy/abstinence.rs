//! How long a waiting thread does without a step that has just been in vain. Only that step can show whether things have
//! changed, so each time that it fails again, the next try comes later.

use crate::shim::clock::{Ticks, between, micros};

/// How long the first abstinence lasts, how many times longer each next one, and the longest.
#[derive(Clone, Copy)]
pub struct Terms {
    first: Ticks,
    growth: Ticks,
    longest: Ticks,
}

/// With no yields, beside a thread that does not yield back. The first may be a passer-by, and a lost time slice is a few
/// thousandths of the longest time.
pub const BESIDE_HOG: Terms = Terms { first: micros(8_000), growth: 8, longest: micros(1_000_000) };
/// With no early end to that.
pub const BETWEEN_REPRIEVES: Terms = Terms { first: micros(16_000), ..BESIDE_HOG };
/// A cause that is always there shows within a few time slices.
const RELAPSE: Ticks = micros(30_000);

/// With no sleep that is only meant to find an idle CPU, after one that has taken this long.
pub fn between_moves(cost: Ticks) -> Terms {
    Terms { first: 8 * cost, growth: 2, longest: 512 * cost }
}

#[derive(Clone, Copy, Default)]
pub struct Abstinence {
    pub until: Ticks,
    pub length: Ticks,
}

impl Abstinence {
    /// The next one, after a try that has just been made.
    #[must_use]
    pub fn renewed(self, now: Ticks, terms: Terms) -> Self {
        if now < self.until {
            return self;
        }
        let longer = if between(self.until, now) < RELAPSE { terms.growth * self.length } else { 0 };
        let length = longer.clamp(terms.first, terms.longest);
        Self { until: now + length, length }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLICE: Ticks = micros(4000);

    #[test]
    fn a_lasting_hog_costs_under_a_hundredth_of_the_time() {
        let mut ends = std::iter::successors(Some(Abstinence::default()), |last| {
            Some(last.renewed(last.until + SLICE, BESIDE_HOG))
        });
        let lost_slices = ends.position(|it| it.until > micros(10_000_000)).unwrap() as Ticks;
        assert!(lost_slices * SLICE < micros(100_000));
    }

    #[test]
    fn tries_to_move_come_to_cost_little_however_long_a_sleep_takes() {
        for cost in [micros(55), micros(15_000)] {
            let retry = |last: Abstinence, _| last.renewed(last.until + cost, between_moves(cost));
            assert!((0..8).fold(Abstinence::default(), retry).length > 100 * cost);
        }
    }

    #[test]
    fn a_lasting_hog_brings_the_longest_term_within_four_tries() {
        for terms in [BESIDE_HOG, BETWEEN_REPRIEVES] {
            let retry = |last: Abstinence, _| last.renewed(last.until + RELAPSE / 2, terms);
            assert_eq!((0..4).fold(Abstinence::default(), retry).length, terms.longest);
        }
    }

    #[test]
    fn passers_by_and_other_threads_reports_do_not_add_up() {
        let first = Abstinence::default().renewed(RELAPSE, BESIDE_HOG);
        assert_eq!(first.renewed(first.until - 1, BESIDE_HOG).until, first.until);
        assert_eq!(first.renewed(first.until + RELAPSE, BESIDE_HOG).length, BESIDE_HOG.first);
    }
}
