//! The promises of rayon's documentation, and ours beside them.

mod callers;
mod jobs;
mod pools;
mod process;
mod random;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::{Command, Output};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

fn pool_of(size: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(size).build().unwrap()
}

/// Panics without printing anything.
fn boom(text: &'static str) -> ! {
    resume_unwind(Box::new(text))
}

fn panic_of<R>(body: impl FnOnce() -> R) -> &'static str {
    *catch_unwind(AssertUnwindSafe(body)).err().expect("no panic").downcast().unwrap()
}

/// Calls `leaf` for each number of the range, through a tree of joins.
fn for_each(range: std::ops::Range<usize>, leaf: &(impl Fn(usize) + Sync)) {
    let middle = range.start.midpoint(range.end);
    match range.len() {
        0 | 1 => range.for_each(leaf),
        _ => _ = rayon_core::join(|| for_each(range.start..middle, leaf), || for_each(middle..range.end, leaf)),
    }
}

#[inline(never)]
fn use_stack<const BYTES: usize>() {
    std::hint::black_box(&mut [0u8; BYTES]);
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Flag {
    fn set(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    /// It runs no job meanwhile.
    fn wait(&self) {
        while !self.is_set() {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

/// Runs `body`, which is that of the test `name`, in a process of its own. Only the first process gets an output.
fn output_of(name: &str, variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    const MARK: &str = "RAYON_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        static ONCE: Once = Once::new();
        ONCE.call_once(body);
        return None;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args([name, "--nocapture"]).envs(variables.iter().copied()).env(MARK, "1");
    Some(child.output().unwrap())
}

#[track_caller]
fn in_new_process(name: &str, variables: &[(&str, &str)], body: impl FnOnce()) {
    if let Some(output) = output_of(name, variables, body) {
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "with {variables:?}: {output:?}");
    }
}

/// Runs `body` with a global pool of each size.
#[track_caller]
fn with_global_sizes(name: &str, sizes: &[usize], body: impl Fn(usize)) {
    for size in sizes {
        in_new_process(name, &[("RAYON_NUM_THREADS", &size.to_string())], || body(rayon_core::current_num_threads()));
    }
}
