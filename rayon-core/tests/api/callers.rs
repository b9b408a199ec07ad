//! Threads outside the global pool, which may do their own work in it. Each test has a process of its own.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use rayon_core::*;

use crate::*;

fn id() -> thread::ThreadId {
    thread::current().id()
}

/// A thread with room for any job.
fn on_large_stack<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, body).unwrap().join().unwrap())
}

#[test]
#[cfg(all(any(target_os = "linux", windows), not(omp_portable)))]
fn a_caller_does_its_own_work_unless_its_stack_is_small() {
    with_global_sizes("a_caller_does_its_own_work", &[1, 3], |size| {
        let is_here = || (id() == join(id, || ()).0, current_thread_index());
        assert_eq!(on_large_stack(is_here), (true, None));
        assert!(join(current_thread_index, || ()).0.unwrap() < size);
        let small = thread::Builder::new().stack_size(256 << 10).spawn(move || {
            join(use_stack::<{ 512 << 10 }>, || ());
            is_here()
        });
        assert_eq!(small.unwrap().join().unwrap(), (false, None));
    });
}

#[test]
fn an_index_belongs_to_one_thread_at_a_time_among_many_callers() {
    with_global_sizes("an_index_belongs", &[1, 2, 5], |size| {
        let buffers: Vec<_> = (0..size).map(|_| Mutex::new(0)).collect();
        let leaf = |item: usize| {
            let mut buffer = buffers[current_thread_index().unwrap()].try_lock().unwrap();
            *buffer += 1;
            if item == 13 {
                thread::sleep(Duration::from_micros(200));
            }
        };
        let call = || {
            let index = || current_thread_index();
            scope(|_| assert_eq!(index(), (for_each(0..16, &leaf), index()).1));
        };
        thread::scope(|scope| (0..12).for_each(|_| _ = scope.spawn(|| (0..40).for_each(|_| call()))));
        assert_eq!(buffers.into_iter().map(|it| it.into_inner().unwrap()).sum::<usize>(), 12 * 40 * 16);
    });
}

#[test]
fn a_worker_keeps_its_index_and_its_thread_local_data() {
    thread_local!(static OWN_INDEX: Cell<Option<usize>> = const { Cell::new(None) });
    with_global_sizes("a_worker_keeps_its_index", &[1, 6], |size| {
        let workers = broadcast(|it| (OWN_INDEX.set(Some(it.index())), id()).1);
        assert!(!workers.contains(&id()) && HashSet::<_>::from_iter(&workers).len() == size);
        // The last pause outlasts an idle worker that is one too many.
        for pause in [0, 0, 1, 10, 700] {
            thread::sleep(Duration::from_millis(pause));
            let all = Barrier::new(size);
            for_each(0..size, &|_| assert!((all.wait(), OWN_INDEX.get() == current_thread_index()).1));
            assert_eq!(broadcast(|_| id()), workers);
        }
    });
}

#[test]
fn a_caller_runs_no_spawned_job_and_no_broadcast_while_it_waits() {
    with_global_sizes("a_caller_runs_no_spawned", &[1, 2], |size| {
        let (sender, receiver) = mpsc::channel();
        let report = || {
            let sender = sender.clone();
            move || sender.send(id()).unwrap()
        };
        // On rayon a worker takes up the spawned job before the second half, which waits for it.
        let (_, first) = join(|| spawn(report()), move || (receiver.recv().unwrap(), receiver));
        let others = scope(|_| broadcast(|_| id()));
        assert!(first.0 != id() && others.len() == size && !others.contains(&id()));
    });
}

/// The other thread is blocked in the caller's second half, until a job has run that only the caller's slot is left for.
#[test]
fn a_waiting_caller_leaves_its_place_to_other_jobs() {
    with_global_sizes("a_waiting_caller_leaves", &[2], |_| {
        let (is_stolen, ran) = (Flag::default(), Arc::new(Flag::default()));
        let second = || {
            is_stolen.set();
            let flag = Arc::clone(&ran);
            thread::spawn(move || spawn(move || flag.set()));
            ran.wait();
        };
        scope(|_| assert_eq!(current_thread_index(), (join(|| is_stolen.wait(), second), current_thread_index()).1));
    });
}

#[test]
fn callers_that_broadcast_at_one_time_do_not_block_each_other() {
    with_global_sizes("callers_that_broadcast", &[2, 4], |size| {
        let call = || {
            let all = Barrier::new(size);
            scope(|scope| scope.spawn_broadcast(|_, _| _ = all.wait()));
        };
        thread::scope(|scope| (0..size + 1).for_each(|_| _ = scope.spawn(|| (0..30).for_each(|_| call()))));
    });
}

#[test]
fn a_caller_gets_all_workers_after_tiny_calls_and_after_a_sleep() {
    with_global_sizes("a_caller_gets_all_workers", &[2, 64], |size| {
        let all = Barrier::new(size);
        for pause in [0, 20] {
            thread::sleep(Duration::from_millis(pause));
            for round in (0..1000).rev() {
                for_each(0..size, &|_| _ = (round == 0).then(|| all.wait()));
            }
        }
    });
}

#[test]
fn a_global_pool_with_a_handler_a_name_or_a_stack_runs_all_work_itself() {
    for option in ["handler", "name", "stack"] {
        in_new_process("a_global_pool_with_a_handler", &[("OPTION", option)], || {
            let builder = ThreadPoolBuilder::new().num_threads(2);
            let builder = match &*std::env::var("OPTION").unwrap() {
                "handler" => builder.start_handler(drop),
                "name" => builder.thread_name(|index| index.to_string()),
                _ => builder.stack_size(1 << 20),
            };
            builder.build_global().unwrap();
            on_large_stack(|| assert_ne!(join(id, || ()).0, id()));
            let error = ThreadPoolBuilder::new().build_global().unwrap_err();
            assert!(error.to_string().contains("already been initialized"));
        });
    }
}

#[test]
fn a_call_does_not_overtake_the_job_that_it_waits_for() {
    with_global_sizes("a_call_does_not_overtake", &[2, 3, 8], |size| {
        let produce = |sender: mpsc::Sender<usize>| move || (0..size).for_each(|item| sender.send(item).unwrap());
        for round in 0..90 {
            let (sender, receiver) = mpsc::channel();
            let receiver = Mutex::new(receiver);
            let consume = || for_each(0..size, &|_| _ = receiver.lock().unwrap().recv().unwrap());
            match round % 3 {
                0 => _ = (spawn(produce(sender)), consume()),
                1 => _ = (scope(|_| spawn(produce(sender))), consume()),
                _ => in_place_scope(|scope| _ = (scope.spawn(|_| produce(sender)()), consume())),
            }
        }
    });
}

#[test]
fn a_job_that_waits_for_a_later_call_to_return_does_not_take_its_callers_place() {
    with_global_sizes("a_job_that_waits_for_a_later", &[2, 3, 8], |_| {
        for _ in 0..30 {
            let ((sender, items), (report, total)) = (mpsc::channel(), mpsc::channel());
            spawn(move || report.send(items.iter().count()).unwrap());
            for_each(0..16, &|item| _ = (thread::sleep(Duration::from_micros(40 * item as u64)), sender.send(())));
            drop(sender);
            assert_eq!(total.recv(), Ok(16));
        }
    });
}

#[test]
fn after_a_broadcast_or_during_a_panic_a_caller_leaves_its_work_to_the_workers() {
    struct Check;
    impl Drop for Check {
        fn drop(&mut self) {
            assert!(!join(thread::panicking, || ()).0);
        }
    }
    with_global_sizes("after_a_broadcast_or", &[2], |_| {
        on_large_stack(|| {
            panic_of(|| {
                let _check = Check;
                boom("unwinding")
            });
            let workers = broadcast(|_| id());
            thread::sleep(Duration::from_millis(10));
            assert!(workers.contains(&join(id, || ()).0));
        });
    });
}

#[test]
fn one_thread_builds_the_global_pool_and_the_others_wait_for_it() {
    in_new_process("one_thread_builds", &[], || {
        let (all, (sender, sizes)) = (Barrier::new(4), mpsc::channel());
        let build = || {
            let start = |worker: ThreadBuilder| {
                let sender = sender.clone();
                thread::Builder::new()
                    .spawn(move || (sender.send(current_num_threads()), drop(sender), worker.run()))
                    .map(drop)
            };
            all.wait();
            ThreadPoolBuilder::new().num_threads(5).spawn_handler(start).build_global().is_ok()
        };
        let built =
            thread::scope(|scope| [(); 4].map(|()| scope.spawn(build)).map(|it| usize::from(it.join().unwrap())));
        drop(sender);
        assert_eq!((built.iter().sum::<usize>(), Vec::from_iter(sizes)), (1, vec![5; 5]));
    });
}
