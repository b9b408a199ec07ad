//! `reductions CASE N` does N of one construct in the default team, and with no arguments lists the cases.
//! `benches/scoreboard/scale.py` counts its instructions.

use omp_core::*;

/// Does the construct this many times.
type Case = fn(usize);

const CASES: [(&str, Case); 9] = [
    ("team_reduce", |count| (0..count).for_each(|_| assert_eq!(team().reduce(0..16, op::Sum, |_, _| 1), 16))),
    ("parallel_reduce", |count| (0..count).for_each(|_| assert!(team().parallel_reduce(op::And, |_| true)))),
    ("reduce", |count| repeat(count, |cx| assert_eq!(cx.reduce(items(cx), op::Min, |_, i| i), 0))),
    ("reduce_vec", |count| {
        repeat(count, |cx| assert_eq!(cx.reduce(items(cx), op::elementwise(1, op::Max), |_, _| vec![1]), [1]));
    }),
    ("reproducible", |count| {
        repeat(count, |cx| {
            let items = items(cx);
            assert!(cx.reproducible(1).reduce(items, op::And, |_, _| true));
        });
    }),
    ("single", |count| repeat(count, |cx| assert_eq!(cx.single(|_| 7), 7))),
    ("single_string", |count| repeat(count, |cx| assert_eq!(cx.single(|_| String::from("text")), "text"))),
    ("try_for_each", |count| repeat(count, |cx| assert_eq!(cx.try_for_each(items(cx), |_, i| Err(i)), Err(0)))),
    ("scan", |count| {
        repeat(count, |cx| cx.exclusive_scan(items(cx), op::Sum, |_, _| 1, |_, i, before| assert_eq!(before, i)));
    }),
];

/// One for each member.
fn items(cx: &Task) -> std::ops::Range<usize> {
    0..cx.num_threads()
}

fn repeat(count: usize, construct: impl Fn(&mut Member) + Sync) {
    parallel(|cx| (0..count).for_each(|_| construct(cx)));
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, count] = &arguments[..] else { return CASES.iter().for_each(|(name, _)| println!("{name}")) };
    let (_, case) = CASES.iter().find(|(known, _)| known == name).expect("the case is one of those listed");
    case(count.parse().expect("the count is a number"));
}
