//! What the environment says of a pool whose builder is silent.

#![forbid(unsafe_code)]

use std::env;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_engine::raw::arena::Arena;
use omp_engine::{message, settings};

/// What a thread from `std` gets.
const USUAL_STACK_SIZE: usize = 2 << 20;

/// The largest size of a pool. A larger one is reduced to this.
pub fn max_num_threads() -> usize {
    Arena::MOST_SLOTS as usize
}

/// Zero in either of rayon's variables stands for OpenMP's default.
pub fn default_size() -> usize {
    let asked = ["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"].into_iter().find_map(count_in);
    asked.filter(|&count| count > 0).unwrap_or_else(|| settings::get().icvs.default_size() as usize)
}

fn count_in(variable: &str) -> Option<usize> {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let text = env::var(variable).ok().filter(|text| !text.trim().is_empty())?;
    let count = text.trim().parse().ok();
    if count.is_none() && !HAS_WARNED.swap(true, Relaxed) {
        message::warn(format_args!("ignoring {variable}={text:?}: it is not a number of threads."));
    }
    count
}

/// `OMP_STACKSIZE`, if that is set.
pub fn chosen_stack_size() -> Option<usize> {
    settings::get().is_set("OMP_STACKSIZE").then_some(settings::get().stack_size)
}

/// The stack that `std` gives a thread which asks for no size.
pub fn usual_stack_size() -> usize {
    env::var("RUST_MIN_STACK").ok().and_then(|text| text.parse().ok()).unwrap_or(USUAL_STACK_SIZE)
}
