//! When a member leaves an in-order loop's chunks to the others.
//!
//! While chunks are quicker than the counter's line takes to move, one thread is faster than several. So a member that
//! sees a quick pace tries standing back, and goes on doing so only as long as each look shows the team no slower.

use super::{LINE_TRANSFER, WAKE_UP};
use crate::shim::clock::{Ticks, between};

/// A member measures the pace once in this many of its own chunks, or less often after trials that failed.
const FEWEST_CLAIMS: u32 = 16;
const MOST_CLAIMS: u32 = 4096;
const FIRST_GAP: Ticks = 4 * LINE_TRANSFER;
const LONGEST_GAP: Ticks = WAKE_UP / 2;
/// A pace is the time that the team takes for this many chunks.
const UNIT: u64 = 16;
const WORTH_A_TRIAL: Ticks = 2 * LINE_TRANSFER * UNIT;
/// Threads that share one counter cannot beat this.
const UNBEATABLE: Ticks = LINE_TRANSFER / 8 * UNIT;

#[derive(Clone, Copy, Default)]
pub struct StandBack {
    /// The last look at the loop: when, and how many chunks had gone out.
    seen: (Ticks, u64),
    /// The pace with this member taking part.
    to_beat: Ticks,
    /// The pause before the last look; zero while it takes part.
    gap: Ticks,
    failures: u32,
}

impl StandBack {
    /// How many chunks to take before [`Self::look`].
    pub fn claims(&self) -> u32 {
        FEWEST_CLAIMS << self.failures
    }

    /// Whether its last loop ended while it stood back.
    pub fn is_standing_back(&self) -> bool {
        self.gap > 0
    }

    /// A loop starts, of which `position` chunks have gone out. Returns how long to stand back, if at all.
    pub fn begin(&mut self, position: u64, now: Ticks) -> Option<Ticks> {
        (self.seen, self.gap) = ((now, position), self.gap.min(FIRST_GAP));
        self.is_standing_back().then_some(self.gap)
    }

    /// Returns how long to stand back before the next look, or `None` to take chunks.
    pub fn look(&mut self, position: u64, total: u64, now: Ticks) -> Option<Ticks> {
        let (then, before) = std::mem::replace(&mut self.seen, (now, position));
        let pace = (between(then, now) * UNIT).checked_div(position.saturating_sub(before)).unwrap_or(Ticks::MAX);
        if !self.is_standing_back() {
            self.to_beat = pace.max(UNBEATABLE);
            self.gap = if pace < WORTH_A_TRIAL { FIRST_GAP } else { 0 };
            return self.is_standing_back().then_some(self.gap);
        }
        if pace > self.to_beat {
            self.failures += u32::from(self.claims() < MOST_CLAIMS);
            self.gap = 0;
            return None;
        }
        (self.failures, self.gap) = (0, (2 * self.gap).min(LONGEST_GAP));
        Some(self.gap.min((total - position).saturating_mul(pace) / UNIT).max(LINE_TRANSFER))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::{micros, nanos};

    /// A loop whose chunks go out every `shared` ticks with this member and every `alone` without it, for a
    /// millisecond. Returns the share of that time for which it stood back.
    fn time_away(policy: &mut StandBack, threads: u64, shared: Ticks, alone: Ticks) -> f64 {
        let (mut now, mut position, mut away) = (0, 0, 0);
        let mut pause = policy.begin(0, 0);
        while now < micros(1000) {
            let chunks = pause.map_or(u64::from(policy.claims()) * threads, |pause| pause / alone);
            (now, position) = (now + pause.unwrap_or(chunks * shared), position + chunks);
            away += pause.unwrap_or(0);
            pause = policy.look(position, u64::MAX, now);
            assert!(pause.unwrap_or(0) <= LONGEST_GAP);
        }
        away as f64 / now as f64
    }

    #[test]
    fn a_member_stands_back_only_where_that_speeds_the_loop_up() {
        for threads in [2, 16, 256] {
            assert!(time_away(&mut StandBack::default(), threads, nanos(30), nanos(5)) > 0.85);
            assert!(time_away(&mut StandBack::default(), threads, nanos(100), nanos(155)) < 0.01);
            assert_eq!(time_away(&mut StandBack::default(), threads, micros(1), micros(2)), 0.0);
        }
    }

    #[test]
    fn a_long_chunk_brings_it_back_at_the_next_look() {
        let mut policy = StandBack::default();
        time_away(&mut policy, 2, nanos(30), nanos(5));
        let pause = policy.begin(0, 0).expect("the last loop ended while it stood back");
        assert_eq!(policy.look(1, 100, pause), None);
    }
}
