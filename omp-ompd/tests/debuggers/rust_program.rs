//! `programs/nested.c` in Rust. This test runs itself as that program.

use omp_core::*;

pub const ARGUMENT: &str = "--be-the-program";

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn innermost() {
    std::hint::black_box(());
}

fn make_tasks(cx: &Task) {
    cx.taskgroup(|cx| cx.task(|cx| cx.taskgroup(|cx| cx.task(|_| innermost()))));
}

/// Nesting must be allowed by the environment.
pub fn run() {
    let count = Critical::new(0);
    team().num_threads(2).parallel(|_| {
        team().num_threads(3).parallel(|cx| {
            cx.barrier();
            team().when(false).parallel(|_| team().num_threads(1).parallel(|cx| make_tasks(cx)));
            cx.schedule(Schedule::Dynamic(1)).for_each(0..6, |cx, _| cx.critical(&count, |count| *count += 1));
            make_tasks(cx);
        });
    });
    team().for_each(0..30, |cx, _| {
        std::thread::sleep(std::time::Duration::from_micros(200));
        make_tasks(cx);
    });
}
