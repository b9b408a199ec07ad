use omp_core::*;

use crate::*;

#[test]
fn each_thread_number_appears_once() {
    for size in SIZES {
        let all = op::custom(Vec::new, |left: Vec<_>, right| [left, right].concat());
        let seen = team().num_threads(size).parallel_reduce(all, |cx| vec![(cx.thread_num(), cx.num_threads())]);
        assert!(seen.into_iter().eq((0..size).map(|num| (num, size))));
    }
}

#[test]
fn a_false_condition_gives_a_team_of_one_whatever_the_order_of_clauses() {
    for team in [team().when(false).num_threads(4), team().num_threads(4).when(false).when(true)] {
        assert_eq!(team.parallel_masked(|cx| cx.num_threads()), 1);
    }
}

#[test]
fn nobody_passes_a_barrier_early() {
    for team in teams() {
        let arrived = Count::default();
        team.parallel(|cx| {
            for round in 1..=20 {
                arrived.add();
                cx.barrier();
                assert_eq!(arrived.get(), round * cx.num_threads());
                cx.barrier();
            }
        });
    }
}

#[test]
fn single_runs_once_and_gives_small_and_large_results_to_all() {
    for team in teams() {
        let runs = Count::default();
        team.parallel(|cx| {
            for round in 0..10 {
                assert_eq!(cx.single(|_| runs.add()), 2 * round);
                assert_eq!(cx.single(|_| (runs.add(), runs.clone())).0, 2 * round + 1);
            }
            cx.nowait().single(|_| runs.add());
            cx.single(|_| _ = runs.add());
        });
        assert_eq!((runs.get(), runs.clones()), (22, 0));
    }
}

#[test]
fn each_section_runs_once_and_masked_runs_on_its_thread() {
    for team in teams() {
        let (left, right) = (Count::default(), Count::default());
        team.parallel(|cx| {
            cx.nowait().sections(&[&|_| _ = left.add(), &|_| _ = right.add(), &|_| _ = right.add()]);
            cx.sections(&[]);
            assert_eq!((left.get(), right.get()), (1, 2));
            assert_eq!(cx.masked_on(2, |cx| cx.thread_num()), (cx.thread_num() == 2).then_some(2));
        });
    }
}

#[test]
fn critical_loses_no_update() {
    for team in teams() {
        let total = Critical::new(0);
        team.for_each(0..5000, |cx, _| cx.critical(&total, |total| *total = std::hint::black_box(*total) + 1));
        assert_eq!(total.into_inner(), 5000);
    }
}

#[test]
fn entering_a_critical_section_from_inside_it_panics() {
    let section = Critical::new(());
    for team in teams() {
        let team = || team.max_active_levels(2);
        let enter = |cx: &Task| cx.critical(&section, |()| ());
        let inside = |body: &(dyn Fn(&Task) + Sync)| {
            assert_panics("entered again", || team().parallel_masked(|cx| cx.critical(&section, |()| body(cx))));
        };
        inside(&enter);
        inside(&|cx| _ = cx.join(|_| (), enter));
        inside(&|_| team().num_threads(3).parallel(|cx| enter(cx)));
    }
}

#[test]
fn a_task_created_inside_a_critical_section_may_enter_it_later() {
    for team in teams() {
        let total = Critical::new(0);
        team.parallel_masked(|cx| {
            cx.taskgroup(|cx| cx.critical(&total, |_| cx.task(|cx| cx.critical(&total, |total| *total += 1))));
        });
        assert_eq!(total.into_inner(), 1);
    }
}

#[test]
fn thread_private_copies_last_from_region_to_region() {
    for size in SIZES {
        let own = ThreadPrivate::new(|| usize::MAX);
        team().num_threads(size).parallel(|cx| own.with(cx, |own| *own = cx.thread_num()));
        team().num_threads(size).parallel(|cx| own.with(cx, |own| assert_eq!(*own, cx.thread_num())));
        assert_eq!(own.into_values().count(), size);
    }
    let own = ThreadPrivate::new(|| 0);
    assert_panics("in use", || parallel_masked(|cx| own.with(cx, |_| own.with(cx, |_| ()))));
}

#[test]
fn regions_nest_only_as_deeply_as_asked() {
    for (levels, inner_size) in [(1, 1), (2, 3)] {
        team().num_threads(2).max_active_levels(levels).parallel(|outer| {
            team().num_threads(3).parallel(|cx| {
                assert_eq!((cx.level(), cx.num_threads()), (2, inner_size));
                assert_eq!(cx.reduce(0..10, op::Sum, |_, i| i), 45);
            });
            outer.barrier();
        });
    }
}

#[test]
fn many_threads_start_teams_at_once() {
    std::thread::scope(|threads| {
        for team in teams() {
            threads.spawn(move || (0..20).for_each(|n| assert_eq!(team.reduce(0..n, op::Sum, |_, _| 1), n)));
        }
    });
}

#[test]
#[cfg(all(target_os = "linux", not(omp_portable)))]
fn binding_holds_for_one_region() {
    let allowed = || {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
    };
    let (before, last) = (allowed(), num_places() - 1);
    team().num_threads(2).places(last..last + 1).parallel(|cx| assert_eq!(cx.place_num(), Some(last)));
    team().num_threads(2).proc_bind(ProcBind::Close).parallel(|cx| {
        assert_eq!(cx.place_num(), Some(cx.thread_num() % num_places()));
    });
    assert_eq!(allowed(), before);
    team().num_threads(2).parallel(|cx| assert_eq!((cx.place_num(), allowed()), (None, before.clone())));
    assert_panics("places", || team().places(0..last + 2));
}

#[test]
#[cfg(target_os = "linux")]
fn the_wait_policy_decides_whether_a_waiting_member_sleeps() {
    in_new_process("the_wait_policy_decides", &[("OMP_WAIT_POLICY", "active")], || {
        team().num_threads(2).wait_policy(WaitPolicy::Passive).parallel(|cx| {
            let own = std::fs::canonicalize("/proc/thread-self").unwrap().join("status");
            let all = op::custom(Vec::new, |left: Vec<_>, right| [left, right].concat());
            let statuses = cx.reduce(0..2, all, |_, _| vec![own.clone()]);
            cx.masked(|_| {
                let is_asleep = || std::fs::read_to_string(&statuses[1]).unwrap().contains("State:\tS");
                // Under the environment's policy it would spin for a minute.
                assert!((0..20_000).any(|_| {
                    std::thread::sleep(std::time::Duration::from_millis(1));
                    is_asleep()
                }));
            });
            cx.barrier();
        });
    });
}

/// A worker that has run the last region's task is not posted to by the smaller team.
#[test]
fn a_thread_can_end_after_a_team_with_tasks_and_a_smaller_one() {
    fn tree(cx: &Task, leaves: usize) -> usize {
        if leaves == 1 {
            std::thread::sleep(std::time::Duration::from_micros(50));
            return 1;
        }
        let (left, right) = cx.join(|cx| tree(cx, leaves / 2), |cx| tree(cx, leaves / 2));
        left + right
    }
    let regions = || [6, 2].map(|size| team().num_threads(size).parallel_masked(|cx| tree(cx, 8)));
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| (0..200).for_each(|_| assert_eq!(std::thread::spawn(regions).join().unwrap(), [8, 8])));
        }
    });
}
