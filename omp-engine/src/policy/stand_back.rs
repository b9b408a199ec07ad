//! When a member leaves an in-order loop's chunks to the others.
//!
//! While chunks are quicker than the counter's line takes to move, one thread is faster than several. So a member that
//! sees a quick pace tries standing back, and goes on doing so only as long as each look shows the team no slower.

use super::{LINE_TRANSFER, WAKE_UP};
use crate::shim::clock::{Ticks, between};

/// A member measures the pace once in this many of its own chunks, or less often after trials that failed.
const FEWEST_CLAIMS: u32 = 16;
const MOST_CLAIMS: u32 = 4096;
/// Each look takes the counter's line from the member that works.
const LONGEST_PAUSE: Ticks = WAKE_UP / 2;
/// A pace is the time that the team takes for this many chunks.
const UNIT: u64 = 16;
const WORTH_A_TRIAL: Ticks = 2 * LINE_TRANSFER * UNIT;
/// Threads that share one counter cannot beat this.
const UNBEATABLE: Ticks = LINE_TRANSFER / 8 * UNIT;

#[derive(Clone, Copy, Default)]
pub struct StandBack {
    total: u64,
    /// The last look at the loop: when, and how many chunks had gone out.
    seen: (Ticks, u64),
    /// The pace with this member taking part.
    to_beat: Ticks,
    /// The pace that it expects without; zero while it takes part.
    expected: Ticks,
    failures: u32,
}

impl StandBack {
    fn is_standing_back(&self) -> bool {
        self.expected > 0
    }

    /// How many chunks to take before [`Self::look`].
    pub fn claims(&self) -> u32 {
        FEWEST_CLAIMS << self.failures
    }

    /// A loop of `total` chunks starts. Returns how long to stand back, if the last was like it and that paid.
    pub fn begin(&mut self, total: u64, is_in_series: bool, now: Ticks) -> Option<Ticks> {
        self.seen = (now, 0);
        if std::mem::replace(&mut self.total, total) != total {
            self.expected = 0;
        }
        self.pause(is_in_series)
    }

    /// Returns how long to stand back before the next look; or `None` to take chunks, if the loop has any left. In a
    /// series of `nowait` loops, `position` goes on counting through the later ones.
    pub fn look(&mut self, position: u64, is_in_series: bool, now: Ticks) -> Option<Ticks> {
        let (then, before) = std::mem::replace(&mut self.seen, (now, position));
        let pace = (between(then, now) * UNIT).checked_div(position.saturating_sub(before)).unwrap_or(Ticks::MAX);
        if !self.is_standing_back() {
            self.to_beat = pace.max(UNBEATABLE);
            self.expected = if pace < WORTH_A_TRIAL { pace * 3 / 4 + 1 } else { 0 };
        } else if position >= self.total && before > 0 {
            // The last few chunks say little.
        } else if pace > self.to_beat {
            self.failures += u32::from(self.claims() < MOST_CLAIMS);
            self.expected = 0;
        } else {
            // A look that finds the loop over has come late, so its pace is only a bound. One that does not has cost the
            // loop a cache miss.
            let bound = pace.min(self.expected);
            self.expected = if position >= self.total { bound - bound.div_ceil(32) } else { pace + pace / 8 }.max(1);
            self.failures = 0;
        }
        self.pause(is_in_series)
    }

    /// Until the loop should be over.
    fn pause(&self, is_in_series: bool) -> Option<Ticks> {
        let left = self.total.checked_sub(self.seen.1).filter(|&left| left > 0 && self.expected > 0)?;
        let shortest = if is_in_series { LONGEST_PAUSE } else { LINE_TRANSFER };
        Some((left.saturating_mul(self.expected) / UNIT).clamp(shortest, LONGEST_PAUSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::{micros, nanos};

    /// An endless loop whose chunks go out every `shared` ticks with this member and every `alone` without it, for ten
    /// milliseconds. Returns the share of that time for which it stood back.
    fn time_away(policy: &mut StandBack, threads: u64, shared: Ticks, alone: Ticks) -> f64 {
        let (mut now, mut position, mut away) = (0, 0, 0);
        let mut pause = policy.begin(u64::MAX, false, 0);
        while now < micros(10_000) {
            let chunks = pause.map_or(u64::from(policy.claims()) * threads, |pause| pause / alone);
            (now, position) = (now + pause.unwrap_or(chunks * shared), position + chunks);
            away += pause.unwrap_or(0);
            pause = policy.look(position, false, now);
            assert!(pause.unwrap_or(0) <= LONGEST_PAUSE);
        }
        away as f64 / now as f64
    }

    #[test]
    fn a_member_stands_back_only_where_that_speeds_the_loop_up() {
        for threads in [2, 16, 256] {
            assert!(time_away(&mut StandBack::default(), threads, nanos(30), nanos(5)) > 0.95);
            assert!(time_away(&mut StandBack::default(), threads, nanos(100), nanos(155)) < 0.01);
            assert_eq!(time_away(&mut StandBack::default(), threads, micros(1), micros(2)), 0.0);
        }
    }

    #[test]
    fn a_long_chunk_brings_it_back_at_the_next_look() {
        let mut policy = StandBack::default();
        time_away(&mut policy, 2, nanos(30), nanos(5));
        let pause = policy.begin(u64::MAX, false, 0).expect("the last loop ended while it stood back");
        assert_eq!(policy.look(1, false, pause), None);
    }

    #[test]
    fn in_short_loops_it_learns_not_to_stay_away_much_longer_than_they_last() {
        let (mut policy, chunks, length, lateness) = (StandBack::default(), 100, nanos(300), nanos(60));
        policy.begin(chunks, false, 0);
        policy.look(chunks, false, 4 * length);
        let away = |_| {
            let (mut now, mut pause) = (0, policy.begin(chunks, false, 0));
            while let Some(pause_length) = pause {
                now += pause_length + lateness;
                pause = policy.look(now.min(length) * chunks / length, false, now);
            }
            now
        };
        let times: Vec<_> = (0..200).map(away).collect();
        assert!(times[100..].iter().all(|time| (length..2 * length).contains(time)), "{times:?}");
    }

    #[test]
    fn a_loop_of_another_length_starts_with_all_members() {
        let mut policy = StandBack::default();
        time_away(&mut policy, 2, nanos(30), nanos(5));
        assert_eq!(policy.begin(100, false, 0), None);
    }
}
