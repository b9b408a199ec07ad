use std::collections::HashSet;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use omp_core::*;
use rayon::prelude::*;

use crate::*;

/// Every worker of the pool becomes a primary thread, and every member then needs one of them.
#[test]
fn teams_whose_members_use_the_pool_that_started_them_finish() {
    for (workers, policy) in [(1, WaitPolicy::Active), (2, WaitPolicy::Adaptive), (3, WaitPolicy::Passive)] {
        let (pool, total) = (rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap(), Critical::new(0));
        let sum = |n: u64| pool.install(|| (0..=n).into_par_iter().sum::<u64>());
        pool.broadcast(|_| {
            let team = || team().num_threads(3).wait_policy(policy);
            assert_eq!(team().reduce(0..4, op::Sum, |_, i| sum(i)), 10);
            assert_eq!(team().parallel_masked(|cx| cx.join(|_| sum(3), |_| sum(4))), (6, 10));
            team().ordered(0..6, |_, i| sum(i), drop);
            team().parallel(|cx| {
                assert_eq!(cx.reduce(0..4, op::Sum, |_, i| sum(i)), 10);
                let is_worker = cx.thread_num() > 0;
                cx.critical(&total, |total| *total += if is_worker { sum(1) } else { 1 });
            });
        });
        assert_eq!(total.into_inner(), 3 * workers as u64);
    }
}

fn pool_of(workers: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap()
}

/// Keeps the primary thread waiting for longer than it spins.
fn keep_the_primary_waiting(team: TeamBuilder) {
    team.parallel(|cx| std::thread::sleep(Duration::from_millis(20) * cx.thread_num().min(1) as u32));
}

/// A job that the primary took up would wait for the table, on the stack that is building it.
#[test]
fn a_team_can_build_what_the_pools_jobs_wait_for() {
    for (workers, size) in [(2, 2), (3, 2), (1, 0), (2, 0)] {
        let table = OnceLock::new();
        let build = || {
            keep_the_primary_waiting(team().num_threads(size));
            7
        };
        let sum = pool_of(workers).install(|| (0..64).into_par_iter().map(|_| table.get_or_init(build)).sum::<u32>());
        assert_eq!(sum, 64 * 7);
    }
}

#[test]
fn neither_another_pools_primaries_nor_a_region_of_one_make_a_primary_run_jobs() {
    let (pool, other) = (pool_of(2), pool_of(2));
    let (busy, finished, jobs) = (Count::default(), Count::default(), Count::default());
    let occupy = |size| {
        team().num_threads(size).parallel_masked(|_| {
            busy.add();
            finished.wait_for(1);
        })
    };
    let jobs_meanwhile = other.in_place_scope(|scope| {
        scope.spawn_broadcast(|_, _| occupy(2));
        pool.broadcast(|worker| {
            if worker.index() == 0 {
                occupy(1);
                return 0;
            }
            busy.wait_for(3);
            let counter = jobs.clone();
            rayon::spawn(move || _ = counter.add());
            keep_the_primary_waiting(team().num_threads(2));
            (jobs.get(), finished.add()).0
        })
    });
    assert_eq!(jobs_meanwhile, [0, 0]);
}

#[test]
fn a_region_of_the_default_size_leaves_the_pool_a_worker() {
    assert_eq!(pool_of(1).install(|| parallel_masked(|cx| cx.num_threads())), 1);
    let (started, finished) = (Count::default(), Count::default());
    let sizes = pool_of(2).broadcast(|worker| {
        let is_second = worker.index();
        started.wait_for(is_second);
        team().num_threads(if is_second == 1 { 0 } else { 2 }).parallel_masked(|cx| {
            started.add();
            finished.wait_for(1 - is_second);
            finished.add();
            cx.num_threads()
        })
    });
    assert_eq!(sizes, [2, 1]);
}

#[test]
fn regions_in_many_rayon_jobs_share_one_teams_workers() {
    in_new_process("regions_in_many_rayon_jobs", &[("OMP_NUM_THREADS", "4")], || {
        let (pool, threads) =
            (rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap(), Mutex::new(HashSet::new()));
        assert_eq!(pool.install(|| parallel_masked(|cx| cx.num_threads())), 4);
        pool.broadcast(|_| {
            (0..50).for_each(|_| parallel(|_| _ = threads.lock().unwrap().insert(std::thread::current().id())))
        });
        assert_eq!(threads.into_inner().unwrap().len(), 8 + 3);
    });
}

#[test]
fn a_rayon_pool_obeys_the_settings() {
    let variables =
        [("OMP_NUM_THREADS", "5"), ("OMP_THREAD_LIMIT", "3"), ("OMP_STACKSIZE", "64M"), ("OMP_PROC_BIND", "primary")];
    in_new_process("a_rayon_pool_obeys", &[&variables[..], &[("OMP_PLACES", "threads")]].concat(), || {
        let pool = rayon_pool().build().unwrap();
        assert_eq!(pool.current_num_threads(), 3);
        pool.broadcast(|_| {
            std::hint::black_box(&mut [0u8; 20 << 20]);
            assert!(num_places() == 0 || std::thread::available_parallelism().unwrap().get() == 1);
        });
    });
}

/// A lock must not be handed to the primary while that is inside a job, which may want the same lock.
#[test]
fn a_job_that_a_primary_runs_while_it_waits_for_a_lock_can_take_that_lock() {
    let (pool, entries) = (pool_of(1), Critical::new(0));
    let (is_held, has_started, is_freed) = (Count::default(), Count::default(), Count::default());
    let enter = |cx: &Task| cx.critical(&entries, |entries| *entries += 1);
    let job = || {
        has_started.add();
        is_freed.wait_for(1);
        team().num_threads(1).parallel_masked(enter);
    };
    pool.install(|| {
        team().num_threads(2).parallel(|cx| {
            if cx.thread_num() == 0 {
                is_held.wait_for(1);
                return enter(cx);
            }
            pool.in_place_scope(|scope| {
                cx.critical(&entries, |_| {
                    scope.spawn(|_| job());
                    is_held.add();
                    has_started.wait_for(1);
                    // By then the primary counts as starving.
                    std::thread::sleep(Duration::from_millis(10));
                });
                is_freed.add();
            });
        })
    });
    assert_eq!(entries.into_inner(), 2);
}
