//! `join`, scopes, spawned jobs and broadcasts.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};

use rayon_core::*;

use crate::*;

#[test]
fn both_halves_run_after_a_panic_and_the_first_ones_is_passed_on() {
    let check = || {
        let ran = Flag::default();
        assert_eq!(panic_of(|| join(|| boom("a"), || ran.set())), "a");
        assert!(ran.is_set());
        assert_eq!(panic_of(|| join(|| (), || boom("b"))), "b");
        assert_eq!(panic_of(|| join(|| boom("a"), || boom("b"))), "a");
    };
    check();
    [1, 4].into_iter().for_each(|size| pool_of(size).install(check));
}

#[test]
fn a_half_is_told_whether_it_has_moved() {
    let moved = || join_context(|a| a.migrated(), |b| b.migrated());
    assert_eq!((moved(), pool_of(1).install(moved)), ((true, true), (false, false)));
    let both = Barrier::new(2);
    let meet = |context: FnContext| (both.wait(), context.migrated()).1;
    assert_eq!(pool_of(2).install(|| join_context(meet, meet)), (false, true));
}

#[test]
fn a_scope_runs_all_its_jobs_and_then_passes_a_panic_on() {
    let ran = AtomicUsize::new(0);
    let body = |scope: &Scope| (0..100).for_each(|_| scope.spawn(|scope| scope.spawn(|_| boom("job"))));
    assert_eq!(panic_of(|| scope(body)), "job");
    let fail = || {
        in_place_scope_fifo(|scope| {
            (0..100).for_each(|_| scope.spawn_fifo(|_| _ = ran.fetch_add(1, SeqCst)));
            boom("body")
        })
    };
    assert_eq!((panic_of(fail), ran.load(SeqCst)), ("body", 100));
}

#[test]
fn jobs_of_any_size_and_alignment_get_what_they_captured_and_drop_it() {
    #[repr(align(256))]
    struct Aligned(u8);
    let (token, total) = (Arc::new(()), &AtomicUsize::new(0));
    scope(|scope| {
        for index in 0..300u16 {
            let (small, large, aligned, token) = (index as u8, [index; 500], Aligned(1), Arc::clone(&token));
            scope.spawn(move |_| _ = total.fetch_add(usize::from(small == index as u8), SeqCst));
            scope.spawn(move |_| _ = total.fetch_add(usize::from(large == [index; 500]), SeqCst));
            scope.spawn(move |_| {
                let (aligned, _token) = (&aligned, token);
                total.fetch_add(usize::from(aligned.0) + (&raw const *aligned).addr() % 256, SeqCst);
            });
        }
    });
    assert_eq!((total.load(SeqCst), Arc::strong_count(&token)), (900, 1));
}

#[test]
fn one_thread_starts_its_jobs_newest_first_or_in_a_fifo_scope_oldest_first() {
    let (pool, order) = (pool_of(1), &Mutex::new(Vec::new()));
    let note = move |number| order.lock().unwrap().push(number);
    pool.scope(|scope| (0..200).for_each(|number| scope.spawn(move |_| note(199 - number))));
    pool.scope_fifo(|scope| {
        for number in 200..400 {
            scope.spawn_fifo(move |scope| {
                note(number);
                scope.spawn_fifo(move |_| note(number + 200));
            });
        }
    });
    assert!(order.lock().unwrap().iter().copied().eq(0..600));

    let (sender, receiver) = mpsc::channel();
    let send = |number| {
        let sender = sender.clone();
        move || sender.send(number).unwrap()
    };
    pool.install(|| (0..50).for_each(|number| spawn_fifo(send(number))));
    assert!(receiver.iter().take(50).eq(0..50));
    (0..50).for_each(|number| pool.spawn(send(number)));
    assert!(receiver.iter().take(50).eq(0..50), "jobs from outside start in order");
}

/// A job that is older than the scope might block until the scope has returned.
#[test]
fn a_scope_whose_jobs_have_ended_runs_no_other() {
    let has_returned = Flag::default();
    let inner = || {
        scope(|scope| (0..100).for_each(|_| scope.spawn(|scope| scope.spawn(|_| ()))));
        has_returned.set();
    };
    pool_of(1).join(inner, || assert!(has_returned.is_set()));
}

#[test]
fn a_spawned_job_never_runs_inside_spawn() {
    thread_local!(static IS_SPAWNING: Cell<bool> = const { Cell::new(false) });
    let pool = pool_of(2);
    let (sender, receiver) = mpsc::channel();
    pool.scope(|scope| {
        IS_SPAWNING.set(true);
        for _ in 0..100_000 {
            let sender = sender.clone();
            scope.spawn(|_| assert!(!IS_SPAWNING.get()));
            spawn(move || sender.send(IS_SPAWNING.get()).unwrap());
        }
        IS_SPAWNING.set(false);
    });
    drop(sender);
    assert_eq!(receiver.iter().filter(|&is_inside| !is_inside).count(), 100_000);
}

#[test]
fn a_chain_of_jobs_takes_no_more_stack_than_one() {
    fn link<'s>(scope: &Scope<'s>, left: u32, ended: &'s Flag) {
        if left == 0 { ended.set() } else { scope.spawn(move |scope| link(scope, left - 1, ended)) }
    }
    let (pool, ended) = (ThreadPoolBuilder::new().stack_size(256 << 10).build().unwrap(), Flag::default());
    pool.scope(|scope| link(scope, 500_000, &ended));
    assert!(ended.is_set());
}

#[test]
fn jobs_that_wait_for_each_other_get_all_threads() {
    for size in [2, 7, 64] {
        let (pool, all) = (pool_of(size), Barrier::new(size));
        pool.install(|| {
            (0..1000).for_each(|_| for_each(0..8, &|_| ()));
            for_each(0..size, &|_| _ = all.wait());
        });
        pool.scope(|scope| (0..size).for_each(|_| scope.spawn(|_| _ = all.wait())));
        pool.in_place_scope(|scope| (0..size).for_each(|_| scope.spawn(|_| _ = all.wait())));
    }
}

#[test]
fn a_broadcast_runs_once_on_each_thread_also_when_some_panic() {
    let (pool, all, ran) = (pool_of(5), Barrier::new(5), AtomicUsize::new(0));
    let describe = |it: BroadcastContext| (all.wait(), (it.index(), it.num_threads(), current_thread_index())).1;
    let expected: Vec<_> = (0..5).map(|index| (index, 5, Some(index))).collect();
    assert_eq!(pool.broadcast(describe), expected);
    assert_eq!(pool.install(|| broadcast(describe)), expected);
    let fail = |it: BroadcastContext| (ran.fetch_add(1, SeqCst), it.index().is_multiple_of(2) || boom("odd"));
    assert_eq!(panic_of(|| pool.broadcast(fail)), "odd");
    pool.scope(|scope| scope.spawn_broadcast(|scope, _| scope.spawn_broadcast(|_, _| _ = ran.fetch_add(1, SeqCst))));
    assert_eq!(ran.load(SeqCst), 5 + 25);
}

#[test]
fn a_thread_runs_its_own_jobs_before_a_broadcast() {
    let (pool, ran) = (pool_of(1), Arc::new(Flag::default()));
    let flag = Arc::clone(&ran);
    pool.install(|| {
        spawn(move || flag.set());
        broadcast(|_| assert!(ran.is_set()));
    });
}

#[test]
fn yielding_runs_one_job_and_only_yield_now_steals() {
    let (pool, other) = (pool_of(2), pool_of(1));
    assert_eq!((yield_now(), yield_local(), pool.yield_now()), (None, None, None));
    assert_eq!((other.install(|| pool.yield_local()), current_thread_has_pending_tasks()), (None, None));
    other.scope(|scope| {
        (0..2).for_each(|_| scope.spawn(|_| ()));
        let step = || (current_thread_has_pending_tasks().unwrap(), yield_local().unwrap());
        assert_eq!([step(), step(), step()], [(true, Yield::Executed), (true, Yield::Executed), (false, Yield::Idle)]);
    });
    let (has_started, is_queued, ran) = (Flag::default(), Flag::default(), Flag::default());
    pool.broadcast(|thread| {
        if thread.index() == 0 {
            has_started.wait();
            return scope(|scope| {
                scope.spawn(|_| ran.set());
                is_queued.set();
                ran.wait();
            });
        }
        has_started.set();
        is_queued.wait();
        assert_eq!(yield_local(), Some(Yield::Idle));
        while !ran.is_set() {
            yield_now();
        }
    });
}
