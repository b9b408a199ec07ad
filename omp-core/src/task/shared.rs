//! The tasks that lie in no member's queue: those with a priority, and those that an event has made ready.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Diet, TaskPtr};
use crate::sync::spin_lock::SpinLock;

#[derive(Default)]
struct Line {
    /// By priority, then by age.
    tasks: BTreeMap<(Reverse<u32>, u64), TaskPtr>,
    pushes: u64,
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct SharedTasks {
    /// Written under the lock, and read without it as a hint.
    len: AtomicUsize,
    line: SpinLock<Line>,
}

impl SharedTasks {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[inline(never)]
    pub(super) fn push(&self, task: TaskPtr) {
        self.line.with(|line| {
            line.pushes += 1;
            line.tasks.insert((Reverse(task.priority.get()), line.pushes), task);
            self.len.store(line.tasks.len(), Relaxed);
        });
    }

    #[inline(always)]
    pub(super) fn take(&self, diet: Diet) -> Option<TaskPtr> {
        if self.len() == 0 { None } else { self.take_first(diet) }
    }

    #[inline(never)]
    fn take_first(&self, diet: Diet) -> Option<TaskPtr> {
        self.line.with(|Line { tasks, .. }| {
            let (_, task) = tasks.extract_if(.., |_, &mut task| diet.allows(task)).next()?;
            self.len.store(tasks.len(), Relaxed);
            Some(task)
        })
    }

    pub(super) fn holds(&self, diet: Diet) -> bool {
        self.line.with(|line| line.tasks.values().any(|&task| diet.allows(task)))
    }

    /// Forgets its tasks, whoever was changing it.
    ///
    /// # Safety
    /// No other thread exists.
    pub(crate) unsafe fn abandon(&self) {
        // SAFETY: the caller's promise, and the old line is not looked at.
        unsafe { self.line.break_open() };
        self.line.with(|line| std::mem::forget(std::mem::take(line)));
        self.len.store(0, Relaxed);
    }
}
