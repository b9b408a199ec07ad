//! Finds out whether a task's dependent children are too small to be worth a graph.
//!
//! Building a node and passing it to another thread takes longer than such a task. So a few tasks are timed, and once
//! several in a row were small, the creator runs each new one itself. It goes on timing, and one long task ends that.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::depend::NodeRef;
use crate::sys::clock::{self, Ticks, micros, nanos};
use crate::thread::Thread;

/// A task that is quicker than this, cache misses included, is small.
const SMALL: Ticks = nanos(1000);
const SMALL_IN_A_ROW: u32 = 6;
const MOST_WATCHED: usize = 8;
/// The creator goes on alone while its tasks take no longer than this on average.
const ALLOWANCE: Ticks = nanos(700);
/// How much unused allowance it may save up.
const MOST_CREDIT: Ticks = micros(8);
/// How long it waits for the next earlier task to complete before it gives up and builds a node.
const PATIENCE: Ticks = micros(5);

const UNWANTED: u32 = 0;
const WANTED: u32 = u32::MAX;

/// The time that one task's body took. Its node's `done` flag publishes it.
#[derive(Default)]
pub(super) struct Stopwatch(AtomicU32);

impl Stopwatch {
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.0.load(Relaxed) != UNWANTED
    }

    pub fn time(&self, body: impl FnOnce()) {
        let start = clock::now();
        body();
        self.0.store(clock::between(start, clock::now()).clamp(1, WANTED.into()) as u32, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Grain {
    watched: VecDeque<NodeRef>,
    small_in_a_row: u32,
    /// While the creator runs its tasks itself: when it last looked at the clock, and its credit then.
    alone: Cell<Option<(Ticks, Ticks)>>,
}

impl Grain {
    pub fn next_stopwatch(&self) -> Stopwatch {
        Stopwatch(AtomicU32::new(if self.watched.len() < MOST_WATCHED { WANTED } else { UNWANTED }))
    }

    pub fn watch(&mut self, node: &NodeRef) {
        if node.value.stopwatch.is_wanted() {
            self.watched.push_back(node.clone());
        }
    }

    /// Whether the creator should run its next task itself. It is asked once for each.
    #[inline]
    pub fn is_fine(&mut self) -> bool {
        if let Some((then, credit)) = self.alone.get() {
            let now = clock::now();
            let left = (credit + ALLOWANCE).checked_sub(clock::between(then, now));
            self.alone.set(left.map(|left| (now, left.min(MOST_CREDIT))));
            return left.is_some();
        }
        while let Some(node) = self.watched.pop_front_if(|node| node.is_done()) {
            let is_small = Ticks::from(node.value.stopwatch.0.load(Relaxed)) < SMALL;
            self.small_in_a_row = if is_small { self.small_in_a_row + 1 } else { 0 };
        }
        let is_fine = self.small_in_a_row >= SMALL_IN_A_ROW;
        if is_fine {
            self.small_in_a_row = 0;
            self.watched.clear();
        }
        self.resume(is_fine)
    }

    /// Starts the creator's spell alone afresh, or ends it. Returns `is_fine`.
    pub fn resume(&self, is_fine: bool) -> bool {
        self.alone.set(is_fine.then(|| (clock::now(), MOST_CREDIT)));
        is_fine
    }
}

impl Thread {
    /// Runs descendants until `done`, but only while children keep completing in quick succession.
    pub(super) fn help_briefly(&'static self, done: impl Fn() -> bool) -> bool {
        let children = || self.task().children.incomplete();
        let (mut left, mut progress_at) = (children(), clock::now());
        while !done() {
            if !self.run_a_task(self.own_diet(), false) {
                std::hint::spin_loop();
            }
            let now = clock::now();
            if clock::between(progress_at, now) > PATIENCE {
                return false;
            }
            if children() != left {
                (left, progress_at) = (children(), now);
            }
        }
        true
    }
}
