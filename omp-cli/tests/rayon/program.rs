//! A program that knows only rayon. A comment in brackets names its line for the tests.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rayon::prelude::*;

fn nap(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[inline(never)]
fn prepare() {
    nap(600);
    std::hint::black_box(());
}

/// One thread of the pool waits for the input to end.
fn read_on_the_pool() {
    unsafe extern "C" {
        safe fn prctl(option: i32, argument: u64) -> i32;
    }
    const PR_SET_PTRACER: i32 = 0x5961_6d61;
    prctl(PR_SET_PTRACER, std::os::unix::process::parent_id().into());
    let has_started = AtomicBool::new(false);
    let wait = || {
        while !has_started.load(Relaxed) {
            nap(1);
        }
    };
    let read = || {
        has_started.store(true, Relaxed);
        println!("started");
        std::io::stdin().read_line(&mut String::new()).unwrap(); // [read]
    };
    rayon::join(wait, read); // [waits for the reader]
    println!("finished");
}

fn main() {
    if std::env::args().len() > 1 {
        return read_on_the_pool();
    }
    prepare();
    for _ in 0..std::hint::black_box(3) {
        (0..64).into_par_iter().for_each(|_| nap(5)); // [even]
    }
    rayon::join(|| nap(400), || nap(1)); // [uneven]
}
