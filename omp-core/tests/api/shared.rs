use std::panic::{AssertUnwindSafe, catch_unwind};

use omp_core::*;

use crate::*;

/// Checks that `body` panics with `text` in each of `teams`, given a shared buffer of twelve numbers.
#[track_caller]
fn assert_refused(
    teams: impl Iterator<Item = TeamBuilder>,
    text: &str,
    body: impl Fn(&mut Member, &Shared<[u32]>) + Sync,
) {
    teams.for_each(|team| assert_panics(text, || team.share(&mut [0; 12][..]).parallel(|cx, data| body(cx, data))));
}

#[test]
fn buffers_change_roles_at_each_barrier() {
    for team in scheduled_teams() {
        let (mut a, mut b, mut log) = (vec![1u64; 50], vec![0; 50], Vec::new());
        team.share((&mut a[..], &mut b[..], &mut log)).parallel(|cx, (mut old, mut new, log)| {
            for _ in 0..3 {
                let total = cx.reduce((new.iter_mut(), old.iter()), op::Sum, |cx, (new, &own)| {
                    *new = own + old.read(cx)[49];
                    *new
                });
                cx.single_mut(log, |_, log| log.push(total));
                (old, new) = (new, old);
            }
            assert_eq!(log.read(cx), &[100, 200, 400]);
        });
        assert_eq!(b, [8; 50]);
    }
}

#[test]
fn tasks_read_a_buffer_in_their_members_phase() {
    for team in teams() {
        team.share(&mut [0u32; 12][..]).parallel(|cx, data| {
            cx.for_each(data.iter_mut(), |_, x| *x = 1);
            cx.taskloop(0..12, 1, |cx, i| assert_eq!(data.read(cx)[i], 1));
        });
    }
}

#[test]
fn reading_and_writing_in_one_phase_panics() {
    let text = "both read and written";
    assert_refused(teams(), text, |cx, data| cx.for_each(data.iter_mut(), |cx, x| *x = data.read(cx)[0]));
    assert_refused(teams(), text, |cx, data| cx.for_each((data.iter(), data.iter_mut()), |_, _| ()));
    assert_refused(teams(), text, |cx, data| cx.single_mut(data, |cx, all| all[0] = data.read(cx)[1]));
    assert_refused(teams(), text, |cx, data| {
        cx.masked(|cx| _ = data.read(cx));
        cx.for_each(data.iter_mut(), |_, _| ());
    });
    assert_refused(teams(), text, |cx, data| {
        cx.nowait().for_each(data.iter_mut(), |_, _| ());
        cx.taskgroup(|cx| cx.task(|cx| _ = data.read(cx)));
    });
    // These constructs synchronise inside, which must not count as a new phase.
    assert_refused(teams(), text, |cx, data| cx.ordered(data.iter_mut(), |cx, _| data.read(cx)[0], drop));
    assert_refused(teams(), text, |cx, data| {
        cx.inclusive_scan(data.iter_mut(), op::Sum, |_, x| *x, |cx, x, _| *x = data.read(cx)[0]);
    });
    assert_refused(teams(), text, |cx, data| cx.doacross(data, [12], [], |cx, _, x, []| *x = data.read(cx)[0]));
}

#[test]
fn writing_twice_in_one_phase_panics() {
    let text = "written twice";
    assert_refused(teams(), text, |cx, data| cx.for_each((data.iter_mut(), data.iter_mut()), |_, _| ()));
    assert_refused(teams(), text, |cx, data| (0..2).for_each(|_| cx.nowait().for_each(data.iter_mut(), |_, _| ())));
    assert_refused(teams(), text, |cx, data| (0..2).for_each(|_| _ = cx.nowait().single_mut(data, |_, _| ())));
}

#[test]
fn members_that_would_divide_a_buffer_differently_panic_before_two_write() {
    type Write = fn(&mut Member, &Shared<[u32]>, usize, &dyn Fn());
    let writes: [Write; 3] = [
        |cx, data, odd, body| cx.for_each(data.chunks_mut(6 + odd), |_, _| body()),
        |cx, data, odd, body| cx.schedule(Schedule::Cyclic(1 + odd)).for_each(data.iter_mut(), |_, _| body()),
        |cx, data, odd, body| {
            // This moves one member's idea of the team's cursor, which deals the chunks out.
            cx.nowait().schedule(Schedule::Guided(1)).for_each(0..odd, |_, _| ());
            cx.schedule(Schedule::Dynamic(1)).for_each(data.iter_mut(), |_, _| body());
        },
    ];
    for write in writes {
        let writers = ThreadPrivate::new(|| ());
        assert_refused(crowds().take(1), "different", |cx, data| {
            write(cx, data, cx.thread_num(), &|| parallel_masked(|cx| writers.with(cx, |()| ())));
        });
        assert!(writers.into_values().count() <= 1);
    }
}

#[test]
fn another_team_cannot_use_a_buffer() {
    assert_refused(teams(), "another team", |_, data| parallel(|cx| _ = data.read(cx)));
    assert_refused(teams(), "another team", |_, data| parallel(|cx| cx.for_each(data.iter_mut(), |_, _| ())));
}

/// The others may still pass the barrier that it gave up at, and write in the next phase.
#[test]
fn a_member_that_was_released_from_a_barrier_cannot_read_again() {
    let (waiting, reads) = (Count::default(), Count::default());
    assert_refused(crowds().take(1), "boom", |cx, data| {
        if cx.thread_num() == 0 {
            waiting.wait_for(1);
            boom();
        }
        data.read(cx);
        // The team fails only once this member is inside the construct.
        let _ = catch_unwind(AssertUnwindSafe(|| cx.for_each(0..2, |_, _| _ = waiting.add())));
        data.read(cx);
        reads.add();
    });
    assert_eq!(reads.get(), 0);
}

#[test]
fn a_wavefront_matches_the_serial_order() {
    let (shape, sinks) = ([6, 5, 4], [[-1, 1, 0], [0, -1, 2], [0, 0, -1], [-2, 0, 0]]);
    let run = |team: TeamBuilder| {
        let mut grid = vec![0u64; 120];
        team.share(&mut grid[..]).parallel(|cx, grid| {
            cx.doacross(grid, shape, sinks, |_, [i, j, k], cell, earlier| {
                assert_eq!(earlier.map(|sink| sink.is_some()), [i > 0 && j < 4, j > 0 && k < 2, k > 0, i > 1]);
                assert!(earlier.iter().flatten().all(|&&sink| sink > 0));
                *cell = earlier.into_iter().flatten().sum::<u64>() + (1 + i + j * k) as u64;
            });
        });
        grid
    };
    let serial = run(team().num_threads(1));
    scheduled_teams().for_each(|team| assert_eq!(run(team), serial));
}

#[test]
fn a_wavefront_checks_its_shape_and_sinks() {
    for sink in [[0, 0], [0, 1], [1, -1]] {
        assert_refused(teams(), "not earlier", |cx, data| cx.doacross(data, [3, 4], [sink], |_, _, _, _| ()));
    }
    assert_refused(teams(), "shape [3, 5]", |cx, data| cx.doacross(data, [3, 5], [], |_, _, _, _| ()));
    let empty: &mut [u8] = &mut [];
    team().share(empty).parallel(|cx, grid| cx.doacross(grid, [usize::MAX, 0], [[-1, 0]], |_, _, _, _| boom()));
}
