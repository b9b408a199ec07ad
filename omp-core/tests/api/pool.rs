//! Constructs of the default size, which share one pool. Each test has a process, and so a pool, of its own.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use omp_core::*;

use crate::*;

const SIZE: usize = 6;

/// Runs the test `name` with a default team of [`SIZE`]: as usual, with threads that never spin, and as under a tool.
#[track_caller]
fn with_pool(name: &str, body: impl FnOnce()) {
    if std::env::var_os(RERUN).is_some() {
        return body();
    }
    for setting in [("OMP_WAIT_POLICY", "adaptive"), ("OMP_WAIT_POLICY", "passive"), ("OMP_DEBUG", "enabled")] {
        rerun(&[&format!("pool::{name}")], &[("OMP_NUM_THREADS", &SIZE.to_string()), setting]);
    }
}

macro_rules! pool_tests {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)+) => {$(
        $(#[$attribute])*
        #[test]
        fn $name() {
            with_pool(stringify!($name), || $body);
        }
    )+};
}

/// Ends only if `count` threads are in a loop of the default size at one time. Returns their numbers.
fn meet_in_loop(count: usize) -> BTreeSet<usize> {
    let (started, numbers) = (Count::default(), Mutex::new(BTreeSet::new()));
    team().for_each(0..count, |cx, _| {
        assert!(cx.thread_num() < cx.num_threads());
        numbers.lock().unwrap().insert(cx.thread_num());
        started.add();
        started.wait_for(count);
    });
    numbers.into_inner().unwrap()
}

/// Ends only if all of `leaves` run at one time.
fn meet_in_joins(leaves: usize, started: &Count, count: usize) {
    if leaves == 1 {
        started.add();
        return started.wait_for(count);
    }
    join(|| meet_in_joins(leaves / 2, started, count), || meet_in_joins(leaves - leaves / 2, started, count));
}

fn meet_in_each_construct(count: usize) {
    assert_eq!(meet_in_loop(count).len(), count);
    meet_in_joins(count, &Count::default(), count);
    let started = &Count::default();
    scope(|cx| (0..count).for_each(|_| cx.task(move |_| meet_in_joins(1, started, count))));
}

#[cfg(target_os = "linux")]
fn workers() -> usize {
    let name = |task: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(task.ok()?.path().join("comm")).ok();
    std::fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(name)
        .filter(|name| name.starts_with("omp-worker-"))
        .count()
}

pool_tests! {
    fn a_construct_gets_the_idle_threads_wherever_it_is_called() {
        let meet = || meet_in_each_construct(SIZE);
        meet();
        thread::scope(|threads| drop(threads.spawn(meet)));
        team().for_each(0..1, |_, _| meet());
        join(meet, || ());
        join(|| (), meet);
        scope(|cx| cx.task(|_| meet()));
        team().when(false).parallel(|_| meet());
        team().num_threads(2).parallel(|cx| _ = cx.masked(|_| meet()));
        team().num_threads(3).parallel_masked(|cx| cx.taskgroup(|cx| cx.task(|_| meet())));
        let (sender, done) = mpsc::channel();
        spawn(move || (meet(), sender.send(()).unwrap()).1);
        done.recv().unwrap();
        rayon_pool().num_threads(2).build().unwrap().install(meet);
        parallel(|cx| _ = cx.masked(|_| meet()));
        meet();
    }

    fn a_loop_gets_the_workers_that_another_caller_has_finished_with() {
        let (held, may_end) = (&Count::default(), &Count::default());
        thread::scope(|threads| {
            threads.spawn(|| team().for_each(0..SIZE, |_, _| (held.add(), may_end.wait_for(1)).1));
            held.wait_for(SIZE);
            // It starts while no worker is idle.
            let started = Count::default();
            team().for_each(0..SIZE, |_, _| {
                may_end.add();
                meet_in_joins(1, &started, SIZE);
            });
        });
    }

    fn a_caller_does_its_own_work_while_all_workers_are_blocked() {
        let (held, may_end) = (Count::default(), Count::default());
        for _ in 0..SIZE {
            let (held, may_end) = (held.clone(), may_end.clone());
            spawn(move || (held.add(), may_end.wait_for(1)).1);
        }
        held.wait_for(SIZE);
        assert_eq!(team().reduce(0..1000, op::Sum, |_, i| i), 499_500);
        assert_eq!(join(|| 1, || scope(|_| 2)), (1, 2));
        may_end.add();
    }

    #[cfg(target_os = "linux")]
    fn many_callers_share_the_workers() {
        let all = std::sync::Barrier::new(24);
        thread::scope(|threads| for caller in 0..24 {
            let all = &all;
            threads.spawn(move || {
                all.wait();
                for schedule in [Schedule::Auto, Schedule::Dynamic(2), Schedule::Guided(1)] {
                    let slow = |_: &Task, i| (thread::sleep(Duration::from_micros(100)), caller + i).1;
                    assert_eq!(team().schedule(schedule).reduce(0..20, op::Sum, slow), 20 * caller + 190);
                }
                assert_eq!(join(|| caller, || team().map(0..3, |_, i| i)), (caller, vec![0, 1, 2]));
                assert!(workers() < SIZE);
            });
        });
    }

    #[cfg(target_os = "linux")]
    fn idle_workers_beyond_the_default_size_end() {
        let all = std::sync::Barrier::new(5);
        thread::scope(|threads| for _ in 0..5 {
            threads.spawn(|| team().num_threads(SIZE).parallel(|cx| _ = cx.masked(|_| all.wait())));
        });
        let real_team = || team().when(false).parallel(|_| team().num_threads(2 * SIZE).parallel(|_| ()));
        let (sender, done) = mpsc::channel();
        spawn(move || (real_team(), sender.send(()).unwrap()).1);
        done.recv().unwrap();
        while workers() > SIZE {
            thread::sleep(Duration::from_millis(20));
        }
        meet_in_each_construct(SIZE);
    }

    fn workers_have_names() {
        let (sender, name) = mpsc::channel();
        spawn(move || sender.send(thread::current().name().map(String::from)).unwrap());
        let name = name.recv().unwrap();
        // A program that has the C entry points has plain threads, which only the system knows the names of.
        #[cfg(target_os = "linux")]
        let name = name.or_else(|| (workers() > 0).then(|| "omp-worker-".into()));
        assert!(name.is_some_and(|name| name.starts_with("omp-worker-")));
    }

    fn a_job_that_panics_leaves_its_worker_alive() {
        (0..2 * SIZE).for_each(|_| spawn(|| boom()));
        let started = Count::default();
        for started in std::iter::repeat_n(started.clone(), SIZE) {
            spawn(move || meet_in_joins(1, &started, SIZE));
        }
        started.wait_for(SIZE);
    }

    fn a_body_that_waits_is_not_entered_again() {
        let is_busy = [const { AtomicBool::new(false) }; SIZE];
        let lock = Mutex::new(());
        let pause = || thread::sleep(Duration::from_micros(50));
        let library = || _ = join(pause, || team().for_each(0..8, |_, _| pause()));
        let body = |cx: &Task, i: usize| {
            assert!(!is_busy[cx.thread_num()].swap(true, SeqCst));
            let _held = i.is_multiple_of(16).then(|| lock.lock().unwrap());
            cx.join(|_| pause(), |_| library());
            is_busy[cx.thread_num()].store(false, SeqCst);
        };
        team().for_each(0..200, body);
        scope(|_| team().for_each(0..200, body));
        team().num_threads(SIZE).for_each(0..200, body);
    }

    fn a_join_that_waits_runs_only_its_own_work() {
        fn tree(depth: u32, lock: &Mutex<()>) {
            let pause = || thread::sleep(Duration::from_micros(50));
            if depth == 0 {
                let _held = lock.lock().unwrap();
                join(pause, || _ = join(pause, pause));
            } else {
                join(|| tree(depth - 1, lock), || tree(depth - 1, lock));
            }
        }
        // Half of the leaves need no lock, so that some threads are free to steal.
        (0..10).for_each(|_| _ = join(|| tree(2, &Mutex::new(())), || tree(1, &Mutex::new(()))));
    }

    fn a_panic_reaches_the_caller_and_the_pool_goes_on() {
        for failing in [0, 499, 999] {
            assert_panics("boom", || team().for_each(0..1000, |_, i| if i == failing { boom() }));
            assert_panics("boom", || scope(|_| team().map(0..1000, |_, i| if i == failing { boom() })));
        }
        assert_panics("boom", || join(|| meet_in_loop(2), || boom()));
        assert_panics("boom", || scope(|cx| cx.task(|_| boom())));
        meet_in_each_construct(SIZE);
    }

    fn a_sum_has_the_same_bits_wherever_it_is_called() {
        let sum = |team: TeamBuilder| team.reduce(0..77_777, op::Sum, |_, i| 1.0 / f64::from(i + 1)).to_bits();
        let in_pool = sum(team());
        assert_eq!(team().map(0..20, |_, _| sum(team())), [in_pool; 20]);
        team().num_threads(2).parallel(|_| assert_eq!(sum(team()), in_pool));
        assert_eq!([sum(team().num_threads(SIZE)), sum(team())], [in_pool; 2]);
    }

    fn teams_and_the_pool_take_turns() {
        for round in 0..60 {
            team().num_threads(2 + round % 3).parallel(|cx| {
                assert_eq!(team().reduce(0..100, op::Sum, |_, i| i), 4950);
                cx.barrier();
            });
            assert_eq!(meet_in_loop(2 + round % (SIZE - 1)).len(), 2 + round % (SIZE - 1));
        }
    }
}

#[test]
fn a_job_has_a_worker_where_the_default_size_is_one() {
    in_new_process("pool::a_job_has_a_worker", &[("OMP_NUM_THREADS", "8")], || {
        assert_eq!([set_default_threads(1), set_default_threads(2)], [Ok(()), Err(TooLate)]);
        assert_eq!((default_threads(), join(|| 1, || meet_in_loop(1).len())), (1, (1, 1)));
        let (sender, worker) = mpsc::channel();
        spawn(move || sender.send(thread::current().id()).unwrap());
        assert_ne!(worker.recv().unwrap(), thread::current().id());
    });
}
