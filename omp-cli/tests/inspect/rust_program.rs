//! Rust programs that are stuck. The test runs itself as these.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_core::*;

pub const ARGUMENT: &str = "--be-the-program";
pub const ON_THE_POOL: &str = "--be-the-program-on-the-pool";

fn start() {
    // SAFETY: both calls take numbers, and concern this process alone.
    unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(std::os::unix::process::parent_id()));
        libc::alarm(120);
    }
    println!("started");
}

#[inline(never)]
pub fn run() {
    start();
    let (accounts, both_hold_one) = ([Critical::new(0), Critical::new(0)], Barrier::new(2));
    team().num_threads(2).parallel(|cx| {
        let (cx, own) = (&**cx, cx.thread_num());
        cx.critical(&accounts[own], |from| {
            both_hold_one.wait();
            cx.critical(&accounts[1 - own], |to| std::mem::swap(from, to));
        });
    });
}

/// A loop of the default size, in which one free agent waits for the input to end.
#[inline(never)]
pub fn run_on_the_pool() {
    start();
    set_default_threads(4).unwrap();
    let (has_reader, caller) = (AtomicBool::new(false), std::thread::current().id());
    team().for_each(0..100, |_, _| {
        if std::thread::current().id() != caller && !has_reader.swap(true, Relaxed) {
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        while !has_reader.load(Relaxed) {
            std::thread::yield_now();
        }
    });
    println!("finished");
}
