//! A set of blocks that the program has marked as coming from an allocator, and not from `malloc`.
//!
//! gfortran asks about every scalar that it frees, and few are marked. So counts by address answer most questions
//! without the lock. They are Relaxed: the program orders the marking of a block before its freeing.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::fork_safe::ForkSafe;

/// A prime, so that blocks of any alignment spread out.
const BUCKETS: usize = 251;

static MARKED: ForkSafe<BTreeSet<usize>> = ForkSafe::new(BTreeSet::new());
static COUNTS: [AtomicUsize; BUCKETS] = [const { AtomicUsize::new(0) }; BUCKETS];

/// Marks the block at `address`.
pub fn mark(address: usize) {
    if MARKED.with(|marked| marked.insert(address)) {
        COUNTS[address % BUCKETS].fetch_add(1, Relaxed);
    }
}

/// Removes the mark of the block at `address`. Returns whether it had one.
pub fn take_mark(address: usize) -> bool {
    let count = &COUNTS[address % BUCKETS];
    let was_marked = count.load(Relaxed) > 0 && MARKED.with(|marked| marked.remove(&address));
    if was_marked {
        count.fetch_sub(1, Relaxed);
    }
    was_marked
}
