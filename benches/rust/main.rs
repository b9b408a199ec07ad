//! The Rust API beside serial code, rayon and chili, and the cost of each construct. `docs/rust.md` has the results.
//!
//! `cargo bench -p omp-benches [-- GROUP]`
#![forbid(unsafe_code)]

mod constructs;
mod loops;
mod tasks;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};

/// Contenders that do the same work, which has `elements` units.
fn group<'a>(criterion: &'a mut Criterion, name: &str, elements: usize) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(elements as u64)).sampling_mode(SamplingMode::Flat);
    group
}

/// The time of `count` calls, for a contender that has to enter its pool first.
fn time<R>(count: u64, mut work: impl FnMut() -> R) -> Duration {
    let start = Instant::now();
    for _ in 0..count {
        black_box(work());
    }
    start.elapsed()
}

/// Takes about `rounds` nanoseconds, and cannot be vectorised.
fn churn(seed: u64, rounds: usize) -> u64 {
    (0..rounds).fold(seed, |state, _| (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(20)
        .nresamples(2000)
        .configure_from_args();
    tasks::run(&mut criterion);
    loops::run(&mut criterion);
    constructs::run(&mut criterion);
}
