use omp_core::*;

use crate::*;

#[test]
fn built_in_operators_match_a_serial_fold() {
    let numbers: Vec<i64> = (1..=20).map(|i| i * 7 % 11 - 12).collect();
    let serial = |combine: fn(i64, i64) -> i64| numbers.iter().copied().reduce(combine).unwrap();
    for team in teams() {
        let ops = (op::Sum, op::Product, op::Min, op::Max, op::BitAnd, op::BitOr, op::BitXor);
        let found: [i64; 7] = team.reduce(&numbers, ops, |_, &x| (x, x, x, x, x, x, x)).into();
        assert_eq!(
            found,
            [|a, b| a + b, |a, b| a * b, i64::min, i64::max, |a, b| a & b, |a, b| a | b, |a, b| a ^ b].map(serial)
        );
        assert_eq!(team.reduce(&numbers, (op::And, op::Or), |_, &x| (x < -2, x == -2)), (false, true));
    }
}

#[test]
fn an_empty_loop_gives_the_identity() {
    for team in teams().chain([team().reproducible(4)]) {
        assert_eq!(team.reduce(0..0, (op::Min, op::Product), |_, _| (0.0, 0u8)), (f64::INFINITY, 1));
        team.parallel(|cx| assert_eq!(cx.reduce(0..0, op::Max, |_, _| 0), i32::MIN));
    }
}

#[test]
fn every_member_gets_the_result_however_large() {
    for team in scheduled_teams() {
        team.parallel(|cx| {
            assert_eq!(cx.reduce(0..1000u64, op::Sum, |_, i| i), 499_500);
            assert_eq!(cx.fold(0..640usize, op::Sum, |_, bins: &mut [u64; 64], i| bins[i % 64] += 1), [10; 64]);
            assert_eq!(
                cx.fold(0..9, op::elementwise(3, op::Max), |_, tops: &mut Vec<_>, i| tops[i % 3] = i.max(tops[i % 3])),
                [6, 7, 8]
            );
        });
    }
}

/// They have both signs and many sizes, and the same bits with every system's maths library.
fn terms() -> Vec<f64> {
    (1..3000).map(|i| f64::from(i * 7919 % 1999 - 999) / 997.0 * f64::from(1 << (i % 29))).collect()
}

/// Adds from left to right, but in a team of more than eight, each four neighbours first.
fn sum_in_tree(mut sums: Vec<f64>) -> f64 {
    let width = if sums.len() <= 8 { 8 } else { 4 };
    while sums.len() > 1 {
        sums = sums.chunks(width).map(|group| group.iter().sum()).collect();
    }
    sums[0]
}

#[test]
fn a_static_sum_is_that_of_the_blocks_in_thread_order() {
    let terms = &terms()[..2 * 3 * 7 * 64];
    for size in SIZES {
        let expected = sum_in_tree(terms.chunks(terms.len() / size).map(|block| block.iter().sum()).collect());
        assert_eq!(team().num_threads(size).schedule(Schedule::Static).reduce(terms, op::Sum, |_, &x| x), expected);
        team().num_threads(size).parallel(|cx| assert_eq!(cx.reduce(terms, op::Sum, |_, &x| x), expected));
    }
}

#[test]
fn a_reproducible_sum_depends_on_neither_size_nor_schedule() {
    let terms = terms();
    let expected: f64 = terms.chunks(37).map(|block| block.iter().sum::<f64>()).sum();
    assert_ne!(expected, terms.iter().sum());
    for team in scheduled_teams() {
        assert_eq!(team.reproducible(37).reduce(&terms, op::Sum, |_, &x| x), expected);
        team.parallel(|cx| assert_eq!(cx.reproducible(37).reduce(&terms, op::Sum, |_, &x| x), expected));
    }
}

#[test]
fn a_result_may_borrow_from_the_source() {
    let words = ["a", "longest", "word"].map(String::from);
    let longer = op::custom(|| "", |left: &str, right: &str| if right.len() > left.len() { right } else { left });
    assert_eq!(team().reduce(&words, longer, |_, word| word.as_str()), "longest");
}

#[test]
fn tasks_add_to_a_reducer_from_any_depth() {
    fn visit<'s>(cx: &Scope<'s>, depth: usize, levels: &'s Reducer<[u32; 8], op::Sum>) {
        levels.update(cx, |levels| levels[depth] += 1);
        (0..if depth < 7 { 2 } else { 0 }).for_each(|_| cx.task(move |cx| visit(cx, depth + 1, levels)));
    }
    for team in teams() {
        let levels = Reducer::new(op::Sum);
        team.parallel_masked(|cx| cx.taskgroup(|cx| visit(cx, 0, &levels)));
        assert_eq!(levels.finish(), [1, 2, 4, 8, 16, 32, 64, 128]);
    }
}

#[test]
fn a_small_team_scans_large_values_in_the_order_of_small_ones() {
    fn scan<const N: usize>(threads: usize) -> Vec<u64> {
        let mut bits = vec![0; 100_000];
        let input = |_: &Task, (i, _): (usize, &mut u64)| [1.0 / (i + 1) as f64; N];
        team()
            .num_threads(threads)
            .inclusive_scan(indexed(&mut bits), op::Sum, input, |_, (_, out), sum| *out = sum[0].to_bits());
        bits
    }
    assert!([2, 3, 8].into_iter().all(|threads| scan::<8>(threads) == scan::<1>(threads)));
}
