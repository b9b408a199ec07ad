//! Counts what a task or taskgroup waits for, without an RMW unless work has moved to another thread.
//!
//! The count is `local + shared`, with wrapping. It holds three fields: whether the owner is still running, the
//! children that have not completed, and the children whose records are alive. A record lives as long as any of its
//! descendants' does, so the last field covers whole subtrees.
//! 1. The owner's thread adds to `local`, and a child that ends on that thread subtracts from `local` too. Another
//!    thread adds to `shared`, and only while something of its own keeps the owner waiting.
//! 2. Any other thread subtracts from `shared` (`AcqRel`), as its last use of the count.
//! 3. The owner waits by loading `shared` (Acquire), and so sees what those children wrote.
//! 4. When the owner ends, it moves `local` into `shared` and clears `RUNNING`. From then on every thread uses
//!    `shared`, and the one that brings it to zero frees the record. Until then `shared` is odd, so never zero.

#![forbid(unsafe_code)]

use crate::shim::atomic::{AtomicU64, Ordering::*};
use crate::shim::fence_after_rmw;

/// The owner has not ended.
pub const RUNNING: u64 = 1;
/// A child that has not completed.
pub const INCOMPLETE: u64 = 1 << 1;
/// A child whose record is alive.
pub const ALIVE: u64 = 1 << 32;

#[repr(C)]
pub struct Children {
    pub(crate) local: LocalCount,
    pub(crate) shared: AtomicU64,
}

/// A word that one thread at a time uses, with plain loads and stores. So loom need not watch it.
#[derive(Default)]
#[repr(transparent)]
pub struct LocalCount(std::sync::atomic::AtomicU64);

impl LocalCount {
    #[inline(always)]
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }
}

impl Default for Children {
    fn default() -> Self {
        Self { local: LocalCount::default(), shared: AtomicU64::new(RUNNING) }
    }
}

impl Children {
    /// For the owner.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.local.set(self.local.get().wrapping_add(amount));
    }

    /// For any thread. Relaxed: the caller's later subtraction, or the like, publishes it.
    pub fn add_shared(&self, amount: u64) {
        self.shared.fetch_add(amount, Relaxed);
    }

    /// Returns whether nothing is left, so that the caller must free the record. Off the owner's thread it fences.
    #[inline]
    pub fn subtract(&self, amount: u64, on_owners_thread: bool) -> bool {
        if on_owners_thread && self.shared.load(Relaxed) & RUNNING != 0 {
            self.local.set(self.local.get().wrapping_sub(amount));
            return false;
        }
        let before = self.shared.fetch_sub(amount, AcqRel);
        fence_after_rmw();
        before == amount
    }

    #[inline]
    fn total(&self) -> u64 {
        self.local.get().wrapping_add(self.shared.load(Acquire))
    }

    /// For the owner: how many children have not completed.
    #[inline]
    pub fn incomplete(&self) -> u32 {
        self.total() as u32 >> 1
    }

    /// For the owner: how many children's subtrees have not completed.
    #[inline]
    pub fn alive(&self) -> u32 {
        (self.total() / ALIVE) as u32
    }

    /// For the owner: whether all descendants have completed.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.total() == RUNNING
    }

    /// The owner ends. Returns whether nothing is left, so that the caller must free the record.
    #[inline]
    pub fn retire(&self) -> bool {
        self.is_settled() || {
            let local = self.local.get().wrapping_sub(RUNNING);
            self.local.set(0);
            self.shared.fetch_add(local, AcqRel).wrapping_add(local) == 0
        }
    }

    /// For a child that counts as `amount`: whether the owner has ended and this child is all that it has left.
    #[inline]
    pub fn has_only(&self, amount: u64) -> bool {
        self.shared.load(Acquire) == amount
    }

    /// Makes the count as new. No other thread may know of it.
    #[inline]
    pub fn reset(&self) {
        self.local.set(0);
        self.shared.store(RUNNING, Relaxed);
    }
}
