//! Memory that all members share for one construct. The first to arrive makes it, and the last to let go frees it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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
pub(crate) struct SharedStates(Mutex<VecDeque<SharedState>>);

impl SharedStates {
    fn lock(&self) -> MutexGuard<'_, VecDeque<SharedState>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        self.lock().clear();
    }
}

impl Thread {
    /// The value that the first member to reach this point has made. Every member must reach it.
    ///
    /// # Panics
    /// If that member has made a value of another type.
    pub fn shared_state<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let (member, team) = (self.member(), self.team());
        if team.size() == 1 {
            return Arc::new(make());
        }
        let count = &member.counters.shared_states;
        let key = (member.region(), count.replace(count.get() + 1));
        let mut entries = team.shared_states.lock();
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
    pub fn keep(&self, value: Arc<dyn Any + Send + Sync>) {
        let workshare = &self.member().workshare;
        workshare.kept.set(Some(value));
        workshare.holds_memory.set(true);
    }
}
