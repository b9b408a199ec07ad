//! The clock for heuristics. Nothing but speed may depend on it.

#![forbid(unsafe_code)]

pub use omp_clock::now;

/// A time or a duration, in nanoseconds.
pub type Ticks = u64;

pub const fn nanos(count: u64) -> Ticks {
    count
}

pub const fn micros(count: u64) -> Ticks {
    count * 1000
}

/// The time from `start` to `end`; zero if two processors' clocks disagree about the order.
#[inline(always)]
pub fn between(start: Ticks, end: Ticks) -> Ticks {
    end.saturating_sub(start)
}

/// Passes this much time on the CPU, and returns the time then.
pub fn spin_for(length: Ticks) -> Ticks {
    let start = now();
    loop {
        std::hint::spin_loop();
        let now = now();
        if now.wrapping_sub(start) >= length {
            return now;
        }
    }
}
