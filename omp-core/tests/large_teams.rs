//! The Rust constructs that pass values between members, in teams on both sides of each change in the tree's shape.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use omp_core::op::Reduce;
use omp_core::*;

const SIZES: [usize; 9] = [1, 2, 3, 8, 9, 16, 17, 65, 100];

/// An operator that does not commute, on values that need a drop.
fn concatenate() -> impl Reduce<Vec<usize>> + Copy {
    op::custom(Vec::new, |left: Vec<_>, right| [left, right].concat())
}

/// One that fits in a note: it joins two ranges, which must be neighbours.
fn join_ranges() -> impl Reduce<Option<(usize, usize)>> + Copy {
    let join = |left: Option<(usize, usize)>, right: Option<(usize, usize)>| match (left, right) {
        (Some((start, end)), Some((next, last))) => {
            assert_eq!(end, next);
            Some((start, last))
        }
        _ => left.or(right),
    };
    op::custom(|| None, join)
}

#[test]
fn parts_combine_in_thread_order() {
    for size in SIZES {
        let (team, all) = (|| team().num_threads(size), Vec::from_iter(0..300));
        assert_eq!(team().reduce(0..300, concatenate(), |_, i| vec![i]), all);
        assert_eq!(team().reproducible(7).reduce(0..300, concatenate(), |_, i| vec![i]), all);
        assert_eq!(team().parallel_reduce(concatenate(), |cx| vec![cx.thread_num()]), all[..size]);
        team().parallel(|cx| {
            for _ in 0..5 {
                assert_eq!(cx.reduce(0..300, concatenate(), |_, i| vec![i]), all);
                assert_eq!(cx.reduce(0..300, join_ranges(), |_, i| Some((i, i + 1))), Some((0, 300)));
                assert_eq!(cx.reproducible(7).reduce(0..300, join_ranges(), |_, i| Some((i, i + 1))), Some((0, 300)));
            }
        });
    }
}

#[test]
fn a_scan_gives_each_item_all_before_it() {
    for size in SIZES {
        team().num_threads(size).parallel(|cx| {
            let check = |_: &Task, i, before| assert_eq!(before, Vec::from_iter(0..i));
            cx.exclusive_scan(0..150, concatenate(), |_, i| vec![i], check);
            // More than one round of tiles.
            let check = |_: &Task, i, upto| assert_eq!(upto, Some((0, i + 1)));
            cx.inclusive_scan(0..size * 9000, join_ranges(), |_, i| Some((i, i + 1)), check);
        });
    }
}

#[test]
fn every_member_gets_a_singles_value_and_the_earliest_error() {
    for size in SIZES {
        team().num_threads(size).parallel(|cx| {
            for round in 0..5 {
                assert_eq!(cx.single(|_| round), round);
                assert_eq!(cx.single(|_| vec![round]), [round]);
                let fail = |i| if i % 40 == 30 + round { Err(i) } else { Ok(()) };
                assert_eq!(cx.try_for_each(0..400, |_, i| fail(i)), Err(30 + round));
                assert_eq!(cx.try_for_each(0..400, |_, i| fail(i).map_err(Box::new)), Err(Box::new(30 + round)));
            }
        });
    }
}

#[test]
fn no_copy_of_a_result_outlives_its_construct() {
    for size in SIZES {
        let token = Arc::new(());
        team().num_threads(size).parallel(|cx| {
            drop(cx.single(|_| token.clone()));
            cx.barrier();
            assert_eq!(Arc::strong_count(&token), 1);
        });
    }
}

#[test]
fn no_member_combines_more_than_its_children() {
    let calls = Vec::from_iter((0..256).map(|_| AtomicUsize::new(0)));
    team().num_threads(256).parallel(|cx| {
        let own = &calls[cx.thread_num()];
        let add = op::custom(
            || 0,
            |left, right| {
                own.fetch_add(1, SeqCst);
                left + right
            },
        );
        assert_eq!(cx.fold(0..256, add, |_, sum, _| *sum += 1), 256);
    });
    // The root has three children on each of four levels.
    assert_eq!(calls.iter().map(|count| count.load(SeqCst)).max(), Some(12));
}

#[test]
fn a_regions_operator_need_not_be_sync() {
    let calls = Cell::new(0);
    let add = op::custom(
        || 0,
        |left, right| {
            calls.update(|calls| calls + 1);
            left + right
        },
    );
    assert_eq!((team().num_threads(20).parallel_reduce(add, |_| 1), calls.get()), (20, 19));
}

#[test]
fn an_operator_that_panics_anywhere_in_the_tree_fails_the_team_and_leaks_nothing() {
    for (size, fatal) in [3, 9, 17].into_iter().flat_map(|size| (0..size - 1).map(move |fatal| (size, fatal))) {
        let (token, calls, team) = (Arc::new(()), AtomicUsize::new(0), || team().num_threads(size));
        let keep_left = |left, _| if calls.fetch_add(1, SeqCst) == fatal { resume_unwind(Box::new(7)) } else { left };
        let op = op::custom(|| token.clone(), keep_left);
        let constructs: [&dyn Fn(); 3] = [
            &|| drop(team().fold(0..0, op, |_, _, _| ())),
            &|| team().parallel(|cx| drop(cx.fold(0..0, op, |_, _, _| ()))),
            &|| team().inclusive_scan(0..1, op, |_, _| token.clone(), |_, _, _| ()),
        ];
        for construct in constructs {
            calls.store(0, SeqCst);
            assert_eq!(catch_unwind(AssertUnwindSafe(construct)).unwrap_err().downcast_ref(), Some(&7));
            assert_eq!(Arc::strong_count(&token), 1);
            assert_eq!(team().reduce(0..100, op::Sum, |_, i| i), 4950);
        }
    }
}

#[test]
fn a_member_that_leaves_for_the_regions_reduction_is_not_waited_for() {
    for (size, odd) in [3, 17].into_iter().flat_map(|size| [0, 1, size - 1].map(|odd| (size, odd))) {
        let body = |cx: &mut Member| if cx.thread_num() == odd { 0 } else { cx.single(|_| vec![1]).len() };
        let payload = catch_unwind(|| team().num_threads(size).parallel_reduce(op::Sum, body)).unwrap_err();
        assert!(payload.downcast_ref::<String>().unwrap().contains("different constructs"));
    }
}

#[test]
fn the_macros_reduction_on_a_region_is_shared_out_in_thread_order() {
    let (primary, elsewhere) = (std::thread::current().id(), AtomicUsize::new(0));
    let join = op::custom(Vec::new, |left: Vec<usize>, right| {
        elsewhere.fetch_add(usize::from(std::thread::current().id() != primary), SeqCst);
        [left, right].concat()
    });
    let mut nums = Vec::new();
    parallel!(num_threads(16) reduction(join: nums) |cx| nums.push(cx.thread_num()));
    assert_eq!((nums, elsewhere.into_inner()), (Vec::from_iter(0..16), 9));
}
