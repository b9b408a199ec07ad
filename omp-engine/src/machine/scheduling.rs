//! Where and how eagerly the system runs a thread. A new thread inherits both from the one that creates it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::sys::{Priority, sched};

/// A thread's CPU mask and priority, in a form that is cheap to keep and to compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scheduling {
    /// A hash of the mask.
    pub mask: u64,
    pub priority: Priority,
}

impl Scheduling {
    /// Asks the system about the thread with this native id, or with zero about the caller.
    pub fn of_thread(id: u64) -> Self {
        let hash = |words: &[usize]| BuildHasherDefault::<DefaultHasher>::new().hash_one(words);
        Self { mask: sched::with_mask(id, hash).unwrap_or(0), priority: sched::inherited_priority(id) }
    }
}
