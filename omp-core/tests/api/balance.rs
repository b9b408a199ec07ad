//! Combined loops that balance: at the top level, and inside another team.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use omp_core::*;

use crate::*;

fn balanced_teams() -> impl Iterator<Item = TeamBuilder> {
    crowds().flat_map(|team| [team, team.schedule(Schedule::Auto)])
}

/// A loop whose first `count` items end only once all of those have started. Returns the threads that ran them.
fn meeting(team: TeamBuilder, count: usize, len: usize) -> BTreeSet<usize> {
    let (started, threads) = (Count::default(), Mutex::new(BTreeSet::new()));
    team.for_each(0..len, |cx, i| {
        assert!(cx.thread_num() < cx.num_threads());
        if i < count {
            threads.lock().unwrap().insert(cx.thread_num());
            started.add();
            started.wait_for(count);
        }
    });
    threads.into_inner().unwrap()
}

#[test]
fn long_items_in_one_share_each_get_a_thread() {
    for size in [2, 3, 7, 64] {
        assert_eq!(meeting(team().num_threads(size), size, size * 500).len(), size);
    }
}

#[test]
fn a_loop_within_a_team_uses_its_idle_members() {
    for size in [2, 7, 64] {
        let outer = team().num_threads(size);
        outer.for_each(0..1, |_, _| assert_eq!(meeting(team(), size, 100).len(), size));
        outer.parallel_masked(|cx| cx.join(|_| assert_eq!(meeting(team(), size, 100).len(), size), |_| ()));
        outer.parallel(|cx| _ = cx.masked(|_| assert_eq!(meeting(team(), size, size).len(), size)));
    }
}

#[test]
fn a_nested_loop_that_asks_for_a_size_or_a_schedule_runs_alone() {
    team().num_threads(4).parallel_masked(|_| {
        for inner in [team().num_threads(3), team().when(false), team().schedule(Schedule::Static)] {
            inner.for_each(0..10, |cx, _| assert_eq!(cx.num_threads(), 1));
        }
    });
}

#[test]
fn a_nested_loop_runs_none_of_its_callers_other_tasks() {
    let lock = Mutex::new(());
    team().num_threads(3).parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            let _held = lock.lock().unwrap();
            (0..20).for_each(|_| cx.task(|_| drop(lock.lock().unwrap())));
            assert_eq!(team().reduce(0..64, op::Sum, |_, i| i), 2016);
        })
    });
}

#[test]
fn a_panic_in_a_nested_loop_leaves_the_team_whole() {
    team().num_threads(4).parallel(|cx| {
        let failing = AssertUnwindSafe(|| {
            team().for_each(0..1000, |_, i| {
                if i == 777 {
                    boom()
                }
            })
        });
        assert!(catch_unwind(failing).is_err());
        assert_eq!(cx.reduce(0..100, op::Sum, |_, i| i), 4950);
    });
}

/// Early items are slow, so their share is taken apart.
fn dawdle(i: usize) {
    if i < 40 {
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[test]
fn results_combine_in_order_however_the_loop_is_taken_apart() {
    let append = &op::custom(Vec::new, |left: Vec<usize>, right| [left, right].concat());
    let check = |team: TeamBuilder| {
        let folded = team.fold(0..300, append, |_, all, i| {
            dawdle(i);
            all.push(i);
        });
        let reduced = team.reduce(0..300, append, |_, i| {
            dawdle(i);
            vec![i]
        });
        assert!([folded, reduced].into_iter().all(|all| all.into_iter().eq(0..300)));
    };
    balanced_teams().for_each(check);
    crowds().for_each(|outer| outer.parallel_masked(|_| check(team())));
}

#[test]
fn a_floating_point_sum_repeats_whoever_runs_its_parts() {
    let sum = |team: TeamBuilder, slow: usize| {
        let term = |_: &Task, i: usize| {
            dawdle(i.wrapping_sub(slow));
            1.0 / (i + 1) as f64
        };
        team.reduce(0..30_000, op::Sum, term).to_bits()
    };
    for outer in balanced_teams() {
        let slow_parts = [30_000, 0, 14_000, 29_900];
        assert_eq!(slow_parts.map(|slow| sum(outer, slow)), [sum(outer, 30_000); 4]);
        outer.parallel_masked(|_| assert_eq!(slow_parts.map(|slow| sum(team(), slow)), [sum(team(), 30_000); 4]));
    }
}

#[test]
fn a_nested_construct_outlives_the_failure_of_its_team() {
    let items = &Count::default();
    let failing = || {
        team().num_threads(3).parallel(|cx| {
            if cx.thread_num() > 0 {
                boom();
            }
            cx.taskgroup(|outer| {
                while !outer.is_cancelled() {
                    std::thread::yield_now();
                }
                scope(|cx| (0..10).for_each(|_| cx.task(|_| _ = items.add())));
                parallel_masked(|cx| cx.taskloop(0..100, 1, |_, _| _ = items.add()));
                team().for_each(0..1000, |_, _| _ = items.add());
            });
        })
    };
    assert_panics("boom", failing);
    assert_eq!(items.get(), 1110);
}
