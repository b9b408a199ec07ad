use omp_core::*;

fn in_a_region(mut n: u32) {
    parallel(|_| n += 1);
}

fn in_a_loop(mut n: u32) {
    team().for_each(0..9, |_, i| n += i);
}

fn in_the_macros_loop(mut n: u32) {
    parallel!(for i in 0..9 { n += i });
}

fn in_both_halves(cx: &Task, mut n: u32) {
    cx.join(|_| n += 1, |_| n += 2);
}

fn beside_a_pending_task(cx: &Task, mut n: u32) {
    cx.taskgroup(|cx| {
        cx.task(|_| n += 1);
        n += 2;
    });
}

fn main() {}
