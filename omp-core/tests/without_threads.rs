//! On WebAssembly every construct runs on the caller, however many threads it asks for.
#![cfg(target_family = "wasm")]
#![forbid(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omp_core::*;

/// The default team, and teams that ask for what cannot be had.
fn teams() -> [TeamBuilder; 4] {
    let four = team().num_threads(4);
    [team(), four, four.proc_bind(ProcBind::Spread), four.max_active_levels(3).wait_policy(WaitPolicy::Passive)]
}

#[test]
fn a_region_has_one_member_who_passes_every_barrier() {
    assert_eq!(default_threads(), 1);
    for team in teams() {
        let members = team.parallel_reduce(op::Sum, |cx| {
            assert_eq!((cx.thread_num(), cx.num_threads()), (0, 1));
            cx.barrier();
            assert_eq!(cx.single(|_| 7), 7);
            assert_eq!(team.parallel_masked(|cx| (cx.level(), cx.num_threads())), (2, 1));
            1
        });
        assert_eq!(members, 1);
    }
}

#[test]
fn every_schedule_runs_each_iteration_once_and_in_order() {
    use Schedule::*;
    for schedule in [Static, Cyclic(3), Dynamic(1), Guided(2), Auto, Runtime] {
        for team in teams().map(|team| team.schedule(schedule)) {
            let next = AtomicUsize::new(0);
            team.for_each(0..1000, |_, i| assert_eq!(next.fetch_add(1, Relaxed), i));
            team.parallel(|cx| cx.for_each(1000..2000, |_, i| assert_eq!(next.fetch_add(1, Relaxed), i)));
            assert_eq!(next.into_inner(), 2000);
            assert_eq!(team.reduce(stream(1..101u64), op::Sum, |_, i| i), 5050);
        }
    }
}

#[test]
fn an_error_leaves_a_region_without_unwinding() {
    for team in teams() {
        let outcome = team.try_parallel(|cx| {
            cx.try_for_each(0..usize::MAX, |_, i| if i < 9 { Ok(()) } else { Err(i) })?;
            cx.barrier();
            Ok(())
        });
        assert_eq!(outcome, Err(9));
    }
}

#[test]
fn joins_and_scopes_nest() {
    fn leaves(depth: u32) -> usize {
        let halves = if depth == 0 { (1, 0) } else { join(|| leaves(depth - 1), || leaves(depth - 1)) };
        halves.0 + halves.1
    }
    let mut counts = [0; 2000];
    scope(|cx| counts.iter_mut().for_each(|count| cx.task(|_| *count = scope(|_| leaves(3)))));
    assert_eq!(counts, [8; 2000]);
}

#[test]
fn a_chain_of_tasks_fits_the_hosts_small_stack() {
    fn link<'s>(cx: &Scope<'s>, links: &'s AtomicUsize) {
        if links.fetch_add(1, Relaxed) < 99_999 {
            cx.task(|cx| link(cx, links));
        }
    }
    let links = AtomicUsize::new(0);
    scope(|cx| link(cx, &links));
    assert_eq!(links.into_inner(), 100_000);
}

/// The creator of so many blocked tasks pauses for a time, which must pass with no clock and no way to sleep.
#[test]
fn a_graph_that_waits_for_its_creator_is_built() {
    let (count, gate) = (Dep::new(0), Mutex::new(None));
    scope(|cx| {
        cx.depend(count.output()).detached(|_, _, event| *gate.lock().unwrap() = Some(event));
        (0..100_000).for_each(|_| cx.depend(count.inout()).task(|_, count| *count += 1));
        cx.taskgroup(|cx| cx.task(|_| ()));
        gate.lock().unwrap().take().expect("a team of one has run the first task").fulfill();
    });
    assert_eq!(count.into_inner(), 100_000);
}

#[test]
fn jobs_run_in_order_before_the_outermost_spawn_returns() {
    static LOG: Mutex<Vec<u32>> = Mutex::new(Vec::new());
    let log = |entry| LOG.lock().unwrap().push(entry);
    team().num_threads(2).parallel(|_| {
        spawn(move || {
            spawn(move || log(team().reduce(1..3, op::Sum, |_, i| i)));
            spawn(move || log(4));
            log(2);
        });
        log(5);
    });
    spawn(move || log(6));
    assert_eq!(*LOG.lock().unwrap(), [2, 3, 4, 5, 6]);
}

#[test]
fn a_chain_of_jobs_needs_no_stack() {
    static LINKS: AtomicUsize = AtomicUsize::new(0);
    fn link() {
        if LINKS.fetch_add(1, Relaxed) < 99_999 {
            spawn(link);
        }
    }
    spawn(link);
    assert_eq!(LINKS.load(Relaxed), 100_000);
}
