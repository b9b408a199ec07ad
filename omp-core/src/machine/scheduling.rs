//! Where and how eagerly the system runs a thread. A new thread inherits both from the one that creates it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::os;

/// A thread's CPU mask and priority, in a form that is cheap to keep and to compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scheduling {
    /// A hash of the mask.
    pub mask: u64,
    pub priority: Priority,
}

/// The default is the normal priority.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Priority {
    pub policy: i32,
    pub nice: i32,
    /// Its rank under a real-time policy.
    pub realtime: i32,
}

impl Scheduling {
    /// Asks the system about the thread with this native id, or with zero about the caller.
    pub fn of_thread(id: u64) -> Self {
        let hash = |words: &[usize]| BuildHasherDefault::<DefaultHasher>::new().hash_one(words);
        Self { mask: os::with_mask(id, hash).unwrap_or(0), priority: os::inherited_priority(id) }
    }
}
