use std::fmt::Debug;
use std::time::Duration;

use omp_core::*;

use crate::*;

/// The items of `source`, in order.
fn items<T: Send, S: Source + Send + for<'x> Lend<'x, Item = T>>(source: S) -> Vec<T> {
    let join = op::custom(Vec::new, |mut left: Vec<T>, right| {
        left.extend(right);
        left
    });
    team().num_threads(3).fold(source, join, |_, all, item| all.push(item))
}

#[track_caller]
fn assert_runs_as_it_iterates<T, S>(source: S)
where
    T: Send + PartialEq + Debug,
    S: Source + Send + Clone + for<'x> Lend<'x, Item = T> + Iterator<Item = T>,
{
    assert_eq!(items(source.clone()), source.collect::<Vec<_>>());
}

#[test]
fn each_iteration_runs_once() {
    for team in scheduled_teams() {
        for len in [0, 1, 5, 1000] {
            let mut counts = vec![0; len];
            team.for_each(&mut counts, |_, count| *count += 1);
            team.share(&mut counts[..]).parallel(|cx, counts| cx.for_each(counts.iter_mut(), |_, n| *n += 1));
            assert_eq!(counts, vec![2; len], "{team:?}");
        }
    }
}

#[test]
fn members_run_ahead_through_nowait_loops() {
    for team in teams() {
        let (runs, ahead) = (Count::default(), Count::default());
        team.parallel(|cx| {
            ahead.wait_for(usize::from(cx.thread_num() > 0));
            for schedule in SCHEDULES {
                cx.nowait().schedule(schedule).for_each(0..100, |_, _| _ = runs.add());
            }
            ahead.add();
        });
        assert_eq!(runs.get(), 100 * SCHEDULES.len());
    }
}

#[test]
fn static_schedules_give_each_member_its_promised_iterations() {
    let owners = |schedule| {
        let mut owners = [0; 8];
        team().num_threads(3).schedule(schedule).for_each(&mut owners, |cx, owner| *owner = cx.thread_num());
        owners
    };
    assert_eq!(owners(Schedule::Static), [0, 0, 0, 1, 1, 1, 2, 2]);
    assert_eq!(owners(Schedule::Cyclic(2)), [0, 0, 1, 1, 2, 2, 0, 0]);
    assert_eq!(owners(Schedule::Cyclic(usize::MAX)), [0; 8]);
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_of_any_type_and_step_reach_their_limits() {
    assert_runs_as_it_iterates(i8::MIN..=i8::MAX);
    assert_runs_as_it_iterates((i8::MIN..=i8::MAX).step_by(255));
    assert_runs_as_it_iterates((i16::MIN..i16::MAX).step_by(9000));
    assert_runs_as_it_iterates((0..=u8::MAX).rev());
    assert_runs_as_it_iterates((0..100u32).rev().step_by(7));
    assert_runs_as_it_iterates((0..100usize).step_by(7).rev());
    assert_runs_as_it_iterates(u64::MAX - 5..=u64::MAX);
    assert_runs_as_it_iterates((isize::MIN as i64..isize::MAX as i64).step_by(1 << (usize::BITS - 2)));
    assert_runs_as_it_iterates(i128::MIN..i128::MIN + 5);
    assert_runs_as_it_iterates(u128::MAX - 5..=u128::MAX);
    assert_runs_as_it_iterates(5..2);
}

#[test]
fn a_range_that_is_wider_than_usize_runs_if_it_has_few_steps() {
    let (all, wide) = (0..=usize::MAX as u64, 1u128 << (usize::BITS + 6));
    for step in [usize::MAX / 16 + 1, usize::MAX / 16 + 2, usize::MAX / 3, usize::MAX - 1, usize::MAX] {
        assert_runs_as_it_iterates(all.clone().step_by(step));
        assert_runs_as_it_iterates((isize::MIN as i64..=isize::MAX as i64).rev().step_by(step));
        assert_runs_as_it_iterates((0..=usize::MAX).step_by(step));
        assert_runs_as_it_iterates((0..usize::MAX).step_by(step).rev());
        assert_runs_as_it_iterates((wide as i128 / -2..wide as i128 / 2).step_by(step));
        assert_runs_as_it_iterates((i128::MIN..i128::MIN + wide as i128 + 1).rev().step_by(step));
        assert_runs_as_it_iterates((u128::MAX - wide..=u128::MAX).step_by(step));
        assert_runs_as_it_iterates((0..=1u128 << usize::BITS).rev().step_by(step));
    }
    assert_eq!(team().try_for_each(all.step_by(2), |_, i| if i < 4 { Ok(()) } else { Err(i) }), Err(4));
    assert!(items(collapse([0..u128::MAX, 0..0])).is_empty());
}

#[test]
fn collapse_yields_the_nest_in_order() {
    let nest = (-1..2).flat_map(|i| (0..4).flat_map(move |j| (5..7).map(move |k| [i, j, k])));
    assert_eq!(items(collapse([-1..2, 0..4, 5..7])), nest.collect::<Vec<_>>());
    assert!(items(collapse([0..usize::MAX, 0..usize::MAX, 0..0])).is_empty());
    assert_eq!(items((collapse([0..2, 0..3]), collapse([0..3, 0..2])))[4], ([1, 1], [2, 0]));
}

#[test]
fn chunks_cover_the_slice_and_the_last_may_be_short() {
    let (from, mut to) = ([1, 2, 3, 4, 5], [0; 5]);
    team().for_each((chunks_mut(&mut to, 2), chunks(&from, 2)), |_, (to, from)| to.copy_from_slice(from));
    assert_eq!(to, from);
    assert_eq!(team().reduce(chunks(&[(); 7], usize::MAX), op::Sum, |_, chunk| chunk.len()), 7);
}

#[test]
fn bad_arguments_name_their_cause() {
    assert_panics("more than", || items(collapse([0..u128::MAX, 0..1])));
    assert_panics("more than", || team().for_each((0..u128::MAX).rev().step_by(1000), |_, _| ()));
    assert_panics("more than", || team().for_each(0..=u64::MAX, |_, _| ()));
    assert_panics("more than", || team().for_each((0..=usize::MAX as u64).step_by(1), |_, _| ()));
    assert_panics("more than", || items(collapse([0..usize::MAX, 0..2])));
    assert_panics("[3, 4]", || team().for_each((0..3, &[0; 4]), |_, _| ()));
    assert_panics("[3, 4]", || parallel(|cx| cx.for_each((0..3, 0..4), |_, _| ())));
    assert_panics("at least one element", || team().for_each(chunks(&[1], 0), |_, _| ()));
    assert_panics("Dynamic(0)", || team().schedule(Schedule::Dynamic(0)));
    assert_panics("block size", || team().reproducible(0));
}

#[test]
fn ordered_results_arrive_in_order() {
    for team in scheduled_teams() {
        let mut seen = Vec::new();
        team.ordered(0..70, |_, i| i, |i| seen.push(i));
        let seen = std::sync::Mutex::new(seen);
        team.parallel(|cx| cx.ordered(70..140, |_, i| i, |i| seen.lock().unwrap().push(i)));
        assert!(seen.into_inner().unwrap().into_iter().eq(0..140));
    }
}

#[test]
fn an_error_ends_a_loop_that_would_never_finish() {
    for team in scheduled_teams() {
        let check = |_: &Task, i: usize| if i == 3 { Err(i.to_string()) } else { Ok(()) };
        assert_eq!(team.try_for_each(0..usize::MAX / 4, check), Err("3".into()));
        team.parallel(|cx| {
            assert_eq!(cx.try_for_each(0..usize::MAX / 4, check), Err("3".into()));
            assert_eq!(cx.try_for_each(4..100, check), Ok(()));
            assert_eq!(cx.reduce(0..100, op::Sum, |_, i| i), 4950);
        });
    }
}

#[test]
fn of_several_errors_every_member_gets_the_earliest() {
    for team in teams() {
        let started = Count::default();
        team.parallel(|cx| {
            let size = cx.num_threads();
            let fail = |_: &Task, i| {
                started.add();
                started.wait_for(size);
                Err(i)
            };
            assert_eq!(cx.try_for_each(0..size, fail), Err(0));
        });
    }
}

/// The first iteration is slow, so that later ones fail before its member has come far.
#[test]
fn the_error_is_that_of_a_serial_loop_and_all_before_it_have_run() {
    for (team, first) in scheduled_teams().flat_map(|team| [(team, 3), (team, 400), (team, 998)]) {
        let (passed, failed) = (Count::default(), Count::default());
        let body = |_: &Task, i: usize| {
            if i == 0 {
                (0..20).take_while(|_| failed.get() == 0).for_each(|_| std::thread::sleep(Duration::from_micros(100)));
            }
            if i < first { &passed } else { &failed }.add();
            if i < first { Ok(()) } else { Err(i) }
        };
        assert_eq!((team.try_for_each(0..1000, body), passed.get()), (Err(first), first), "{team:?}");
        failed.0.store(0, SeqCst);
        team.parallel(|cx| {
            assert_eq!(cx.try_for_each(0..9, |_, i| Err(i)), Err(0));
            assert_eq!((cx.try_for_each(0..1000, body), passed.get()), (Err(first), 2 * first));
        });
    }
}

#[test]
fn scans_keep_the_order_of_their_operands() {
    // Affine maps compose, but do not commute.
    let then = |(a, b): (u64, u64), (c, d): (u64, u64)| (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d));
    let compose = op::custom(|| (1, 0), then);
    for (team, len) in teams().flat_map(|team| [0, 3, 60_000].map(|len| (team, len))) {
        let maps: Vec<_> = (0..len).map(|i| (2 * i + 3, i)).collect();
        let expected = maps.iter().scan((1, 0), |so_far, &map| {
            *so_far = then(*so_far, map);
            Some(*so_far)
        });
        let (mut inclusive, mut exclusive) = (maps.clone(), maps.clone());
        team.inclusive_scan(&mut inclusive, compose, |_, map| *map, |_, map, prefix| *map = prefix);
        team.share(&mut exclusive[..]).parallel(|cx, maps| {
            cx.exclusive_scan(maps.iter_mut(), compose, |_, map| *map, |_, map, prefix| *map = prefix);
        });
        assert!(inclusive.iter().copied().eq(expected));
        assert!(exclusive.into_iter().eq([(1, 0)].into_iter().chain(inclusive).take(maps.len())));
    }
}
