//! Memory that all members share for one construct. The first to arrive makes it, and the last to let go frees it.

#![forbid(unsafe_code)]

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use crate::mutex::Mutex;
use crate::thread::Thread;

struct SharedState {
    /// The region, and how many came before it there.
    key: (u64, u64),
    value: Arc<dyn Any + Send + Sync>,
    /// How many members have yet to fetch it.
    absent: u32,
}

/// In the order in which members meet them.
#[derive(Default)]
pub struct SharedStates(Mutex<VecDeque<SharedState>>);

impl SharedStates {
    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

impl SharedStates {
    /// The value that the first member to reach this point has made. Every member must reach it.
    ///
    /// # Panics
    /// If that member has made a value of another type.
    pub fn get_or_make<T: Any + Send + Sync>(thread: &Thread, make: impl FnOnce() -> T) -> Arc<T> {
        let (member, team) = (thread.member(), thread.team());
        if team.size() == 1 {
            return Arc::new(make());
        }
        let count = &member.counters.shared_states;
        let key = (member.region(), count.replace(count.get() + 1));
        let mut entries = team.shared_states.0.lock();
        let index = entries.partition_point(|entry| entry.key < key);
        if index == entries.len() {
            entries.push_back(SharedState { key, value: Arc::new(make()), absent: team.size() });
        }
        entries[index].absent -= 1;
        let value = entries[index].value.clone();
        entries.pop_front_if(|entry| entry.absent == 0);
        drop(entries);
        value.downcast().expect("the members of a team have met different constructs")
    }

    /// Keeps `value` alive until the next call, or the end of the region.
    pub fn keep(thread: &Thread, value: Arc<dyn Any + Send + Sync>) {
        let workshare = &thread.member().workshare;
        workshare.kept.set(Some(value));
        workshare.holds_memory.set(true);
    }
}
