//! How far a creator of dependent tasks may run ahead of their completion.

use super::WAKE_UP;
use crate::shim::clock::{Ticks, between};

/// With this many unfinished children, which take some megabytes, a creator pauses.
pub const WINDOW: u32 = 8192;
/// A graph in which nothing has completed gets this far with little or no delay.
pub const GATED_WINDOW: u32 = 4 * WINDOW;
/// It resumes once this many have completed, and beside idle threads it goes further in such steps.
const STEP: u32 = WINDOW / 8;
const FURTHEST_BESIDE_IDLE_THREADS: u32 = 128 * WINDOW;
/// How often a paused creator looks. A step then takes about as long as on libomp, which never pauses.
const INTERVAL: Ticks = 64 * WAKE_UP;
/// If this many children complete in an interval, the graph is held up by the runtime and not by its shape.
const BRISK: u32 = 32;
/// After a quarter of a second with no completion, the children may be waiting for the creator.
const STALL: Ticks = 500 * INTERVAL;
/// That is likelier if none has ever completed. The first two waits are then shorter than libomp takes to create them.
const FIRST_STALL: Ticks = 8 * INTERVAL;

pub struct Lookahead {
    limit: u32,
    /// The last look of a pause: when, and how many children were unfinished.
    seen: (Ticks, u32),
    progress_at: Ticks,
    /// Whether no child at all has completed.
    pub is_gated: bool,
}

impl Default for Lookahead {
    fn default() -> Self {
        Self { limit: WINDOW, seen: (0, 0), progress_at: 0, is_gated: false }
    }
}

impl Lookahead {
    #[inline]
    pub fn must_pause(&self, unfinished: u32) -> bool {
        unfinished >= self.limit
    }

    pub fn pause(&mut self, unfinished: u32, now: Ticks) {
        (self.seen, self.progress_at) = ((now, unfinished), now);
    }

    fn stall(&self) -> Ticks {
        if self.is_gated && self.limit < GATED_WINDOW { FIRST_STALL } else { STALL }
    }

    pub fn may_resume(&mut self, unfinished: u32, has_idle_threads: bool, now: Ticks) -> bool {
        if unfinished <= self.limit - STEP {
            self.limit = (self.limit - STEP / 2).max(WINDOW);
            return true;
        }
        if between(self.seen.0, now) < INTERVAL {
            return false;
        }
        let completed = std::mem::replace(&mut self.seen, (now, unfinished)).1.saturating_sub(unfinished);
        if completed > 0 {
            self.progress_at = now;
        }
        if has_idle_threads && completed < BRISK && self.limit < FURTHEST_BESIDE_IDLE_THREADS {
            self.limit += STEP;
        } else if between(self.progress_at, now) >= self.stall() {
            self.limit = self.limit.saturating_mul(2);
        } else {
            return false;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::{micros, nanos};

    /// Creates tasks in no time, of which one completes every `pace`. Returns the most that were unfinished, and the end.
    fn create(tasks: u32, pace: Ticks, has_idle_threads: bool) -> (u32, Ticks) {
        let (mut policy, mut now, mut most) = (Lookahead::default(), 0, 0);
        for created in 1..=tasks {
            let unfinished = |now: Ticks| created.saturating_sub((now / pace) as u32);
            most = most.max(unfinished(now));
            if policy.must_pause(unfinished(now)) {
                policy.pause(unfinished(now), now);
                while !policy.may_resume(unfinished(now), has_idle_threads, now) {
                    now += micros(50);
                }
            }
        }
        (most, now)
    }

    #[test]
    fn a_flood_of_quick_tasks_stays_within_the_window() {
        assert_eq!([true, false].map(|idle| create(100_000, nanos(500), idle).0), [WINDOW; 2]);
    }

    #[test]
    fn slow_tasks_hold_their_creator_back_only_while_all_threads_are_busy() {
        assert_eq!(create(20_000, micros(1000), false).0, WINDOW);
        assert!(create(100_000, micros(1000), true).1 < micros(60_000));
    }

    #[test]
    fn a_graph_that_waits_for_its_creator_gets_built() {
        assert!(create(100_000, Ticks::MAX, true).1 < micros(60_000));
        assert!(create(100_000, Ticks::MAX, false).1 < 5 * STALL);
    }

    #[test]
    fn a_creator_whose_first_child_waits_for_it_soon_goes_on() {
        let mut lookahead = Lookahead { is_gated: true, ..Lookahead::default() };
        lookahead.pause(WINDOW, 0);
        assert!(!lookahead.may_resume(WINDOW, false, INTERVAL));
        assert!(lookahead.may_resume(WINDOW, false, FIRST_STALL));
        assert!(!lookahead.must_pause(WINDOW));
    }
}
