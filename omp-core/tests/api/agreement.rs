//! Members that meet different constructs get a panic, and never a hang.

use omp_core::*;

use crate::*;

/// Runs `body` with `true` for one member, which is the first, the last or one between.
#[track_caller]
fn assert_mismatch(body: impl Fn(&mut Member, bool) + Sync) {
    for size in [2, 3, 7, 64] {
        for odd in [0, size / 2, size - 1] {
            let region = || team().num_threads(size).parallel(|cx| body(cx, cx.thread_num() == odd));
            assert_panics("different constructs", region);
        }
    }
}

#[test]
fn one_member_leaves_early_or_stays_late() {
    assert_mismatch(|cx, odd| (0..usize::from(odd)).for_each(|_| cx.barrier()));
    assert_mismatch(|cx, odd| (0..3 - usize::from(odd)).for_each(|_| cx.barrier()));
}

#[test]
#[allow(clippy::if_same_then_else)]
fn nobody_passes_barriers_from_different_places() {
    let passed = Count::default();
    assert_mismatch(|cx, odd| {
        if odd {
            cx.barrier()
        } else {
            cx.barrier()
        }
        passed.add();
    });
    assert_eq!(passed.get(), 0);
}

#[test]
fn loops_differ_in_length_or_schedule() {
    for schedule in [Schedule::Static, Schedule::Dynamic(1), Schedule::Guided(1)] {
        assert_mismatch(|cx, odd| {
            let mut own = vec![0; if odd { 3 } else { 300 }];
            cx.schedule(schedule).for_each(&mut own, |_, x| *x += 1);
        });
        assert_mismatch(|cx, odd| {
            cx.schedule(if odd { schedule } else { Schedule::Dynamic(2) }).for_each(0..50, |_, _| ())
        });
    }
}

#[test]
fn a_mismatch_with_no_barrier_after_it_is_found_at_the_end() {
    assert_mismatch(|cx, odd| cx.nowait().for_each(0..usize::from(odd), |_, _| ()));
    assert_mismatch(|cx, odd| _ = odd.then(|| cx.nowait().single(|_| ())));
}

/// Two opposite Thue-Morse sequences have the same value under any polynomial hash.
#[test]
#[allow(clippy::if_same_then_else)]
fn constructs_differ_in_a_regular_pattern() {
    assert_mismatch(|cx, odd| {
        for index in 0..1024u32 {
            if (index.count_ones() % 2 == 0) == odd {
                cx.nowait().single(|_| ());
            } else {
                cx.nowait().single(|_| ());
            }
        }
    });
}

#[test]
fn results_differ_in_type() {
    fn single<T: Default + Clone + Send + Sync + 'static>(cx: &mut Member) {
        cx.single(|_| T::default());
    }
    assert_mismatch(|cx, odd| if odd { single::<u64>(cx) } else { single::<&str>(cx) });
    assert_mismatch(|cx, odd| if odd { single::<()>(cx) } else { single::<String>(cx) });
    assert_mismatch(|cx, odd| if odd { single::<Vec<u8>>(cx) } else { single::<String>(cx) });
}

#[test]
fn iterations_do_not_wait_for_a_member_that_is_elsewhere() {
    assert_mismatch(|cx, odd| if odd { cx.barrier() } else { cx.ordered(0..200, |_, _| (), drop) });
    for team in crowds() {
        assert_panics("different constructs", || {
            team.share(&mut [0; 200][..]).parallel(|cx, grid| {
                if cx.thread_num() > 0 {
                    cx.doacross(grid, [200], [[-1]], |_, _, _, _| ());
                }
            });
        });
    }
}

/// The grid is no part of the hash that members compare, so only the exact check can find this.
#[test]
fn no_iteration_of_a_doacross_runs_unless_all_members_name_one_grid() {
    for (team, odd) in crowds().flat_map(|team| [(team, 0), (team, 1)]) {
        let runs = Count::default();
        assert_panics("different constructs", || {
            team.share((&mut [0; 99][..], &mut [0; 99][..])).parallel(|cx, (usual, other)| {
                cx.doacross(other, [99], [[-1]], |_, _, _, _| ());
                let grid = if cx.thread_num() == odd { other } else { usual };
                cx.doacross(grid, [99], [[-1]], |_, _, _, _| _ = runs.add());
            });
        });
        assert_eq!(runs.get(), 0);
    }
}

#[test]
fn chunk_sizes_differ_only_in_their_top_bit() {
    let chunk = |odd| Schedule::Cyclic(1 + usize::from(odd) * (usize::MAX / 2 + 1));
    assert_mismatch(|cx, odd| cx.schedule(chunk(odd)).for_each(0..50, |_, _| ()));
}

/// If the loop began with a barrier of its own, the other member would pass, and write what the loop is reading.
#[test]
fn no_loop_is_so_long_that_it_stands_in_for_a_barrier() {
    for schedule in SCHEDULES {
        let (arriving, passed) = (Count::default(), Count::default());
        assert_panics("boom", || {
            team().num_threads(2).parallel(|cx| {
                if cx.thread_num() == 0 {
                    arriving.wait_for(1);
                    cx.nowait().schedule(schedule).for_each(0..usize::MAX, |_, _| boom());
                } else {
                    arriving.add();
                    cx.barrier();
                    passed.add();
                }
            })
        });
        assert_eq!(passed.get(), 0);
    }
}

/// In a debug build, a new team is a few regions short of the phase at which its tokens repeat. The first barriers decide
/// which construct meets that.
#[test]
fn tokens_are_compared_alike_on_both_sides_of_their_limit() {
    const BARRIERS: &str = "FIRST_BARRIERS";
    let Ok(barriers) = std::env::var(BARRIERS) else {
        for (size, barriers) in ["3", "12"].into_iter().flat_map(|size| (0..10).map(move |count| (size, count))) {
            rerun(&["tokens_are_compared_alike"], &[("OMP_NUM_THREADS", size), (BARRIERS, &barriers.to_string())]);
        }
        return;
    };
    parallel(|cx| (0..barriers.parse::<u32>().unwrap()).for_each(|_| cx.barrier()));
    for _ in 0..16 {
        parallel(|cx| assert_eq!(cx.reduce(0..9, op::Sum, |_, i| i), 36));
        let last_stays = |cx: &mut Member| (0..(cx.thread_num() + 1) / cx.num_threads()).for_each(|_| cx.barrier());
        assert_panics("different constructs", || parallel(last_stays));
    }
}
