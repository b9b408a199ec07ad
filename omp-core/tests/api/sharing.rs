//! Random loops, trees and graphs hold a few long items among many tiny ones. Each long one must get a thread of its own.
//!
//! A long item lasts until all have started, so only the watchdog looks at the time.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use omp_core::*;

use crate::*;

const SEEDS: u64 = 16;
const MOST_ITEMS: usize = 4096;
/// In a flood a task may run inside its creator, and this many queued tasks are none.
const FEW_TASKS: usize = 128;
const WATCHDOG: Duration = Duration::from_secs(40);

struct Dice {
    state: u64,
    threads: usize,
}

impl Dice {
    fn roll(&mut self, range: RangeInclusive<usize>) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        *range.start() + (self.state >> 33) as usize % range.count()
    }

    fn flip(&mut self) -> bool {
        self.roll(0..=1) == 1
    }

    /// Makes up to a team's worth of items long, no two in one chunk: in a row, at the end, or anywhere.
    fn work(&mut self, items: usize, chunk: usize) -> Work {
        let (chunks, layout) = (items.div_ceil(chunk), self.roll(0..=2));
        let count = if self.flip() { self.threads } else { self.roll(0..=self.threads) }.min(chunks);
        let first = if layout == 0 { chunks - count } else { self.roll(0..=chunks - count) };
        Work::new(items, (0..count).map(|i| chunk * if layout == 2 { self.roll(0..=chunks - 1) } else { first + i }))
    }
}

struct Work {
    runs: Vec<AtomicUsize>,
    long: BTreeSet<usize>,
    /// The threads that have started a long item.
    present: Mutex<BTreeSet<usize>>,
}

impl Work {
    fn new(items: usize, long: impl IntoIterator<Item = usize>) -> Self {
        let runs = (0..items).map(|_| AtomicUsize::new(0)).collect();
        Self { runs, long: long.into_iter().collect(), present: Mutex::default() }
    }

    fn items(&self) -> Range<usize> {
        0..self.runs.len()
    }

    fn present(&self) -> usize {
        self.present.lock().unwrap().len()
    }

    fn run(&self, cx: &Task, item: usize) {
        self.runs[item].fetch_add(1, SeqCst);
        if self.long.contains(&item) {
            self.present.lock().unwrap().insert(cx.thread_num());
            let start = Instant::now();
            while self.present() < self.long.len() {
                assert!(start.elapsed() < WATCHDOG, "only {} of {:?} have started", self.present(), self.long);
                std::thread::sleep(Duration::from_micros(200));
            }
        }
    }

    fn check(&self) {
        assert!(self.runs.iter().all(|runs| runs.load(SeqCst) == 1));
        assert_eq!(self.present(), self.long.len());
    }
}

fn for_each_case(case: impl Fn(TeamBuilder, &mut Dice)) {
    for (threads, seed) in [2, 3, 7, 12, 64].into_iter().flat_map(|size| (0..SEEDS).map(move |seed| (size, seed))) {
        println!("seed {seed}, {threads} threads");
        let policy = if seed % 2 == 0 { WaitPolicy::Adaptive } else { WaitPolicy::Passive };
        case(team().num_threads(threads).wait_policy(policy), &mut Dice { state: seed << 8 | threads as u64, threads });
    }
}

/// Runs three of `shape` in one region, some after many tiny joins.
fn for_each_task_case(shape: fn(&Task, &mut Dice)) {
    for_each_case(|team, dice| {
        team.parallel_masked(|cx| {
            for _ in 0..3 {
                if dice.flip() {
                    let tiny = Work::new(dice.roll(1..=MOST_ITEMS), []);
                    join_all(cx, &tiny, tiny.items());
                    tiny.check();
                }
                shape(cx, dice);
            }
        });
    });
}

fn join_all(cx: &Task, work: &Work, items: Range<usize>) {
    let middle = items.start.midpoint(items.end);
    if items.len() == 1 {
        return work.run(cx, items.start);
    }
    cx.join(|cx| join_all(cx, work, items.start..middle), |cx| join_all(cx, work, middle..items.end));
}

#[test]
fn long_iterations_are_shared_under_every_dynamic_schedule() {
    for_each_case(|team, dice| {
        let mut items = dice.roll(1..=MOST_ITEMS);
        let loops = [(); 6].map(|()| {
            // A loop of the same length as the last may start from what that one has learnt.
            if dice.flip() {
                let most = if dice.flip() { MOST_ITEMS } else { 4 * dice.threads };
                items = dice.roll(1..=most);
            }
            let chunk = if dice.flip() { 1 } else { dice.roll(2..=9) };
            // Where the runtime sizes the chunks, it cannot put both ends in one.
            let ends = || Work::new(items, [0, items - 1].into_iter().filter(|_| items > 4 * chunk));
            match dice.roll(0..=4) {
                0 => (Schedule::Guided(chunk), ends(), dice.flip()),
                1 => (Schedule::Auto, ends(), dice.flip()),
                _ => (Schedule::Dynamic(chunk), dice.work(items, chunk), dice.flip()),
            }
        });
        team.parallel(|cx| {
            for (schedule, work, has_barrier) in &loops {
                cx.nowait().schedule(*schedule).for_each(work.items(), |cx, item| work.run(cx, item));
                if *has_barrier {
                    cx.barrier();
                }
            }
        });
        loops.iter().for_each(|(_, work, _)| work.check());
    });
}

#[test]
fn a_loop_that_was_left_early_hides_no_work_of_a_later_team() {
    for (before, after) in [(64, 2), (64, 7), (64, 12), (12, 3), (3, 64)] {
        for first in [3, 400, 998] {
            let fails_from_first = |_: &Task, i| if i < first { Ok(()) } else { Err(i) };
            let earlier = team().num_threads(before).schedule(Schedule::Dynamic(1));
            assert_eq!(earlier.try_for_each(0..1000, fails_from_first), Err(first));
            let work = Work::new(1000, 0..after);
            team().num_threads(after).schedule(Schedule::Dynamic(1)).for_each(work.items(), |cx, i| work.run(cx, i));
            work.check();
        }
    }
}

/// A thread that waits in a `join` runs only descendants. So the long leaves are one subtree, or few enough that each can
/// keep a thread waiting at every level above it.
#[test]
fn long_leaves_of_a_fine_tree_of_joins_are_shared() {
    for_each_task_case(|cx, dice| {
        let (width, levels) = (1 << dice.threads.ilog2(), dice.roll(6..=10));
        let work = if dice.flip() {
            Work::new(1 << levels, (0..dice.threads / levels).map(|_| dice.roll(0..=(1 << levels) - 1)))
        } else {
            let subtrees = (1 << levels) / width;
            let subtree = if dice.flip() { subtrees - 1 } else { dice.roll(0..=subtrees - 1) };
            Work::new(1 << levels, subtree * width..(subtree + 1) * width)
        };
        join_all(cx, &work, work.items());
        work.check();
    });
}

#[test]
fn long_leaves_of_a_tree_of_tasks_are_shared() {
    fn spawn<'s>(cx: &Scope<'s>, work: &'s Work, items: Range<usize>, fan: usize) {
        if items.len() == 1 {
            return work.run(cx, items.start);
        }
        let part = items.len().div_ceil(fan);
        for start in items.clone().step_by(part) {
            let items = start..items.end.min(start + part);
            cx.task(move |cx| spawn(cx, work, items, fan));
        }
    }
    for_each_task_case(|cx, dice| {
        let (items, fan) = (dice.roll(1..=FEW_TASKS), dice.roll(2..=FEW_TASKS / 8));
        let work = dice.work(items, 1);
        cx.taskgroup(|cx| spawn(cx, &work, work.items(), fan));
        work.check();
    });
}

#[test]
fn long_tasks_of_a_taskloop_are_shared() {
    for_each_task_case(|cx, dice| {
        let (grain, tasks) = (dice.roll(1..=4), dice.roll(1..=MOST_ITEMS / 4));
        let work = dice.work(grain * tasks, grain);
        cx.taskloop(work.items(), grain, |cx, item| work.run(cx, item));
        work.check();
    });
}

/// From the first long task to the last all only read, so none of those depends on another.
#[test]
fn long_tasks_of_a_graph_are_shared() {
    for_each_task_case(|cx, dice| {
        let items = dice.roll(1..=FEW_TASKS);
        let (work, cells) = (&dice.work(items, 1), [(); 8].map(Dep::new));
        cx.taskgroup(|cx| {
            for item in work.items() {
                let [a, b] = [(); 2].map(|()| dice.roll(0..=cells.len() - 1));
                if a == b || (work.long.range(..=item).count() > 0 && work.long.range(item..).count() > 0) {
                    cx.depend(cells[a].input()).task(move |cx, _| work.run(cx, item));
                } else {
                    cx.depend((cells[a].input(), cells[b].inout())).task(move |cx, _| work.run(cx, item));
                }
            }
        });
        work.check();
    });
}
