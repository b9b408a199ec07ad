//! One thread's queue of tasks, which others steal from.
//!
//! The owner works at the new end and thieves at the old end, under a [`SpinLock`] in the same cache line. That is one
//! RMW an operation, as in a lock-free deque, and it lets a thief look before it takes, as the rule for tied tasks
//! needs. Most tasks never come here: they run at once while the queue is stocked.
//!
//! `stock` and `owner_steps` are written under the lock and read without it, as hints. A thread about to sleep uses
//! [`Queue::holds`], which takes the lock: either it sees a task, or the task's pusher sees it as a sleeper.

use std::collections::VecDeque;

use super::spin_lock::SpinLock;
use crate::shim::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

/// How full a queue is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Stock {
    Empty,
    Low,
    /// Enough to feed the thieves, as far as recent events tell.
    Enough,
    /// As much as a queue should ever hold.
    Flooded,
}

/// The length at which a queue is [`Stock::Flooded`].
pub const FLOOD: u32 = 1024;
const LEAST_TARGET: u32 = 2;
const FIRST_TARGET: u32 = 256;

/// What the owner has learnt about its target length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    Keep,
    /// Nothing is known yet.
    Restart,
    /// Queueing takes a noticeable share of the time.
    Shrink,
    /// It does not.
    Grow,
}

struct Contents<T> {
    tasks: VecDeque<T>,
    /// The length that counts as [`Stock::Enough`].
    target: u32,
}

impl<T> Default for Contents<T> {
    fn default() -> Self {
        Self { tasks: VecDeque::new(), target: FIRST_TARGET }
    }
}

#[repr(align(128))]
pub struct Queue<T> {
    contents: SpinLock<Contents<T>>,
    stock: AtomicU8,
    owner_steps: AtomicU32,
    /// A queue that nobody steals from always counts as flooded.
    solitary: bool,
}

impl<T: Copy> Queue<T> {
    pub fn new(solitary: bool) -> Self {
        let stock = AtomicU8::new(if solitary { Stock::Flooded } else { Stock::Empty } as u8);
        Self { contents: SpinLock::default(), stock, owner_steps: AtomicU32::new(0), solitary }
    }

    #[inline(always)]
    pub fn has(&self, stock: Stock) -> bool {
        self.stock.load(Relaxed) >= stock as u8
    }

    /// Changes whenever the owner pushes or pops.
    #[inline]
    pub fn owner_steps(&self) -> u32 {
        self.owner_steps.load(Relaxed)
    }

    #[inline]
    fn change<R>(&self, change: impl FnOnce(&mut Contents<T>) -> R) -> R {
        self.contents.with(|contents| {
            let result = change(contents);
            let stock = match contents.tasks.len() as u32 {
                _ if self.solitary => Stock::Flooded,
                0 => Stock::Empty,
                FLOOD.. => Stock::Flooded,
                len if len >= contents.target => Stock::Enough,
                _ => Stock::Low,
            };
            self.stock.store(stock as u8, Relaxed);
            result
        })
    }

    #[inline]
    fn note_owner_step(&self, contents: &mut Contents<T>, advice: Advice) {
        self.owner_steps.store(self.owner_steps().wrapping_add(1), Relaxed);
        let Contents { tasks, target } = contents;
        match advice {
            Advice::Keep => {}
            Advice::Restart => *target = FIRST_TARGET,
            Advice::Shrink => *target = ((*target).min(tasks.len() as u32) / 2).max(LEAST_TARGET),
            Advice::Grow => *target = (*target + *target / 2).min(FLOOD),
        }
    }

    #[inline]
    pub fn push(&self, task: T, advice: Advice) {
        self.change(|contents| {
            self.note_owner_step(contents, advice);
            contents.tasks.push_back(task);
        });
    }

    /// Takes the newest task, if it is `eligible`.
    #[inline]
    pub fn pop(&self, advice: impl FnOnce() -> Advice, eligible: impl FnOnce(T) -> bool) -> Option<T> {
        self.change(|contents| {
            let task = contents.tasks.pop_back_if(|&mut task| eligible(task))?;
            self.note_owner_step(contents, advice());
            Some(task)
        })
    }

    /// Takes the oldest `eligible` task. Those usually lie at the new end, so unless the search is `thorough` it gives
    /// up if neither end has one.
    pub fn steal(&self, thorough: bool, eligible: impl Fn(T) -> bool) -> Option<T> {
        self.change(|Contents { tasks, target }| {
            if !(eligible(*tasks.front()?) || thorough || eligible(*tasks.back()?)) {
                return None;
            }
            let task = tasks.remove(tasks.iter().position(|&task| eligible(task))?);
            if tasks.is_empty() {
                *target = (*target * 2).min(FLOOD);
            }
            task
        })
    }

    /// Forgets its tasks, whoever was changing it.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn abandon(&self) {
        // SAFETY: the caller's promise, and the old contents are not looked at.
        unsafe { self.contents.break_open() };
        self.change(|contents| std::mem::forget(std::mem::take(contents)));
    }

    /// Whether any task is `eligible`.
    pub fn holds(&self, eligible: impl Fn(T) -> bool) -> bool {
        self.contents.with(|contents| contents.tasks.iter().any(|&task| eligible(task)))
    }
}
