//! An outer context can reach an inner closure on its own thread. `SendWrapper` takes it even into `Send` ones.

use std::sync::Mutex;

use omp_core::*;
use send_wrapper::SendWrapper;

use crate::*;

#[test]
fn a_team_construct_refuses_an_outer_member() {
    for team in teams() {
        assert_panics("outer region", || team.parallel(|cx| parallel_masked(|_| cx.barrier())));
        assert_panics("was caught", || {
            team.parallel(|cx| {
                let barrier = std::panic::AssertUnwindSafe(|| parallel_masked(|_| cx.barrier()));
                assert!(std::panic::catch_unwind(barrier).is_err());
            });
        });
    }
}

#[test]
fn an_outer_task_still_joins_and_makes_groups() {
    for team in teams() {
        team.max_active_levels(2).parallel_masked(|outer| {
            omp_core::team().num_threads(2).parallel_masked(|_| {
                let mut numbers = [0; 20];
                outer.taskloop(indexed(&mut numbers), 1, |_, (i, number)| *number = i);
                assert_eq!(outer.join(|_| numbers[3], |_| numbers[19]), (3, 19));
            });
        });
    }
}

/// Had the task gone to the inner group or region, that would wait for ever for its event.
#[test]
fn a_task_belongs_to_the_scope_that_it_was_created_on() {
    for team in teams() {
        let (events, log) = (Mutex::new(Some(Vec::new())), Dep::new(Vec::new()));
        team.parallel_masked(|cx| {
            cx.taskgroup(|outer| {
                let (events, log) = (&events, &log);
                let create = |step| {
                    outer.depend(log.inout()).detached(move |_, log, event| {
                        log.push(step);
                        events.lock().unwrap().iter_mut().zip([event]).for_each(|(held, event)| held.push(event));
                    });
                };
                outer.taskgroup(|inner| {
                    inner.cancel();
                    create(1)
                });
                parallel_masked(|_| create(2));
                create(3);
                events.lock().unwrap().take();
            });
        });
        assert_eq!(log.into_inner(), [1, 2, 3]);
    }
}

#[test]
fn a_task_of_an_outer_scope_does_not_start_its_region_on_a_team_in_use() {
    for team in teams() {
        let sum = Count::default();
        team.parallel_masked(|cx| {
            cx.taskgroup(|outer| {
                parallel(|_| ());
                omp_core::team().when(false).parallel_masked(|inner| {
                    outer.when(false).task(|_| parallel(|cx| cx.for_each(0..5, |_, _| _ = sum.add())));
                    assert_eq!(inner.join(|cx| cx.level(), |cx| cx.level()), (2, 2));
                });
            });
        });
        assert_eq!(sum.get(), 5);
    }
}

#[test]
fn cancelling_an_outer_scope_spares_the_inner_one() {
    parallel_masked(|cx| {
        let runs = Count::default();
        cx.taskgroup(|outer| {
            outer.taskgroup(|inner| {
                outer.cancel();
                inner.task(|_| _ = runs.add())
            });
            outer.task(|_| boom());
        });
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn a_second_parent_cannot_name_a_value_that_is_in_use() {
    let (value, event) = (Dep::new(0), Mutex::new(None));
    team().num_threads(1).parallel_masked(|cx| {
        cx.taskgroup(|outer| {
            outer.depend(value.inout()).when(false).detached(|_, _, held| *event.lock().unwrap() = Some(held));
            outer.depend(value.inout()).task(|_, value| *value += 1);
            let name = |cx: &Task| cx.taskgroup(|cx| cx.depend(value.inout()).task(|_, _| ()));
            assert_panics("two parents", || parallel_masked(name));
            let name = SendWrapper::new(name);
            assert_panics("two parents", || outer.taskgroup(|cx| cx.task(|cx| name(cx))));
            event.lock().unwrap().take();
        });
    });
    assert_eq!(value.into_inner(), 1);
}

#[test]
fn a_child_cannot_wait_or_add_dependences_for_its_parent() {
    let (value, runs) = (Dep::new(0), Count::default());
    team().num_threads(1).parallel_masked(|cx| {
        cx.taskgroup(|outer| {
            let in_child = |body: &dyn Fn()| {
                let body = SendWrapper::new(body);
                outer.taskgroup(|cx| cx.task(|_| body()));
            };
            assert_panics("outer task", || in_child(&|| outer.taskwait()));
            assert_panics("outer task", || in_child(&|| outer.depend(value.inout()).task(|_, _| ())));
            in_child(&|| outer.task(|_| _ = runs.add()));
        });
    });
    assert_eq!(runs.get(), 1);
}
