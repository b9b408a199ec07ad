//! A pool's options, and its life.

use std::cell::Cell;
use std::error::Error;
use std::sync::{Mutex, mpsc};
use std::{io, thread};

use rayon_core::*;

use crate::*;

#[test]
fn a_pool_has_its_size_its_names_and_its_stacks() {
    let builder = ThreadPoolBuilder::new().num_threads(3).thread_name(|index| format!("own-{index}"));
    let pool = builder.stack_size(24 << 20).build().unwrap();
    let describe = |_: BroadcastContext| {
        use_stack::<{ 10 << 20 }>();
        format!("{} of {}", thread::current().name().unwrap(), current_num_threads())
    };
    assert_eq!(pool.broadcast(describe), ["own-0 of 3", "own-1 of 3", "own-2 of 3"]);
    assert_eq!((pool.current_num_threads(), pool.current_thread_index()), (3, None));
    assert_eq!(pool_of(1).install(|| (pool.current_thread_index(), current_thread_index())), (None, Some(0)));
}

#[test]
fn handlers_run_in_the_pool_and_its_threads_end_after_its_last_job() {
    let (sender, events) = mpsc::channel();
    let report = |what: &'static str| {
        let sender = sender.clone();
        move |index| sender.send((what, current_thread_index() == Some(index))).unwrap()
    };
    let builder = ThreadPoolBuilder::new().num_threads(1).start_handler(report("start")).exit_handler(report("exit"));
    let (pool, job, (release, is_released)) = (builder.build().unwrap(), report("job"), mpsc::channel());
    pool.spawn(move || {
        is_released.recv().unwrap();
        spawn(move || job(0));
    });
    drop((pool, sender));
    release.send(()).unwrap();
    assert_eq!(Vec::from_iter(events), [("start", true), ("job", true), ("exit", true)]);
}

#[test]
fn the_panic_handler_gets_what_no_caller_would() {
    let (sender, panics) = mpsc::channel::<&str>();
    let handler = move |payload: Box<dyn std::any::Any + Send>| sender.send(*payload.downcast().unwrap()).unwrap();
    let builder = ThreadPoolBuilder::new().num_threads(1).panic_handler(handler);
    let pool = builder.start_handler(|_| boom("start")).exit_handler(|_| boom("exit")).build().unwrap();
    assert_eq!(panic_of(|| pool.install(|| boom("install"))), "install");
    pool.spawn_broadcast(|_| boom("broadcast"));
    pool.spawn(|| boom("spawn"));
    drop(pool);
    let mut seen = Vec::from_iter(panics);
    seen[1..3].sort_unstable();
    assert_eq!(seen, ["start", "broadcast", "spawn", "exit"]);
}

#[test]
fn a_spawn_handler_starts_the_threads_and_its_error_ends_those_that_it_has() {
    let mut threads = Vec::new();
    let spawn = |thread: ThreadBuilder| {
        assert_eq!((thread.name(), thread.stack_size()), (Some("named"), Some(1 << 20)));
        if thread.index() == 2 {
            return Err(io::Error::other("no more"));
        }
        threads.push(thread::spawn(|| (thread.run(), current_thread_index()).1));
        Ok(())
    };
    let builder = ThreadPoolBuilder::new().num_threads(4).thread_name(|_| "named".into()).stack_size(1 << 20);
    let error = builder.spawn_handler(spawn).build().unwrap_err();
    assert_eq!((error.to_string(), error.source().is_some()), ("no more".into(), true));
    assert_eq!(threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn a_scoped_pool_runs_inside_its_wrapper() {
    thread_local!(static MARK: Cell<usize> = const { Cell::new(0) });
    let ended = Mutex::new(0);
    let wrapper = |thread: ThreadBuilder| {
        MARK.set(10 + thread.index());
        thread.run();
        *ended.lock().unwrap() += 1;
    };
    let marks = ThreadPoolBuilder::new().num_threads(2).build_scoped(wrapper, |pool| pool.broadcast(|_| MARK.get()));
    assert_eq!((marks.unwrap(), ended.into_inner().unwrap()), (vec![10, 11], 2));
}

#[test]
fn the_current_thread_can_be_thread_0_and_works_only_when_it_yields() {
    let body = || {
        let build = || ThreadPoolBuilder::new().num_threads(1).use_current_thread().start_handler(|_| boom("")).build();
        let (pool, (sender, receiver)) = (build().unwrap(), mpsc::channel());
        assert!(build().unwrap_err().to_string().contains("already part"));
        pool.spawn(move || sender.send(thread::current().id()).unwrap());
        assert_eq!((current_thread_index(), receiver.try_recv().ok()), (Some(0), None));
        assert_eq!((yield_now(), receiver.try_recv().ok()), (Some(Yield::Executed), Some(thread::current().id())));
        assert_eq!(pool.broadcast(|it| it.index()), [0]);
    };
    thread::spawn(body).join().unwrap();
}

#[test]
fn a_thread_that_waits_for_another_pool_works_for_its_own() {
    let (first, second) = (pool_of(1), pool_of(1));
    let late = || (thread::sleep(Duration::from_millis(20)), first.install(|| 7)).1;
    assert_eq!(first.install(|| second.install(late)), 7);
    let ran = Flag::default();
    first.scope(|outer| second.scope(|_| outer.spawn(|_| ran.set())));
    assert!(ran.is_set());
}

#[test]
#[expect(deprecated)]
fn the_old_builder_works_and_can_ask_for_the_oldest_job_first() {
    let (pool, order) =
        (ThreadPool::new(Configuration::new().num_threads(1).breadth_first()).unwrap(), &Mutex::new(vec![]));
    pool.scope(|scope| (0..5).for_each(|number| scope.spawn(move |_| order.lock().unwrap().push(number))));
    assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3, 4]);
}
