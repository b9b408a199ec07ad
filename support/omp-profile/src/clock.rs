//! A thread's clock: the system's, carried forward for a short while by the processor's counter.
//!
//! The counter costs under half as much to read. The clock learns its rate as it goes, so nothing waits for a
//! calibration, and a counter that jumps or changes pace does no harm beyond the next [`HORIZON`].

use crate::sys;

/// For how many ticks a reading of the system's clock is carried forward: well under a millisecond.
const HORIZON: u64 = 1 << 19;
/// A reading that took more ticks than this was interrupted.
const LONGEST_READING: u64 = 1 << 9;

#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    time: u64,
}

/// Agrees with [`sys::now`] to within a microsecond, and so can step back by as much.
#[derive(Default)]
pub struct Clock {
    latest: Reading,
    /// The reading from which the rate is being measured.
    baseline: Option<Reading>,
    /// Nanoseconds in 2^32 ticks.
    rate: u64,
    /// Zero while the rate is unknown.
    horizon: u64,
}

impl Clock {
    #[inline]
    pub fn now(&mut self) -> u64 {
        let elapsed = sys::ticks().wrapping_sub(self.latest.ticks);
        if elapsed < self.horizon { self.latest.time + (elapsed.wrapping_mul(self.rate) >> 32) } else { self.read() }
    }

    #[cold]
    fn read(&mut self) -> u64 {
        let (before, time, ticks) = (sys::ticks(), sys::now(), sys::ticks());
        if ticks.wrapping_sub(before) < LONGEST_READING {
            self.latest = Reading { ticks, time };
            let baseline = *self.baseline.get_or_insert(self.latest);
            let elapsed = ticks.wrapping_sub(baseline.ticks);
            if elapsed >= HORIZON {
                self.rate = ((u128::from(time - baseline.time) << 32) / u128::from(elapsed)) as u64;
                (self.baseline, self.horizon) = (Some(self.latest), HORIZON);
            }
        }
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_with_the_system_clock() {
        let mut clock = Clock::default();
        for _ in 0..300_000 {
            let (before, time, after) = (sys::now(), clock.now(), sys::now());
            assert!((before - 1000..after + 1000).contains(&time), "{before} {time} {after}");
        }
    }
}
