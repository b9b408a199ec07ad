//! What the examples share: reading a size from the command line, and timing a program against its serial form.
#![forbid(unsafe_code)]

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// The first argument, or `default`. Anything outside `range` ends the program with a message.
pub fn size_argument(name: &str, default: usize, range: RangeInclusive<usize>) -> usize {
    let Some(text) = std::env::args_os().nth(1) else { return default };
    let size = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|size| range.contains(size));
    size.unwrap_or_else(|| {
        eprintln!("error: the {name} must be a number from {} to {}, not {text:?}.", range.start(), range.end());
        std::process::exit(2)
    })
}

/// Runs both forms in turn, prints the best of three times for each and the speed-up, and returns both results.
pub fn compare<T>(serial: impl Fn() -> T, parallel: impl Fn() -> T) -> (T, T) {
    let mut best = [Duration::MAX; 2];
    let mut time = |index: usize, form: &dyn Fn() -> T| {
        let start = Instant::now();
        let result = form();
        best[index] = best[index].min(start.elapsed());
        result
    };
    let [.., results] = [(); 3].map(|()| (time(0, &serial), time(1, &parallel)));
    let [alone, together] = best.map(|time| time.as_secs_f64());
    let threads = omp_core::parallel_masked(|cx| cx.num_threads());
    println!("serial {alone:.3} s, {threads} threads {together:.3} s: {:.2} times as fast", alone / together);
    results
}

#[cfg(test)]
mod tests {
    #[test]
    fn compare_returns_the_serial_result_first() {
        assert_eq!(super::compare(|| "serial", || "parallel"), ("serial", "parallel"));
    }
}

/// Runs the README's example as a doctest.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
