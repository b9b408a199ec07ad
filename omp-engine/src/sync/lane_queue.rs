//! Tasks that start in order: by priority, and then by age. Any thread may add or take one, under a lock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::deque::Entry;
use super::spin_lock::SpinLock;
use crate::shim::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

const MOST_SLOTS_KEPT: usize = 1024;

type Levels = BTreeMap<Reverse<u32>, VecDeque<Entry>>;

#[derive(Default)]
pub struct LaneQueue {
    levels: SpinLock<Levels>,
    // Written under the lock, and read without it as hints.
    len: AtomicUsize,
    top_priority: AtomicU32,
}

impl LaneQueue {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub fn top_priority(&self) -> u32 {
        self.top_priority.load(Relaxed)
    }

    fn note(&self, levels: &Levels, len: usize) {
        self.len.store(len, Relaxed);
        self.top_priority.store(levels.first_key_value().map_or(0, |(priority, _)| priority.0), Relaxed);
    }

    /// Adds one task or more. `then` runs under the lock, and is told whether the queue was empty.
    pub fn push<R>(
        &self,
        priority: u32,
        entries: impl ExactSizeIterator<Item = Entry>,
        then: impl FnOnce(bool) -> R,
    ) -> R {
        self.levels.with(|levels| {
            let (before, count) = (self.len(), entries.len());
            levels.entry(Reverse(priority)).or_default().extend(entries);
            self.note(levels, before + count);
            then(before == 0)
        })
    }

    /// Takes the first task if that `is_wanted`, and otherwise the newest that is, among the `depth` newest of each
    /// priority. If that was the last, `emptied` runs under the lock.
    pub fn take(&self, depth: usize, is_wanted: impl Fn(Entry) -> bool, emptied: impl FnOnce()) -> Option<Entry> {
        self.levels.with(|levels| {
            let (priority, entry) = levels.iter_mut().take(depth).find_map(|(&priority, level)| {
                let newest = || level.iter().rev().take(depth).position(|&entry| is_wanted(entry));
                let position = if is_wanted(*level.front()?) { 0 } else { level.len() - 1 - newest()? };
                Some((priority, level.remove(position)?))
            })?;
            // Most lanes have one level, and often fall empty. It keeps its buffer unless that has grown large.
            let level = &levels[&priority];
            if level.is_empty() && (priority.0 > 0 || level.capacity() > MOST_SLOTS_KEPT) {
                levels.remove(&priority);
            }
            self.note(levels, self.len() - 1);
            if self.len() == 0 {
                emptied();
            }
            Some(entry)
        })
    }

    pub fn holds(&self, is_wanted: impl Fn(Entry) -> bool) -> bool {
        self.levels.with(|levels| levels.values().flatten().any(|&entry| is_wanted(entry)))
    }

    /// Forgets its tasks, whoever was changing it.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn abandon(&self) {
        // SAFETY: the caller's promise, and the old contents are not looked at.
        unsafe { self.levels.break_open() };
        self.levels.with(|levels| std::mem::forget(std::mem::take(levels)));
        self.len.store(0, Relaxed);
    }
}
