use std::sync::Mutex;

use omp_core::*;

use crate::*;

fn in_group<'s>(team: TeamBuilder, body: impl FnOnce(&Scope<'s>)) {
    team.parallel_masked(|cx| cx.taskgroup(body));
}

#[test]
fn join_sorts_in_place_from_every_member() {
    fn sort(cx: &Task, numbers: &mut [u64]) {
        if numbers.len() > 1 {
            let (low, _, high) = numbers.select_nth_unstable(numbers.len() / 3);
            cx.join(|cx| sort(cx, low), |cx| sort(cx, high));
        }
    }
    for team in teams() {
        team.parallel(|cx| {
            let mut numbers: Vec<_> = (0..2000).map(|i| i * 7919 % 2000).collect();
            sort(cx, &mut numbers);
            assert!(numbers.into_iter().eq(0..2000));
        });
    }
}

/// Each leaf waits until all have started, which needs a thread for each.
#[test]
fn coarse_and_lopsided_trees_use_every_thread() {
    fn tree(cx: &Task, leaves: usize, left: fn(usize) -> usize, leaf: &(impl Fn() + Sync)) {
        if leaves == 1 {
            return leaf();
        }
        cx.join(|cx| tree(cx, left(leaves), left, leaf), |cx| tree(cx, leaves - left(leaves), left, leaf));
    }
    for (size, left) in
        SIZES.into_iter().flat_map(|size| [|n| n / 2, |_| 1, |n| n - 1].map(|left: fn(_) -> _| (size, left)))
    {
        let started = Count::default();
        team().num_threads(size).parallel_masked(|cx| {
            tree(cx, size, left, &|| {
                started.add();
                started.wait_for(size)
            })
        });
        assert_eq!(started.get(), size);
    }
}

#[test]
fn a_taskgroup_waits_for_a_flood_and_for_a_long_chain() {
    fn link<'s>(cx: &Scope<'s>, left: usize, runs: &'s Count) {
        runs.add();
        if left > 1 {
            cx.task(move |cx| link(cx, left - 1, runs));
        }
    }
    for team in teams() {
        let runs = Count::default();
        in_group(team, |cx| {
            (0..10_000).for_each(|_| cx.task(|_| _ = runs.add()));
            link(cx, 50_000, &runs);
        });
        assert_eq!(runs.get(), 60_000);
    }
}

#[test]
fn a_task_may_capture_large_and_aligned_values() {
    #[derive(Clone, Copy)]
    #[repr(align(512))]
    struct Page([u8; 20_000]);
    for team in teams() {
        let page = Page([7; 20_000]);
        in_group(team, |cx| {
            cx.task(move |_| assert_eq!((std::ptr::from_ref(&page).addr() % 512, page.0[19_999]), (0, 7)));
        });
    }
}

#[test]
fn taskwait_waits_for_the_children() {
    for team in teams() {
        let runs = Count::default();
        in_group(team, |cx| {
            (0..100).for_each(|_| cx.task(|_| _ = runs.add()));
            cx.taskyield();
            cx.taskwait();
            assert_eq!(runs.get(), 100);
        });
    }
}

#[test]
fn undeferred_tasks_and_the_descendants_of_final_ones_run_at_once() {
    for team in teams() {
        let runs = Count::default();
        in_group(team, |cx| {
            cx.when(false).task(|cx| assert_eq!((runs.add(), cx.is_final()), (0, false)));
            assert_eq!(runs.get(), 1);
            cx.final_when(true).task(|cx| {
                cx.task(|cx| cx.task(|cx| assert_eq!((runs.add(), cx.is_final()), (1, true))));
                assert_eq!(runs.get(), 2);
            });
        });
    }
}

#[test]
fn ready_tasks_start_by_priority() {
    let (order, finished) = (Mutex::new(Vec::new()), Count::default());
    team().num_threads(2).parallel(|cx| {
        cx.masked(|cx| {
            let order = &order;
            cx.taskgroup(|cx| {
                [1, 3, 0, 2].map(|rank| cx.priority(rank).task(move |_| order.lock().unwrap().push(rank)))
            });
            finished.add();
        });
        // The other member keeps away from the tasks.
        finished.wait_for(1);
    });
    assert_eq!(order.into_inner().unwrap(), [3, 2, 1, 0]);
}

#[test]
fn taskloop_runs_each_item_once_at_any_grainsize() {
    for (team, grainsize) in teams().flat_map(|team| [0, 1, 7, usize::MAX].map(|grainsize| (team, grainsize))) {
        let mut counts = vec![0; 1000];
        team.parallel_masked(|cx| {
            cx.taskloop(&mut counts, grainsize, |_, count| *count += 1);
            cx.taskloop(0..0, grainsize, |_, _| boom());
        });
        assert_eq!(counts, [1; 1000]);
    }
}

#[test]
fn cancel_skips_later_tasks_of_its_own_group_only() {
    for team in teams() {
        let runs = Count::default();
        in_group(team, |cx| {
            cx.when(false).task(|cx| cx.cancel());
            assert!(cx.is_cancelled());
            cx.task(|_| boom());
            cx.taskgroup(|cx| cx.task(|_| _ = runs.add()));
            cx.taskloop(0..10, 1, |_, _| _ = runs.add());
            assert_eq!(cx.join(|_| 1, |_| 2), (1, 2));
        });
        assert_eq!(runs.get(), 11);
    }
}

#[test]
fn a_taskgroup_waits_for_an_event_from_another_thread() {
    for team in teams() {
        let (steps, (sender, receiver)) = (Count::default(), std::sync::mpsc::channel::<Event>());
        std::thread::scope(|threads| {
            let steps = &steps;
            threads.spawn(move || {
                receiver.into_iter().for_each(|event| {
                    steps.wait_for(1);
                    steps.add();
                    event.fulfill()
                })
            });
            in_group(team, |cx| {
                cx.detached(move |_, event| sender.send(event).unwrap());
                steps.add();
            });
            assert_eq!(steps.get(), 2);
        });
    }
}

#[test]
fn forgetting_a_builder_or_a_dependence_changes_nothing() {
    let dep = Dep::new(0);
    #[allow(clippy::forget_non_drop)]
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            std::mem::forget((team(), dep.inout(), cx.depend(dep.inout()).priority(1)));
            cx.depend(dep.inout()).task(|_, value| *value += 1);
        });
    });
    assert_eq!(dep.into_inner(), 1);
}

#[test]
fn a_forgotten_event_keeps_its_taskgroup_waiting() {
    in_new_process("a_forgotten_event", &[], || {
        let (forgotten, (sender, receiver)) = (Count::default(), std::sync::mpsc::channel());
        let seen = forgotten.clone();
        std::thread::spawn(move || {
            in_group(team(), |cx| {
                cx.detached(|_, event| {
                    std::mem::forget(event);
                    forgotten.add();
                })
            });
            sender.send(())
        });
        seen.wait_for(1);
        assert_eq!(
            receiver.recv_timeout(std::time::Duration::from_millis(50)),
            Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        );
    });
}

/// The search is about as deep as the grid is large. To walk the parents for each task would take hours.
#[test]
fn a_graph_search_pays_nothing_for_its_depth() {
    const SIDE: usize = 800;
    fn visit<'s>(cx: &Scope<'s>, [x, y]: [usize; 2], visits: &'s [AtomicUsize]) {
        for [x, y] in [[x + 1, y], [x, y + 1], [x.wrapping_sub(1), y], [x, y.wrapping_sub(1)]] {
            if x < SIDE && y < SIDE && visits[x + y * SIDE].swap(1, SeqCst) == 0 {
                cx.task(move |cx| visit(cx, [x, y], visits));
            }
        }
    }
    for size in [1, 3] {
        let visits: Vec<_> = (0..SIDE * SIDE).map(|_| AtomicUsize::new(0)).collect();
        in_group(team().num_threads(size), |cx| visit(cx, [0, 0], &visits));
        assert!(visits.iter().all(|visits| visits.load(SeqCst) == 1));
    }
}

#[test]
fn a_wait_inside_a_critical_section_runs_no_task_from_before_it() {
    let waits: [fn(&Task, &mut [u32]); 3] = [
        |cx, log| cx.taskloop(log, 1, |_, entry| *entry += 1),
        |cx, log| cx.taskgroup(|cx| log.iter_mut().for_each(|entry| cx.task(move |_| *entry += 1))),
        |cx, log| _ = cx.join(|_| (), |_| log.iter_mut().for_each(|entry| *entry += 1)),
    ];
    for (wait, length, priority) in waits.into_iter().flat_map(|wait| [(wait, 4, 0), (wait, 4, 1), (wait, 40, 1)]) {
        let (log, left) = (Critical::new(vec![0; length]), Count::default());
        team().num_threads(2).parallel(|cx| {
            cx.masked(|cx| {
                cx.taskgroup(|cx| {
                    cx.priority(priority).task(|cx| cx.critical(&log, |log| log.push(1)));
                    cx.critical(&log, |log| wait(cx, log));
                    left.add();
                })
            });
            // The other member keeps away from the tasks.
            left.wait_for(1);
        });
        assert_eq!(log.into_inner(), vec![1; length + 1]);
    }
}
