//! Finds the threads that wait for one lock or one turn, with no look at the others.
//!
//! A waiter enters itself under its bucket's lock, counts itself (`AcqRel`, with a fence), and checks its condition again.
//! A thread that ends the wait makes its change, fences, and then loads the count. One that saves the fence can miss a
//! waiter that is just arriving, who must therefore sleep with a timeout.

use std::collections::VecDeque;
use std::sync::OnceLock;

use crossbeam_utils::CachePadded;

use super::parker::Parker;
use super::spin_lock::SpinLock;
use crate::shim::atomic::{AtomicU32, Ordering::*, fence};
use crate::shim::fence_after_rmw;

pub struct TableEntry<T> {
    pub key: u64,
    pub parker: &'static Parker,
    pub value: T,
}

/// In the order of their arrival.
type Bucket<T> = CachePadded<SpinLock<VecDeque<TableEntry<T>>>>;

pub struct WaitTable<T, const BUCKETS: usize> {
    count: AtomicU32,
    buckets: OnceLock<Box<[Bucket<T>]>>,
}

impl<T, const BUCKETS: usize> Default for WaitTable<T, BUCKETS> {
    fn default() -> Self {
        Self { count: AtomicU32::new(0), buckets: OnceLock::new() }
    }
}

/// Which of `count` buckets a key belongs in.
#[inline(always)]
pub fn bucket_of(key: u64, count: usize) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % count
}

impl<T, const BUCKETS: usize> WaitTable<T, BUCKETS> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count.load(Acquire) == 0
    }

    /// Gives `access` the waiters that share this key's bucket.
    pub fn with<R>(&self, key: u64, access: impl FnOnce(&mut VecDeque<TableEntry<T>>) -> R) -> R {
        let buckets = self.buckets.get_or_init(|| (0..BUCKETS).map(|_| Bucket::default()).collect());
        buckets[bucket_of(key, BUCKETS)].with(access)
    }

    pub fn enter(&self, key: u64, parker: &'static Parker, value: T) {
        self.with(key, |waiters| waiters.push_back(TableEntry { key, parker, value }));
        self.count.fetch_add(1, AcqRel);
        fence_after_rmw();
    }

    pub fn leave(&self, key: u64, parker: &Parker) {
        self.with(key, |waiters| waiters.retain(|it| it.key != key || !std::ptr::eq(it.parker, parker)));
        self.count.fetch_sub(1, Relaxed);
    }

    /// Wakes all that wait for `key`.
    #[inline]
    pub fn wake(&self, key: u64) {
        if !self.is_empty() {
            self.wake_waiters(key);
        }
    }

    #[cold]
    fn wake_waiters(&self, key: u64) {
        let parkers: super::queues::Parkers =
            self.with(key, |waiters| waiters.iter().filter(|it| it.key == key).map(|it| it.parker).collect());
        fence(SeqCst);
        parkers.into_iter().for_each(Parker::wake);
    }

    /// Forgets all waiters, whoever was changing them.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn abandon(&self) {
        self.count.store(0, Relaxed);
        for bucket in self.buckets.get().into_iter().flatten() {
            // SAFETY: the caller's promise, and the old contents are not looked at.
            unsafe { bucket.break_open() };
            bucket.with(|waiters| std::mem::forget(std::mem::take(waiters)));
        }
    }
}
