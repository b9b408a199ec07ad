//! On WebAssembly the global pool is the calling thread alone, as in rayon's documented fallback.
#![cfg(target_family = "wasm")]
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};

use rayon_core::*;

#[test]
fn the_caller_is_the_global_pools_one_thread() {
    assert_eq!((current_num_threads(), current_thread_index()), (1, Some(0)));
    assert_eq!(broadcast(|cx| (cx.index(), cx.num_threads())), [(0, 1)]);
}

#[test]
fn the_halves_of_a_join_run_in_turn() {
    fn visit(leaves: std::ops::Range<usize>, next: &AtomicUsize) {
        let middle = leaves.start.midpoint(leaves.end);
        match leaves.len() {
            1 => assert_eq!(next.fetch_add(1, Relaxed), middle),
            _ => _ = join(|| visit(leaves.start..middle, next), || visit(middle..leaves.end, next)),
        }
    }
    let next = AtomicUsize::new(0);
    visit(0..5000, &next);
    assert_eq!(next.into_inner(), 5000);
    assert_eq!(join_context(|cx| cx.migrated(), |cx| cx.migrated()), (false, false));
}

#[test]
fn a_scope_runs_its_jobs_at_its_end_in_its_own_order() {
    let log = Mutex::new(Vec::new());
    let add = &|entry: u32| log.lock().unwrap().push(entry);
    scope(|scope| (0..3).for_each(|entry| scope.spawn(move |_| add(entry))));
    scope_fifo(|scope| (3..6).for_each(|entry| scope.spawn_fifo(move |_| add(entry))));
    in_place_scope(|scope| (scope.spawn_broadcast(|_, _| add(7)), add(6)));
    assert_eq!(log.into_inner().unwrap(), [2, 1, 0, 3, 4, 5, 6, 7]);
}

#[test]
fn spawned_jobs_wait_for_a_yield_or_a_broadcast() {
    let openings: [fn(); 3] = [
        || assert_eq!(yield_now(), Some(Yield::Executed)),
        || assert_eq!(yield_local(), Some(Yield::Executed)),
        || drop(broadcast(|_| ())),
    ];
    for opening in openings {
        let (sender, done) = mpsc::channel();
        spawn(move || sender.send(()).unwrap());
        assert!(done.try_recv().is_err());
        opening();
        assert!(done.try_recv().is_ok());
        assert_eq!(yield_now(), Some(Yield::Idle));
    }
}

#[test]
fn a_builder_reports_that_it_cannot_start_threads() {
    let error = ThreadPoolBuilder::new().num_threads(2).build().unwrap_err();
    let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::Unsupported));
}
