//! A Rust program that deadlocks. The test runs itself as this program.

use std::sync::Barrier;

use omp_core::*;

pub const ARGUMENT: &str = "--be-the-program";

#[inline(never)]
pub fn run() {
    // SAFETY: both calls take numbers, and concern this process alone.
    unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(std::os::unix::process::parent_id()));
        libc::alarm(120);
    }
    println!("started");
    let (accounts, both_hold_one) = ([Critical::new(0), Critical::new(0)], Barrier::new(2));
    team().num_threads(2).parallel(|cx| {
        let (cx, own) = (&**cx, cx.thread_num());
        cx.critical(&accounts[own], |from| {
            both_hold_one.wait();
            cx.critical(&accounts[1 - own], |to| std::mem::swap(from, to));
        });
    });
}
