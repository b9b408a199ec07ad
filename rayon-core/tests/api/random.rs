//! Seeded nests of all constructs, from several callers, across two pools.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use rayon_core::*;

use crate::*;

fn next(seed: u64, branch: u64) -> u64 {
    (seed ^ branch).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

/// The sum of the leaves under `seed`. With no pool it is worked out serially.
fn nest(pool: Option<&Arc<ThreadPool>>, seed: u64, depth: u32) -> u64 {
    if depth == 0 {
        if pool.is_some() && seed.is_multiple_of(61) {
            std::thread::sleep(Duration::from_micros(seed % 400));
        }
        return seed % 1000;
    }
    let (child, total) = (|branch| nest(pool, next(seed, branch), depth - 1), AtomicU64::new(0));
    let add = |branch| _ = total.fetch_add(child(branch), Relaxed);
    let Some(pool) = pool else { return (0..3).map(child).sum() };
    match seed % 9 {
        0 => scope(|scope| (0..3).for_each(|branch| scope.spawn(move |_| add(branch)))),
        1 => scope_fifo(|scope| (0..3).for_each(|branch| scope.spawn_fifo(move |_| add(branch)))),
        2 => in_place_scope(|scope| _ = join(|| scope.spawn(|_| add(0)), || scope.spawn(|_| _ = (add(1), add(2))))),
        3 => pool.in_place_scope(|scope| (0..3).for_each(|branch| scope.spawn(move |_| add(branch)))),
        4 => scope(|outer| pool.scope(|inner| _ = (outer.spawn(|_| add(0)), inner.spawn(|_| add(1)), add(2)))),
        // One in the global pool would stop callers from doing their own work.
        5 if pool.current_thread_index().is_some() || std::env::var_os("BROADCASTS").is_some() => {
            _ = broadcast(|thread| {
                (0..3).filter(|&it| it % thread.num_threads() == thread.index()).for_each(|it| add(it as u64))
            })
        }
        6 if depth == 1 => {
            let (sender, receiver) = mpsc::channel();
            spawn(move || sender.send(nest(None, next(seed, 0), 0)).unwrap());
            let poll = || receiver.try_recv().map_err(|_| (yield_now(), std::thread::yield_now())).ok();
            return child(1) + child(2) + std::iter::repeat_with(poll).flatten().next().unwrap();
        }
        _ => for_each(0..3, &|branch| add(branch as u64)),
    }
    total.into_inner()
}

pub fn check_nests(callers: u64, rounds: u64) {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(2).stack_size(32 << 20).build().unwrap());
    let check = |seed| assert_eq!(nest(Some(&pool), seed, 4), nest(None, seed, 4), "seed {seed}");
    std::thread::scope(|scope| {
        for caller in 0..callers {
            scope.spawn(move || (0..rounds).map(|round| next(caller, round << 8)).for_each(check));
        }
    });
}

#[test]
fn random_nests_give_the_serial_sum() {
    in_new_process("random_nests", &[("RAYON_NUM_THREADS", "3"), ("BROADCASTS", "1")], || {
        [1, 4].into_iter().for_each(|callers| check_nests(callers, 40))
    });
    with_global_sizes("random_nests", &[1, 2, 3, 16], |_| {
        [1, 4].into_iter().for_each(|callers| check_nests(callers, 40))
    });
}
