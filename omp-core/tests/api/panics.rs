//! A panic anywhere reaches the caller, leaves nobody waiting, and drops what it skips.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use omp_core::*;

use crate::*;

fn boom_if(condition: bool) {
    if condition {
        boom();
    }
}

#[test]
fn in_a_member_while_the_others_wait() {
    for team in teams() {
        let passed = Count::default();
        assert_panics("boom", || {
            team.parallel(|cx| {
                boom_if(cx.thread_num() == cx.num_threads() / 2);
                cx.barrier();
                passed.add();
            });
        });
        assert_eq!(passed.get(), 0);
    }
}

#[test]
fn in_every_member_at_once() {
    teams().for_each(|team| assert_panics("boom", || team.parallel(|_| boom())));
    teams().for_each(|team| assert_panics("boom", || team.parallel_masked(|_| boom())));
}

#[test]
fn in_a_loop_of_any_kind() {
    for team in scheduled_teams() {
        let team = || team;
        assert_panics("boom", || team().for_each(0..100, |_, i| boom_if(i == 40)));
        assert_panics("boom", || {
            team().parallel(|cx| {
                loop {
                    cx.for_each(0..100, |_, i| boom_if(i == 40))
                }
            })
        });
        assert_panics("boom", || team().ordered(0..100, |_, i| boom_if(i == 40), drop));
        assert_panics("boom", || {
            team().share(&mut [0; 100][..]).parallel(|cx, grid| {
                cx.doacross(grid, [100], [[-1]], |_, [i], cell, [before]| {
                    assert_eq!(before.unwrap_or(&1), &1, "an unfinished sink was lent");
                    boom_if(i == 40);
                    *cell = 1;
                });
            });
        });
    }
}

#[test]
fn no_later_iteration_takes_its_turn_after_one_in_order() {
    for team in scheduled_teams() {
        let mut seen = Vec::new();
        assert_panics("boom", || {
            team.ordered(
                0..100,
                |_, i| i,
                |i| {
                    boom_if(i == 40);
                    seen.push(i)
                },
            )
        });
        assert!(seen.into_iter().eq(0..40));
    }
}

#[test]
fn in_single_sections_critical_or_a_scan() {
    let section = Critical::new(0);
    for team in teams() {
        let team = || team;
        assert_panics("boom", || team().parallel(|cx| _ = cx.single::<String>(|_| boom())));
        assert_panics("boom", || team().parallel(|cx| cx.sections(&[&|_| (), &|_| boom()])));
        assert_panics("boom", || team().parallel(|cx| cx.critical(&section, |_| boom())));
        assert_panics("boom", || team().inclusive_scan(0..99, op::Sum, |_, i| i, |_, i, _| boom_if(i == 40)));
    }
    assert_eq!(parallel_masked(|cx| cx.critical(&section, |value| *value)), 0);
}

#[test]
fn in_an_operator_drops_every_partial_result() {
    for team in teams() {
        let count = Count::default();
        let failing = op::custom(|| count.clone(), |_, _| boom());
        assert_panics("boom", || team.reduce(0..9, failing, |_, _| count.clone()));
        assert_panics("boom", || team.reproducible(1).parallel(|cx| _ = cx.fold(0..9, failing, |_, _, _| ())));
        assert_panics("boom", || team.parallel(|cx| _ = cx.fold(0..9, failing, |_, _, i| boom_if(i == 8))));
        assert_eq!(count.clones(), 0);
    }
}

#[test]
fn catching_one_that_has_left_a_construct_does_not_revive_the_team() {
    for team in teams() {
        let bodies = Count::default();
        assert_panics("was caught", || {
            team.parallel(|cx| {
                let _ = catch_unwind(AssertUnwindSafe(|| cx.single::<()>(|_| boom())));
                let _ = catch_unwind(AssertUnwindSafe(|| cx.for_each(0..100, |_, _| _ = bodies.add())));
            });
        });
        assert_eq!(bodies.get(), 0);
    }
}

#[test]
fn catching_one_from_a_task_or_an_inner_region_leaves_the_team_whole() {
    for team in teams() {
        team.parallel(|cx| {
            assert!(catch_unwind(AssertUnwindSafe(|| cx.taskgroup(|cx| cx.task(|_| boom())))).is_err());
            assert!(catch_unwind(AssertUnwindSafe(|| cx.join(|_| (), |_| boom()))).is_err());
            assert!(catch_unwind(|| parallel(|_| boom())).is_err());
            assert_eq!(cx.reduce(0..10, op::Sum, |_, i| i), 45);
        });
    }
}

#[test]
fn in_a_nested_team_fails_the_outer_one() {
    assert_panics("boom", || {
        team().num_threads(3).max_active_levels(2).parallel(|outer| {
            let is_odd = outer.thread_num() == 1;
            team().num_threads(3).parallel(|cx| {
                boom_if(is_odd && cx.thread_num() == 2);
                cx.barrier()
            });
            outer.barrier();
        });
    });
}

#[test]
fn join_waits_for_a_running_half_before_it_unwinds() {
    let (started, failing, finished) = (Count::default(), Count::default(), Count::default());
    assert_panics("boom", || {
        team().num_threads(2).parallel_masked(|cx| {
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                cx.join(
                    |_| {
                        started.wait_for(1);
                        failing.add();
                        boom()
                    },
                    |_| {
                        started.add();
                        failing.wait_for(1);
                        finished.add()
                    },
                )
            }));
            assert_eq!(finished.get(), 1);
            outcome.map_err(std::panic::resume_unwind)
        })
    });
}

#[test]
fn in_a_task_or_its_creator_drops_the_tasks_that_are_skipped() {
    for (team, in_creator) in teams().flat_map(|team| [(team, false), (team, true)]) {
        let (count, dep) = (Count::default(), Dep::new(()));
        assert_panics("boom", || {
            team.parallel_masked(|cx| {
                cx.taskgroup(|cx| {
                    for i in 0..500 {
                        let [a, b, c] = [(); 3].map(|()| count.clone());
                        cx.task(move |cx| {
                            cx.task(move |_| {
                                a.add();
                                boom_if(i == 9 && !in_creator)
                            })
                        });
                        cx.depend(dep.inout()).task(move |_, ()| _ = b.add());
                        cx.detached(move |_, _event| _ = c.add());
                    }
                    boom_if(in_creator);
                });
            });
        });
        assert_eq!(count.clones(), 0);
    }
}

#[test]
fn in_a_taskloop_or_in_the_destructor_of_a_skipped_task() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            boom();
        }
    }
    for team in teams() {
        assert_panics("boom", || team.parallel_masked(|cx| cx.taskloop(0..999, 1, |_, i| boom_if(i == 500))));
        let bomb = Bomb;
        assert_panics("boom", || {
            team.parallel_masked(|cx| {
                cx.taskgroup(|cx| {
                    cx.cancel();
                    cx.task(|_| drop(bomb))
                })
            })
        });
    }
}

#[test]
fn a_taskgroup_of_a_failed_team_does_not_return_as_if_done() {
    let (inside, returned) = (Count::default(), Count::default());
    assert_panics("boom", || {
        team().num_threads(2).parallel(|cx| {
            cx.masked(|_| {
                inside.wait_for(1);
                boom()
            });
            cx.taskgroup(|cx| {
                inside.add();
                while !cx.is_cancelled() {
                    std::thread::yield_now();
                }
                cx.task(|_| ());
            });
            returned.add();
        });
    });
    assert_eq!(returned.get(), 0);
}

#[test]
fn a_taskgroup_waits_for_no_event_after_one() {
    for (team, in_creator) in teams().flat_map(|team| [(team, false), (team, true)]) {
        let (events, successors, dep) = (Mutex::new(Vec::new()), Count::default(), Dep::new(()));
        let keep = |event| events.lock().unwrap().push(event);
        team.parallel_masked(|cx| {
            assert_panics("boom", || {
                cx.taskgroup(|cx| {
                    cx.depend(dep.inout()).when(false).detached(|_, _, event| keep(event));
                    cx.depend(dep.inout()).task(|_, _| _ = successors.add());
                    for i in 0..100 {
                        cx.when(i % 2 == 0).detached(move |_, event| {
                            if i % 3 == 0 {
                                keep(event)
                            }
                        });
                    }
                    boom_if(in_creator);
                    cx.task(|_| boom());
                })
            });
            // The old events must not fulfil the tasks that have their records now.
            cx.taskgroup(|cx| {
                let old = std::mem::take(&mut *events.lock().unwrap());
                cx.depend(dep.inout()).when(false).detached(|_, _, event| keep(event));
                cx.depend(dep.inout()).task(|_, _| _ = successors.add());
                drop(old);
                assert_panics("boom", || cx.taskgroup(|_| boom()));
                cx.taskyield();
                assert_eq!(successors.get(), 0);
                events.lock().unwrap().clear();
            });
        });
        assert_eq!(successors.get(), 1);
    }
}

#[test]
fn a_failed_team_waits_for_no_event() {
    for team in crowds() {
        let (events, kept, returned) = (Mutex::new(Vec::new()), Count::default(), Count::default());
        assert_panics("boom", || {
            team.parallel(|cx| {
                cx.masked(|_| {
                    kept.wait_for(1);
                    boom()
                });
                cx.taskgroup(|cx| {
                    cx.when(false).detached(|_, event| {
                        events.lock().unwrap().push(event);
                        kept.add();
                    })
                });
                returned.add();
            });
        });
        assert_eq!(returned.get(), 0);
    }
}

#[test]
fn an_error_from_one_member_releases_the_others() {
    for team in teams() {
        let result = team.try_parallel(|cx| {
            for step in 0.. {
                if step == 3 && cx.thread_num() == cx.num_threads() - 1 {
                    return Err(step);
                }
                cx.barrier();
            }
            Ok(())
        });
        assert_eq!(result, Err(3));
    }
}

/// Where a panic aborts, this is the only way to leave with an error.
#[test]
fn members_that_leave_together_do_not_unwind() {
    for team in teams().flat_map(|team| std::iter::repeat_n(team, 10)) {
        let (entered, returned) = (Count::default(), Count::default());
        let result = team.try_parallel(|cx| {
            entered.add();
            let result = cx.try_for_each(0..9, |_, _| Err(()));
            returned.add();
            result
        });
        assert_eq!((result, returned.get()), (Err(()), entered.get()));
    }
}

#[test]
fn join_runs_its_second_half_though_the_first_panics() {
    for team in teams() {
        let runs = Count::default();
        assert_panics("boom", || team.parallel_masked(|cx| cx.join(|_| boom(), |_| runs.add())));
        assert_eq!(runs.get(), 1);
    }
}

#[test]
fn an_error_from_one_member_releases_those_in_a_loop_of_any_length() {
    for (end, schedule) in
        [1 << (usize::BITS - 2), usize::MAX].into_iter().flat_map(|end| SCHEDULES.map(|schedule| (end, schedule)))
    {
        let started = Count::default();
        let outcome = team().num_threads(2).try_parallel(|cx| {
            if cx.thread_num() == 1 {
                started.wait_for(1);
                return Err("no input");
            }
            _ = cx.schedule(schedule).try_for_each(0..end, |_, _| Err(started.add()));
            Ok(())
        });
        assert_eq!(outcome, Err("no input"));
    }
}
