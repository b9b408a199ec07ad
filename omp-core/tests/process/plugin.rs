//! A library that holds the engine, built with no linker flag.

use omp_core::{op, team};

/// Runs a region of three threads, and counts them.
#[unsafe(no_mangle)]
pub extern "C" fn count_members() -> usize {
    team().num_threads(3).parallel_reduce(op::Sum, |_| 1)
}
