//! When thieves leave a new call to its own thread for a moment. Most calls that are shorter end sooner that way.

use super::WAKE_UP;
use crate::shim::clock::Ticks;

/// A steal and the wait for it cost about this much, with the data that follows it to the other core.
pub const HEAD_START: Ticks = WAKE_UP / 2;
/// The first try may only fetch back the data that thieves have had.
const TRIES: u8 = 2;
const LONGEST_PAUSE: u8 = 128;

/// The recent past of the calls from one place in the program.
#[derive(Clone, Copy)]
pub struct Briefness {
    failures: u8,
    /// How many calls had no head start after the last tries, and how many of those are left.
    pause: u8,
    left: u8,
}

impl Briefness {
    pub const UNKNOWN: Self = Self { failures: 0, pause: 0, left: 0 };

    /// Whether the next call gets a head start. If so, [`Self::note`] follows.
    #[inline]
    pub fn grants(&mut self) -> bool {
        let is_granted = self.left == 0;
        self.left = self.left.saturating_sub(1);
        is_granted
    }

    #[inline]
    pub fn note(&mut self, duration: Ticks) {
        if duration <= HEAD_START {
            *self = Self::UNKNOWN;
        } else if self.failures + 1 < TRIES {
            self.failures += 1;
        } else {
            let pause = self.pause.saturating_mul(4).clamp(2, LONGEST_PAUSE);
            *self = Self { failures: 0, pause, left: pause };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head_starts(briefness: &mut Briefness, calls: usize, duration: Ticks) -> usize {
        (0..calls).filter(|_| briefness.grants().then(|| briefness.note(duration)).is_some()).count()
    }

    #[test]
    fn brief_calls_all_get_one_and_long_calls_few() {
        let mut briefness = Briefness::UNKNOWN;
        assert_eq!(head_starts(&mut briefness, 1000, HEAD_START), 1000);
        assert!(head_starts(&mut briefness, 1000, HEAD_START + 1) < 25);
        assert!(head_starts(&mut briefness, 1000, 1) >= 1000 - usize::from(LONGEST_PAUSE));
    }

    #[test]
    fn one_interrupted_call_changes_nothing() {
        let mut briefness = Briefness::UNKNOWN;
        assert_eq!(head_starts(&mut briefness, 1, 100 * HEAD_START) + head_starts(&mut briefness, 9, 1), 10);
    }
}
