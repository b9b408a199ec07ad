//! A thread's clock: the system's, carried forward for a short while by the cheaper [`omp_clock`].
//!
//! The records of different processes must line up, and over a long run that clock alone would drift.
#![forbid(unsafe_code)]

use crate::sys;

/// For how many nanoseconds a reading of the system's clock is carried forward.
const HORIZON: u64 = 200_000;
/// A reading that took more nanoseconds than this was interrupted.
const LONGEST_READING: u64 = 300;

/// Agrees with [`sys::now`] to within a microsecond, and so can step back by as much.
#[derive(Default)]
pub struct Clock {
    /// The latest reading of the system's clock, and the time by [`omp_clock`] just after it.
    latest: Option<(u64, u64)>,
}

impl Clock {
    #[inline]
    pub fn now(&mut self) -> u64 {
        let now = omp_clock::now();
        match self.latest {
            Some((time, then)) if now.wrapping_sub(then) < HORIZON => time + (now - then),
            _ => self.read(now),
        }
    }

    #[cold]
    fn read(&mut self, before: u64) -> u64 {
        let (time, after) = (sys::now(), omp_clock::now());
        self.latest = (after.wrapping_sub(before) < LONGEST_READING).then_some((time, after));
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
