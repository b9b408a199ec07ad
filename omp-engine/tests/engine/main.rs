//! Seeded property tests of the engine, through the interface that the C layer uses.

mod graphs;
mod schedules;

use omp_engine::raw::{Thread, WorkerClosure, current_thread};
use omp_engine::site::Site;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs `body`, which must not panic, on each member of a team.
fn parallel<F: Fn(&'static Thread) + Sync>(num_threads: u32, body: F) {
    // SAFETY: the tests use the engine as a compiler would.
    let thread = unsafe { current_thread() };
    let workers = |thread, _: &()| body(thread);
    WorkerClosure::new(&(), &workers).run_region(thread, num_threads, None, Site::default(), || body(thread));
}
