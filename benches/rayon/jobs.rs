//! `join`, scopes, spawned jobs and pools.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rayon::prelude::*;
use rayon::{Scope, ScopeFifo, ThreadPoolBuilder};

use crate::{Call, Program, numbers, work};

const JOBS: [usize; 2] = [1000, 200_000];

fn fibonacci(n: usize) -> u64 {
    if n < 2 {
        return n as u64;
    }
    let (a, b) = rayon::join(|| fibonacci(n - 1), || fibonacci(n - 2));
    a + b
}

/// One leaf in a thousand is long.
fn lumpy(start: usize, count: usize) -> u64 {
    if count == 1 {
        return work(start as u64, if start % 1000 == 999 { 10_000 } else { 0 });
    }
    let (a, b) = rayon::join(|| lumpy(start, count / 2), || lumpy(start + count / 2, count - count / 2));
    a + b
}

/// `fill` sets each of `count` cells.
fn filling(count: usize, fill: fn(&mut [u64])) -> Call {
    let mut cells = vec![0; count];
    Box::new(move || {
        fill(&mut cells);
        cells[count - 1]
    })
}

fn spawn_each<'s>(scope: &Scope<'s>, cells: &'s mut [u64], steps: usize) {
    cells.iter_mut().zip(0..).for_each(|(cell, index)| scope.spawn(move |_| *cell = work(index, steps)));
}

fn depth_first<'s>(scope: &Scope<'s>, cells: &'s mut [u64]) {
    let [own, rest @ ..] = cells else { return };
    *own = work(rest.len() as u64, 20);
    rest.chunks_mut(rest.len() / 2 + 1).for_each(|part| scope.spawn(|scope| depth_first(scope, part)));
}

fn breadth_first<'s>(scope: &ScopeFifo<'s>, cells: &'s mut [u64]) {
    let [own, rest @ ..] = cells else { return };
    *own = work(rest.len() as u64, 20);
    rest.chunks_mut(rest.len() / 3 + 1).for_each(|part| scope.spawn_fifo(|scope| breadth_first(scope, part)));
}

fn spawn_and_receive(count: usize) -> Call {
    Box::new(move || {
        let (sender, receiver) = mpsc::channel();
        (0..count as u64).zip(std::iter::repeat_n(sender, count)).for_each(|(index, sender)| {
            rayon::spawn(move || sender.send(work(index, 100)).unwrap());
        });
        receiver.iter().sum()
    })
}

fn checksum(input: &[u64]) -> u64 {
    input.par_iter().map(|&value| work(value, 2)).sum()
}

fn own_pool(count: usize) -> Call {
    let (pool, input) = (ThreadPoolBuilder::new().build().unwrap(), numbers(count));
    Box::new(move || pool.install(|| checksum(&input)))
}

fn pool_for_each_call(count: usize) -> Call {
    let input = numbers(count);
    Box::new(move || ThreadPoolBuilder::new().build().unwrap().install(|| checksum(&input)))
}

fn many_callers(count: usize) -> Call {
    let input = numbers(count);
    Box::new(move || {
        let total = AtomicU64::new(0);
        let serve = || (0..20).for_each(|_| _ = total.fetch_add(checksum(&input), Relaxed));
        thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(serve)));
        total.into_inner()
    })
}

fn sleeping_workers(count: usize) -> Call {
    let pool = ThreadPoolBuilder::new().num_threads(64).build().unwrap();
    let nap = |_| thread::sleep(Duration::from_millis(1));
    Box::new(move || pool.install(|| (0..count).into_par_iter().with_max_len(1).map(nap).count() as u64))
}

pub const PROGRAMS: &[Program] = &[
    ("fibonacci", [17, 30], |n| Box::new(move || fibonacci(n))),
    ("lumpy_tree", [4000, 400_000], |count| Box::new(move || lumpy(0, count))),
    ("scope", JOBS, |count| filling(count, |cells| rayon::scope(|scope| spawn_each(scope, cells, 20)))),
    ("scope_of_long_jobs", [8, 2000], |count| {
        filling(count, |cells| rayon::scope(|scope| spawn_each(scope, cells, 2000)))
    }),
    ("scope_tree", JOBS, |count| filling(count, |cells| rayon::scope(|scope| depth_first(scope, cells)))),
    ("fifo_tree", JOBS, |count| filling(count, |cells| rayon::scope_fifo(|scope| breadth_first(scope, cells)))),
    ("in_place_scope", JOBS, |count| {
        filling(count, |cells| rayon::in_place_scope(|scope| spawn_each(scope, cells, 100)))
    }),
    ("spawn", [1000, 50_000], spawn_and_receive),
    ("broadcast", [1000, 1_000_000], |steps| Box::new(move || rayon::broadcast(|_| work(1, steps))[0])),
    ("own_pool", [4000, 4_000_000], own_pool),
    ("pool_for_each_call", [4000, 4_000_000], pool_for_each_call),
    ("many_callers", [4000, 100_000], many_callers),
    ("sleeping_workers", [64, 1024], sleeping_workers),
];
