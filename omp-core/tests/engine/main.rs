//! Seeded property tests of the engine, through the interface that the C layer uses.

mod graphs;
mod schedules;

use omp_core::raw::{Job, ParallelClauses, Thread};
use omp_core::site::Site;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs `body`, which must not panic, on each member of a team.
fn parallel<F: Fn(&'static Thread) + Sync>(num_threads: u32, body: F) {
    unsafe fn run<F: Fn(&'static Thread)>(thread: &'static Thread, words: &[usize]) {
        // SAFETY: `parallel` keeps the body until the region ends.
        unsafe { (*(words[0] as *const F))(thread) }
    }
    let job = Job { run: run::<F>, words: &[&raw const body as usize] };
    // SAFETY: any thread may call the body.
    unsafe {
        Thread::current().parallel(ParallelClauses { num_threads, ..ParallelClauses::default() }, job, Site::default())
    }
}
