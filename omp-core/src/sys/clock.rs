//! A cheap clock for heuristics. It may be off by a factor of two, so nothing but speed may depend on it.

/// A time or a duration.
pub type Ticks = u64;

const TICKS_PER_NANOSECOND: u64 = if cfg!(target_arch = "x86_64") { 3 } else { 1 };

pub const fn nanos(count: u64) -> Ticks {
    count.saturating_mul(TICKS_PER_NANOSECOND)
}

pub const fn micros(count: u64) -> Ticks {
    nanos(count * 1000)
}

#[inline(always)]
pub fn now() -> Ticks {
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: every x86-64 processor has this instruction.
            unsafe { std::arch::x86_64::_rdtsc() }
        }
        _ => {
            use std::time::Instant;
            static START: std::sync::OnceLock<Instant> = std::sync::OnceLock::new();
            START.get_or_init(Instant::now).elapsed().as_nanos() as u64
        }
    }
}

/// The time from `start` to `end`; zero if two processors' clocks disagree about the order.
#[inline(always)]
pub fn between(start: Ticks, end: Ticks) -> Ticks {
    end.saturating_sub(start)
}
