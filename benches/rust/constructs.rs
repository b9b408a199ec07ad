//! The cost of each construct with an empty body, in a team of the default size.

use std::hint::black_box;
use std::time::Duration;

use criterion::Criterion;
use omp_core::*;

use crate::{group, time};

const ITEMS: usize = 1000;

/// The time in which every member of one region does `construct` `count` times.
fn in_region(count: u64, construct: impl Fn(&mut Member) + Sync) -> Duration {
    time(1, || parallel(|cx| (0..count).for_each(|_| construct(cx))))
}

fn nothing<T>(_: &Task, item: T) {
    black_box(item);
}

pub fn run(criterion: &mut Criterion) {
    let (section, own) = (Critical::new(0u64), ThreadPrivate::new(|| 0u64));
    let mut group = group(criterion, "construct", 1);
    let mut bench =
        |name: &str, timed: &dyn Fn(u64) -> Duration| _ = group.bench_function(name, |b| b.iter_custom(timed));

    bench("parallel", &|n| time(n, || parallel(|cx| nothing(cx, ()))));
    bench("parallel-for", &|n| time(n, || team().for_each(0..2, nothing)));
    bench("parallel-reduce", &|n| time(n, || team().reduce(0..2, op::Sum, |_, i| i)));
    bench("parallel-alone", &|n| time(n, || team().when(false).parallel(|cx| nothing(cx, ()))));
    bench("nested", &|n| time(n, || team().max_active_levels(2).parallel(|_| parallel(|cx| nothing(cx, ())))));
    bench("barrier", &|n| in_region(n, |cx| cx.barrier()));
    bench("single", &|n| in_region(n, |cx| cx.single(|_| ())));
    bench("single-value", &|n| in_region(n, |cx| _ = cx.single(|_| 1)));
    bench("reduce", &|n| in_region(n, |cx| _ = cx.reduce(0..2, op::Sum, |_, i| i)));
    bench("sections", &|n| in_region(n, |cx| cx.sections(&[&|_| (), &|_| ()])));
    bench("critical", &|n| in_region(n, |cx| cx.critical(&section, |count| *count += 1)));
    bench("thread-private", &|n| in_region(n, |cx| own.with(cx, |count| *count += 1)));
    bench("dynamic-1000", &|n| in_region(n, |cx| cx.schedule(Schedule::Dynamic(1)).for_each(0..ITEMS, nothing)));
    bench("depend-1000", &|n| {
        let cells = [0u64; 8].map(Dep::new);
        parallel_masked(|cx| time(n, || cx.taskgroup(|cx| create_dependent_tasks(cx, &cells))))
    });
}

fn create_dependent_tasks<'s>(cx: &Scope<'s>, cells: &'s [Dep<u64>; 8]) {
    for i in 0..ITEMS {
        cx.depend((cells[i % 8].inout(), cells[(i + 3) % 8].input())).task(|_, (to, from)| *to ^= !from);
    }
}
