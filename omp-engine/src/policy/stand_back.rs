//! When a member leaves an in-order loop's chunks to the others.
//!
//! While chunks are quicker than the counter's line takes to move, one thread is faster than several. So a member that
//! sees a quick pace tries standing back, and goes on doing so only as long as each look shows the team no slower.

use super::{LINE_TRANSFER, WAKE_UP};
use crate::shim::clock::{Ticks, between};

/// A member measures the pace once in this many of its own chunks, or less often after trials that failed.
const FEWEST_CLAIMS: u32 = 16;
const MOST_CLAIMS: u32 = 4096;
/// A pause in which the loop stalls costs this many times its length, since the member must then revoke a lease.
const COMEBACK: Ticks = 4;
/// A member takes part for this many times what standing back has lost, so it can lose little in all.
const PATIENCE: Ticks = 16;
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
    /// The time and the chunks of its sample so far, while it takes part.
    shared: (Ticks, u64),
    /// A little better than the pace with this member taking part.
    to_beat: Ticks,
    /// The pace that it expects without; zero while it takes part.
    expected: Ticks,
    failures: u32,
    /// What standing back has saved since it last failed.
    gain: Ticks,
    /// The time and the chunks of its last pause.
    last: (Ticks, u64),
    next_trial: Ticks,
}

fn pace_of(time: Ticks, chunks: u64) -> Ticks {
    (time * UNIT).checked_div(chunks).unwrap_or(Ticks::MAX)
}

impl StandBack {
    fn is_standing_back(&self) -> bool {
        self.expected > 0
    }

    /// How many chunks to take before [`Self::look`].
    pub fn claims(&self) -> u32 {
        // Frequent looks would slow the pace that they measure, so a long loop gets fewer.
        FEWEST_CLAIMS << self.failures.max(if self.total >= MOST_CLAIMS.into() && self.shared.0 > 0 { 3 } else { 0 })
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
        let (time, chunks) = (between(then, now), position.saturating_sub(before));
        let pace = pace_of(time, chunks);
        let time_to_beat = chunks.saturating_mul(self.to_beat) / UNIT;
        if !self.is_standing_back() {
            // If nobody else has taken a chunk, the others are in long ones.
            let has_company = chunks > self.claims().into() || before == 0;
            self.note_shared_work(time, chunks, has_company && now >= self.next_trial);
        } else if position >= self.total
            && before > 0
            && pace_of(time + self.last.0, chunks + self.last.1) <= self.to_beat
        {
            // Most of this pause may have come after the loop's end, so it counts only together with the one before.
        } else if pace > self.to_beat {
            // A stall may have begun in the pause before.
            let stall = if pace / 4 > self.to_beat { COMEBACK * (time + self.last.0).min(LONGEST_PAUSE) } else { 0 };
            let loss = time.saturating_sub(time_to_beat).min(LONGEST_PAUSE).max(stall);
            self.next_trial = now + PATIENCE * loss.saturating_sub(std::mem::take(&mut self.gain));
            self.failures += u32::from(self.claims() < MOST_CLAIMS);
            self.expected = 0;
        } else {
            // A look that finds the loop over has come late, so its pace is only a bound. One that does not has cost the
            // loop a cache miss.
            let bound = pace.min(self.expected);
            self.expected = if position >= self.total { bound - bound.div_ceil(32) } else { pace + pace / 8 }.max(1);
            self.gain = (self.gain + time_to_beat.saturating_sub(time)).min(COMEBACK * LONGEST_PAUSE);
            (self.failures, self.last) = (0, (time, chunks));
        }
        self.pause(is_in_series)
    }

    /// Starts a trial, once it has measured the team's pace over as long as a pause. A few chunks would be no fair sample.
    fn note_shared_work(&mut self, time: Ticks, chunks: u64, may_try: bool) {
        self.shared = (self.shared.0 + time, self.shared.1.saturating_add(chunks));
        if self.shared.0 >= LONGEST_PAUSE {
            let (time, chunks) = std::mem::take(&mut self.shared);
            let pace = pace_of(time, chunks);
            (self.to_beat, self.last) = ((pace - pace / 8).max(UNBEATABLE), (0, 0));
            self.expected = if may_try && pace < WORTH_A_TRIAL { pace * 3 / 4 + 1 } else { 0 };
        }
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
        while policy.begin(chunks, false, 0).is_none() {
            policy.look(chunks, false, 4 * length);
        }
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
    fn long_chunks_that_keep_coming_make_it_stay() {
        let (mut policy, mut now, mut position, mut away) = (StandBack::default(), 0, 0, 0);
        policy.begin(u64::MAX, false, 0);
        while now < micros(20_000) {
            let chunks = 2 * u64::from(policy.claims());
            (now, position) = (now + chunks * nanos(10), position + chunks);
            // The first look finds the loop quick, and the second finds it held up.
            for chunks in [500, 0] {
                let Some(pause) = policy.look(position, false, now) else { break };
                (now, position, away) = (now + pause, position + chunks, away + pause);
            }
            policy.look(position, false, now);
        }
        assert!((1..now / 15).contains(&away), "away for {away}");
    }

    #[test]
    fn it_does_not_leave_the_loop_to_members_that_take_no_chunks() {
        let mut policy = StandBack::default();
        policy.begin(u64::MAX, false, 0);
        assert_eq!(policy.look(1, false, micros(10)), None);
        for look in 1..1000 {
            assert_eq!(policy.look(1 + look * u64::from(policy.claims()), false, micros(10) + look * nanos(100)), None);
        }
    }

    #[test]
    fn a_loop_of_another_length_starts_with_all_members() {
        let mut policy = StandBack::default();
        time_away(&mut policy, 2, nanos(30), nanos(5));
        assert_eq!(policy.begin(100, false, 0), None);
    }
}
