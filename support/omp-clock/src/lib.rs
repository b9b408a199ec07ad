//! A nanosecond clock that is cheap enough for a scheduler's hot paths.
//!
//! On x86-64 it is the processor's counter, which costs under half as much to read as the system's clock, times a rate
//! that is measured while the program runs. Elsewhere it is the system's monotonic clock. WebAssembly
//! without WASI has none, so there each reading counts as a microsecond.
//!
//! It is for short intervals: it may drift from the system's clock by one part in a thousand.

#![warn(missing_docs)]

cfg_select! {
    all(target_arch = "x86_64", not(miri)) => {
        mod counter;
        use counter::now as read;
    }
    all(target_family = "wasm", target_os = "unknown") => {
        use count_readings as read;
    }
    _ => {
        use system_time as read;
    }
}

/// Nanoseconds since some moment in the past. Two processors' readings may be slightly out of order.
///
/// It never waits, and goes on without a step in the child of a `fork`.
#[inline(always)]
pub fn now() -> u64 {
    read()
}

/// Stands in for a clock where the host has none. Whoever waits for a time to come reads it until it has.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn count_readings() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    const NANOS_PER_READING: u64 = 1000;
    static TIME: AtomicU64 = AtomicU64::new(NANOS_PER_READING);
    TIME.fetch_add(NANOS_PER_READING, Relaxed)
}

/// The system's monotonic clock, in nanoseconds.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[inline]
fn system_time() -> u64 {
    cfg_select! {
        // `Instant` would need a shared starting point, and a `fork` could find that half made.
        unix => {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: `time` is a place for the result.
            unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
            time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
        }
        _ => {
            static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
            START.elapsed().as_nanos() as u64
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least and the most that the system's clock can have read at one call of [`now`], and that call's result.
    fn compare() -> (u64, u64, u64) {
        let (before, time) = (system_time(), now());
        (before, system_time(), time)
    }

    #[test]
    fn it_counts_nanoseconds() {
        let warm_up = system_time() + 20_000_000;
        while now() < warm_up {}
        let start = compare();
        std::thread::sleep(std::time::Duration::from_millis(100));
        let end = compare();
        let (least, most, measured) = (end.0 - start.1, end.1 - start.0, end.2 - start.2);
        assert!((least - least / 500..most + most / 500).contains(&measured), "{least} {measured} {most}");
    }
}
