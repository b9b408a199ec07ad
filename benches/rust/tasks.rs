//! Fork-join and scoped tasks. Each contender is timed from inside its pool or team.

use std::hint::black_box;

use criterion::Criterion;
use omp_core::{Task, parallel_masked};

use crate::{churn, group, time};

pub fn run(criterion: &mut Criterion) {
    for (name, nodes) in [("1k", 1023), ("64k", 65_535), ("4M", (1 << 22) - 1)] {
        sum_tree::<0>(criterion, &format!("join/{name}"), nodes, |below| below / 2);
    }
    sum_tree::<0>(criterion, "join/lopsided", 1 << 18, |below| below / 10);
    sum_tree::<200_000>(criterion, "join/coarse", 7, |below| below / 2);
    for len in [10_000, 1_000_000] {
        quicksort(criterion, len);
    }
    for tasks in [100, 100_000] {
        spawn(criterion, tasks);
    }
}

struct Node {
    value: u64,
    children: [Option<Box<Node>>; 2],
}

impl Node {
    /// `left` says how many of a node's descendants lie on its left.
    fn tree(nodes: usize, left: fn(usize) -> usize) -> Option<Box<Self>> {
        let below = nodes.checked_sub(1)?;
        Some(Box::new(Self {
            value: 1,
            children: [left(below), below - left(below)].map(|nodes| Self::tree(nodes, left)),
        }))
    }

    /// A leaf has `WORK` rounds to do.
    #[inline(always)]
    fn own<const WORK: usize>(&self) -> u64 {
        if WORK > 0 && self.children[1].is_none() { churn(self.value, WORK) % 2 } else { self.value }
    }

    fn serial<const WORK: usize>(&self) -> u64 {
        let [left, right] = &self.children;
        let (a, b) =
            (left.as_deref().map_or(0, Self::serial::<WORK>), right.as_deref().map_or(0, Self::serial::<WORK>));
        self.own::<WORK>() + a + b
    }

    fn omp<const WORK: usize>(&self, cx: &Task) -> u64 {
        let [left, right] = &self.children;
        let (a, b) = cx.join(
            |cx| left.as_deref().map_or(0, |node| node.omp::<WORK>(cx)),
            |cx| right.as_deref().map_or(0, |node| node.omp::<WORK>(cx)),
        );
        self.own::<WORK>() + a + b
    }

    fn rayon<const WORK: usize>(&self) -> u64 {
        let [left, right] = &self.children;
        let (a, b) = rayon::join(
            || left.as_deref().map_or(0, Self::rayon::<WORK>),
            || right.as_deref().map_or(0, Self::rayon::<WORK>),
        );
        self.own::<WORK>() + a + b
    }

    fn chili<const WORK: usize>(&self, scope: &mut chili::Scope) -> u64 {
        let [left, right] = &self.children;
        // chili runs its second half first. All contenders must walk memory in the same order.
        let (b, a) = scope.join(
            |scope| right.as_deref().map_or(0, |node| node.chili::<WORK>(scope)),
            |scope| left.as_deref().map_or(0, |node| node.chili::<WORK>(scope)),
        );
        self.own::<WORK>() + a + b
    }
}

fn sum_tree<const WORK: usize>(criterion: &mut Criterion, name: &str, nodes: usize, left: fn(usize) -> usize) {
    let tree = std::sync::LazyLock::new(|| Node::tree(nodes, left).expect("it has nodes"));
    let (mut group, root) = (group(criterion, name, nodes), || black_box(&**tree));
    group.bench_function("serial", |b| b.iter(|| root().serial::<WORK>()));
    group.bench_function("omp", |b| b.iter_custom(|n| parallel_masked(|cx| time(n, || root().omp::<WORK>(cx)))));
    group.bench_function("rayon", |b| b.iter_custom(|n| rayon::scope(|_| time(n, || root().rayon::<WORK>()))));
    group.bench_function("chili", |b| {
        let mut scope = chili::Scope::global();
        b.iter(|| root().chili::<WORK>(&mut scope));
    });
}

/// Returns the parts that are still to be sorted, or `None` once it has sorted a short slice itself.
fn partition(numbers: &mut [u64]) -> Option<(&mut [u64], &mut [u64])> {
    if numbers.len() <= 32 {
        numbers.sort_unstable();
        return None;
    }
    let (&mut pivot, rest) = numbers.split_last_mut()?;
    let mut below = 0;
    for i in 0..rest.len() {
        rest.swap(i, below);
        below += usize::from(rest[below] < pivot);
    }
    numbers.swap(below, numbers.len() - 1);
    let (low, high) = numbers.split_at_mut(below);
    Some((low, &mut high[1..]))
}

fn quicksort(criterion: &mut Criterion, len: usize) {
    fn serial(numbers: &mut [u64]) {
        if let Some((low, high)) = partition(numbers) {
            serial(low);
            serial(high);
        }
    }
    fn omp(cx: &Task, numbers: &mut [u64]) {
        if let Some((low, high)) = partition(numbers) {
            cx.join(|cx| omp(cx, low), |cx| omp(cx, high));
        }
    }
    fn with_rayon(numbers: &mut [u64]) {
        if let Some((low, high)) = partition(numbers) {
            rayon::join(|| with_rayon(low), || with_rayon(high));
        }
    }
    let input: Vec<_> = (1..=len as u64).map(|seed| churn(seed, 3)).collect();
    let mut group = group(criterion, &format!("quicksort/{len}"), len);
    group.bench_function("serial", |b| b.iter(|| serial(&mut input.clone())));
    group.bench_function("omp", |b| b.iter_custom(|n| parallel_masked(|cx| time(n, || omp(cx, &mut input.clone())))));
    group.bench_function("rayon", |b| b.iter_custom(|n| rayon::scope(|_| time(n, || with_rayon(&mut input.clone())))));
}

fn spawn(criterion: &mut Criterion, tasks: usize) {
    let (mut group, mut slots) = (group(criterion, &format!("spawn/{tasks}"), tasks), vec![0u64; tasks]);
    group.bench_function("omp", |b| {
        let mut once = |cx: &Task| cx.taskgroup(|cx| slots.iter_mut().for_each(|slot| cx.task(|_| *slot += 1)));
        b.iter_custom(|n| parallel_masked(|cx| time(n, || once(cx))));
    });
    group.bench_function("rayon", |b| {
        let mut once = || rayon::scope(|scope| slots.iter_mut().for_each(|slot| scope.spawn(|_| *slot += 1)));
        b.iter_custom(|n| rayon::scope(|_| time(n, &mut once)));
    });
}
