//! The time-stamp counter of x86-64, scaled to nanoseconds.
//!
//! Few processors tell the counter's rate, and in a virtual machine asking takes longer than starting a team. So calls
//! are answered from the system's clock until one thread has made two of them far enough apart to know the rate. That
//! takes about 0.1 ms.
//!
//! 1. The first thread to know the rate takes `is_claimed`, and stores the offset.
//! 2. It stores the rate (Release).
//! 3. A reader that loads a rate (Acquire, pairs with step 2) sees the offset. Neither changes again.
//!
//! A `fork` between steps 1 and 2 leaves the child on the system's clock, which is only slower.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::system_time;

/// The rate is known to one part in this many.
const PRECISION: u64 = 1024;
/// The most ticks between two readings that are compared. In a longer time the machine may have been suspended, and the
/// two clocks count that differently.
const LONGEST_SPAN: u64 = 1 << 28;

/// It has its cache lines to itself, since every thread reads it all the time.
#[repr(align(128))]
struct Calibration {
    /// Nanoseconds in 2^32 ticks; zero until it is known.
    rate: AtomicU64,
    /// What to add to the scaled counter, modulo 2^64, for the system's time.
    offset: AtomicU64,
    is_claimed: AtomicBool,
}

static CALIBRATION: Calibration =
    Calibration { rate: AtomicU64::new(0), offset: AtomicU64::new(0), is_claimed: AtomicBool::new(false) };

#[inline(always)]
pub fn now() -> u64 {
    match CALIBRATION.rate.load(Acquire) {
        0 => calibrate(),
        rate => scale(ticks(), rate).wrapping_add(CALIBRATION.offset.load(Relaxed)),
    }
}

#[inline(always)]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has this instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[inline(always)]
fn scale(ticks: u64, rate: u64) -> u64 {
    ((u128::from(ticks) * u128::from(rate)) >> 32) as u64
}

/// Returns the system's time, and publishes the rate if this thread now knows it.
#[cold]
#[inline(never)]
fn calibrate() -> u64 {
    thread_local!(static BASELINE: Cell<Option<Reading>> = const { Cell::new(None) });
    let reading = Reading::take();
    let baseline = BASELINE.get().filter(|baseline| baseline.is_baseline_for(reading)).unwrap_or(reading);
    BASELINE.set(Some(baseline));
    if let Some(rate) = baseline.rate_until(reading)
        && !CALIBRATION.is_claimed.swap(true, Relaxed)
    {
        CALIBRATION.offset.store(reading.offset(rate), Relaxed);
        CALIBRATION.rate.store(rate, Release);
    }
    reading.time
}

/// The system's time at some moment within `uncertainty` ticks after `ticks`.
#[derive(Clone, Copy)]
struct Reading {
    time: u64,
    ticks: u64,
    uncertainty: u64,
}

impl Reading {
    fn take() -> Self {
        let (before, time, after) = (ticks(), system_time(), ticks());
        Self { time, ticks: before, uncertainty: after.wrapping_sub(before) }
    }

    /// Whether to go on measuring from this reading, and not to start again from `later`.
    fn is_baseline_for(self, later: Self) -> bool {
        later.ticks.wrapping_sub(self.ticks) <= LONGEST_SPAN && self.uncertainty / 4 <= later.uncertainty
    }

    /// Nanoseconds in 2^32 ticks, if the two readings fix that to the [`PRECISION`].
    fn rate_until(self, later: Self) -> Option<u64> {
        let (span, time) = (later.ticks.wrapping_sub(self.ticks), later.time.checked_sub(self.time)?);
        // A coarse system clock moves in jumps, so its time too must be long.
        let is_precise = span / PRECISION > self.uncertainty.saturating_add(later.uncertainty) && time >= 100 * PRECISION;
        is_precise.then(|| u64::try_from((u128::from(time) << 32) / u128::from(span)).ok())?
    }

    /// The offset that continues the system's clock from here. It errs forwards, so the change is no step back.
    fn offset(self, rate: u64) -> u64 {
        self.time.wrapping_sub(scale(self.ticks, rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A reading of a counter that makes `per_micro` ticks a microsecond, and started long before the system's clock.
    fn reading(per_micro: u64, micros: u64, uncertainty: u64) -> Reading {
        Reading { time: 5000 + micros * 1000, ticks: (1 << 62) + micros * per_micro, uncertainty }
    }

    #[test]
    fn a_counter_of_any_rate_goes_on_from_the_systems_time_in_nanoseconds() {
        for per_micro in [250, 1000, 2596, 5700] {
            let [first, second, third] = [0, 2000, 1_002_000].map(|micros| reading(per_micro, micros, 100));
            let rate = first.rate_until(second).unwrap();
            let time = |at: Reading| scale(at.ticks, rate).wrapping_add(second.offset(rate));
            assert_eq!(time(second), second.time);
            assert!(time(third).abs_diff(third.time) <= 2, "{per_micro}");
        }
    }

    #[test]
    fn readings_that_are_close_or_were_interrupted_give_no_rate() {
        let first = reading(3000, 0, 100);
        assert_eq!(first.rate_until(reading(3000, 20, 100)), None);
        assert_eq!(first.rate_until(reading(3000, 2000, 90_000)), None);
    }

    #[test]
    fn measuring_starts_again_after_a_long_gap_a_step_back_or_a_poor_first_reading() {
        let first = reading(3000, 50, 100);
        assert!(first.is_baseline_for(reading(3000, 60, 80)));
        assert!(!first.is_baseline_for(reading(3000, 1_000_000, 100)));
        assert!(!first.is_baseline_for(reading(3000, 40, 100)));
        assert!(!reading(3000, 50, 9000).is_baseline_for(reading(3000, 60, 100)));
    }

    #[test]
    fn use_alone_calibrates_it() {
        let deadline = system_time() + 10_000_000_000;
        while CALIBRATION.rate.load(Relaxed) == 0 {
            assert!(now() < deadline);
        }
    }
}
