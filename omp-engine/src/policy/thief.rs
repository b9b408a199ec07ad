//! How often a waiting thread looks for tasks, and how many it takes.

use super::{LINE_TRANSFER, WAKE_UP};
use crate::shim::clock::{Ticks, between};

/// How many queues it looks at before it returns to what it waits for.
pub const PROBES: usize = 8;
/// A look takes a cache line from the queue's owner, so even a fruitless one is followed by a pause.
const SHORTEST_GAP: Ticks = 2 * LINE_TRANSFER;
const LONGEST_GAP: Ticks = 2 * WAKE_UP;
const LARGEST_BATCH: usize = 4096;

/// What a thread has learnt during one wait.
#[derive(Default)]
pub struct Thief {
    gap: Ticks,
    not_before: Ticks,
    /// How long each task of its last steal took, unless it has had none.
    task_time: Option<Ticks>,
    had_tiny_tasks: bool,
}

impl Thief {
    pub fn may_look(&self, now: Ticks) -> bool {
        between(now, self.not_before).wrapping_sub(1) >= LONGEST_GAP
    }

    /// Whether it has long found only tasks that it may not run, and must now look under them.
    pub fn must_dig(&self) -> bool {
        self.gap == LONGEST_GAP
    }

    pub fn note_failure(&mut self, has_disturbed: bool, now: Ticks) {
        self.gap = if has_disturbed { (2 * self.gap).clamp(SHORTEST_GAP, LONGEST_GAP) } else { SHORTEST_GAP };
        self.expect_none_until(now + self.gap);
    }

    /// After a failure: the only tasks that it knows of are not to be had before then.
    pub fn expect_none_until(&mut self, time: Ticks) {
        self.not_before = self.not_before.max(time);
    }

    /// It has run all that one steal brought. Returns whether moving those tasks cost more than it gained.
    pub fn note_tasks(&mut self, task_time: Ticks, steal_time: Ticks) -> bool {
        // The steal shows how far apart the two cores are, unless something has interrupted it.
        self.had_tiny_tasks = task_time < (3 * steal_time).clamp(3 * LINE_TRANSFER, 10 * LINE_TRANSFER);
        (self.task_time, self.gap, self.not_before) = (Some(task_time), 0, 0);
        self.had_tiny_tasks
    }

    pub fn had_tiny_tasks(&self) -> bool {
        self.had_tiny_tasks
    }

    /// How many of `available` tasks to take: enough that one queue's lock can feed the whole team.
    pub fn batch(&self, available: usize, threads: u32, are_tiny: bool) -> usize {
        if are_tiny || self.had_tiny_tasks {
            return available.min(LARGEST_BATCH);
        }
        let round = Ticks::from(threads) * 3 * LINE_TRANSFER;
        self.task_time.map_or(1, |time| (round / time.max(1)) as usize).min(available / 2).max(1)
    }
}

/// How many members may hold a batch at one time. The others empty those batches first, so tasks start nearly in the
/// order of their creation, and in a small team exactly so.
pub fn most_batches(threads: u32) -> usize {
    (threads as usize / 4).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::{micros, nanos};

    fn after(task_time: Ticks) -> Thief {
        let mut thief = Thief::default();
        thief.note_tasks(task_time, LINE_TRANSFER);
        thief
    }

    #[test]
    fn batches_grow_with_the_team_and_long_tasks_go_one_at_a_time() {
        assert_eq!([2, 16, 256].map(|threads| after(micros(1)).batch(1000, threads, false)), [1, 4, 76]);
        assert_eq!([2, 16, 256].map(|threads| after(micros(100)).batch(1000, threads, false)), [1; 3]);
        assert_eq!(Thief::default().batch(1000, 256, false), 1);
        assert_eq!(after(nanos(20)).batch(1000, 2, false), 1000);
    }

    #[test]
    fn a_thief_that_finds_only_forbidden_tasks_soon_digs_and_never_pauses_long() {
        let (mut thief, mut now) = (Thief::default(), 0);
        while !thief.must_dig() {
            thief.note_failure(true, now);
            assert!(!thief.may_look(now));
            now = thief.not_before;
            assert!(thief.may_look(now));
        }
        assert!(now < micros(50));
    }
}
