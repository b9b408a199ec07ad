//! Finds out whether a CPU has a *hog*: a thread that does not yield back. A yield gives it a whole time slice, whereas a
//! thread that has slept is let back on sooner. These are hints, so all access is Relaxed.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::policy::abstinence::{Abstinence, BESIDE_HOG, BETWEEN_REPRIEVES, Terms};
use crate::sys::clock::{Ticks, between, micros};

/// If no thread has waited on a CPU for this long, something else has had a time slice there.
const LOST_SLICE: Ticks = micros(600);
/// A hog that was still there would have had its turn in this time.
const PROOF_OF_ABSENCE: Ticks = micros(16_000);

/// What the threads that wait on one CPU have seen of hogs.
pub(super) struct HogWatch {
    waited_at: AtomicU64,
    /// The end of the last lost slice.
    undisturbed_since: AtomicU64,
    from_yields: SharedAbstinence,
    /// From ending the other early. A hog of low priority stays away until it is yielded to.
    from_reprieves: SharedAbstinence,
}

struct SharedAbstinence {
    until: AtomicU64,
    length: AtomicU64,
}

impl SharedAbstinence {
    const fn new() -> Self {
        Self { until: AtomicU64::new(0), length: AtomicU64::new(0) }
    }

    #[inline]
    fn holds(&self, now: Ticks) -> bool {
        now < self.until.load(Relaxed)
    }

    #[cold]
    fn renew(&self, now: Ticks, terms: Terms) {
        let next =
            Abstinence { until: self.until.load(Relaxed), length: self.length.load(Relaxed) }.renewed(now, terms);
        self.until.store(next.until, Relaxed);
        self.length.store(next.length, Relaxed);
    }
}

impl HogWatch {
    pub const fn new() -> Self {
        Self {
            waited_at: AtomicU64::new(0),
            undisturbed_since: AtomicU64::new(0),
            from_yields: SharedAbstinence::new(),
            from_reprieves: SharedAbstinence::new(),
        }
    }

    /// A thread is about to yield or to sleep, or spins in place of a yield.
    #[inline]
    pub fn note_wait(&self, now: Ticks) {
        if self.has_lost_slice(now) {
            self.undisturbed_since.store(now, Relaxed);
        }
        self.waited_at.store(now, Relaxed);
    }

    #[inline]
    pub fn has_lost_slice(&self, now: Ticks) -> bool {
        between(self.waited_at.load(Relaxed), now) >= LOST_SLICE
    }

    /// Whether another thread has found a slice lost since then.
    #[inline]
    pub fn was_disturbed_after(&self, time: Ticks) -> bool {
        self.undisturbed_since.load(Relaxed) > time
    }

    /// A yield has lost a slice while its thread had work to do.
    pub fn note_hog(&self, now: Ticks) {
        self.from_yields.renew(now, BESIDE_HOG);
    }

    /// Asked just after [`Self::note_wait`].
    #[inline]
    pub fn forbids_yield(&self, now: Ticks) -> bool {
        self.from_yields.holds(now) && !self.grants_reprieve(now)
    }

    fn grants_reprieve(&self, now: Ticks) -> bool {
        let has_left = between(self.undisturbed_since.load(Relaxed), now) >= PROOF_OF_ABSENCE;
        let grants = has_left && !self.from_reprieves.holds(now);
        if grants {
            self.from_reprieves.renew(now, BETWEEN_REPRIEVES);
            self.from_yields.until.store(now, Relaxed);
        }
        grants
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLICE: Ticks = micros(4000);
    const STEP: Ticks = micros(50);
    const RUN: Ticks = micros(10_000_000);

    /// Waits once a step. While `is_there`, a hog takes a slice at each yield, and one after each `share` of the waiter's.
    /// Returns the time lost by yields, and the time without yields while the hog was away.
    fn simulate(share: Ticks, is_there: impl Fn(Ticks) -> bool) -> (Ticks, Ticks) {
        let (watch, mut now, mut hogs_turn) = (HogWatch::new(), STEP, 0);
        let (mut lost, mut needless) = (0, 0);
        while now < RUN {
            watch.note_wait(now);
            let yields = !watch.forbids_yield(now);
            if is_there(now) && (yields || now >= hogs_turn) {
                now += SLICE;
                hogs_turn = now + share;
                if yields && watch.has_lost_slice(now) {
                    watch.note_hog(now);
                    lost += SLICE;
                }
            } else {
                needless += if yields || is_there(now) { 0 } else { STEP };
                now += STEP;
            }
        }
        (lost, needless)
    }

    #[test]
    fn a_lasting_hog_costs_about_a_hundredth_of_the_time_at_any_priority() {
        for share in [SLICE, 3 * SLICE, 70 * SLICE] {
            let (lost, _) = simulate(share, |_| true);
            assert!((SLICE..RUN / 75).contains(&lost), "{lost} with a share of {share}");
        }
    }

    #[test]
    fn yields_resume_soon_after_a_hog_has_left() {
        let (_, needless) = simulate(SLICE, |now| now < RUN / 2);
        assert!((1..=PROOF_OF_ABSENCE).contains(&needless), "{needless}");
    }

    #[test]
    fn yields_resume_each_time_that_a_hog_leaves() {
        let period = micros(80_000);
        let (_, needless) = simulate(SLICE, |now| now % period < period / 2);
        assert!((1..=RUN / period * PROOF_OF_ABSENCE).contains(&needless), "{needless}");
    }
}
