use std::collections::HashSet;
use std::sync::Mutex;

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
