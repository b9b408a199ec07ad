//! `mutexinoutset`: a ready task takes all of its addresses or none, under one lock, so no two can deadlock.

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::TaskRef;
use super::graph::TaskNode;
use crate::sync::spin_lock::SpinLock;

/// The addresses that are taken, each with the ready tasks that wait for it.
type Taken = FxHashMap<u64, VecDeque<TaskNode>>;

#[derive(Default)]
pub(super) struct Exclusions(SpinLock<Taken>);

/// The addresses that one task needs to itself. It does no harm if one is repeated.
pub(super) struct ExclusiveClaim {
    exclusions: Arc<Exclusions>,
    addresses: SmallVec<[u64; 4]>,
}

impl ExclusiveClaim {
    pub fn new(exclusions: &Arc<Exclusions>, addresses: impl Iterator<Item = u64>) -> Box<Self> {
        Box::new(Self { exclusions: exclusions.clone(), addresses: addresses.collect() })
    }

    /// Returns whether the task of `node`, whose claim this is, may run now. Otherwise a `release` will return it.
    pub fn acquire_or_wait(&self, node: TaskNode) -> bool {
        self.exclusions.0.with(|taken| self.acquire_in(taken, node))
    }

    fn acquire_in(&self, taken: &mut Taken, node: TaskNode) -> bool {
        if let Some(address) = self.addresses.iter().find(|address| taken.contains_key(address)) {
            taken.entry(*address).or_default().push_back(node);
            return false;
        }
        taken.extend(self.addresses.iter().map(|&address| (address, VecDeque::new())));
        true
    }

    /// Returns the tasks that may run now.
    pub fn release(&self) -> SmallVec<[TaskRef; 2]> {
        self.exclusions.0.with(|taken| self.release_in(taken))
    }

    fn release_in(&self, taken: &mut Taken) -> SmallVec<[TaskRef; 2]> {
        let freed: SmallVec<[_; 4]> = self.addresses.iter().filter_map(|address| taken.remove_entry(address)).collect();
        let mut runnable = SmallVec::new();
        for (address, mut waiting) in freed {
            while !taken.contains_key(&address)
                && let Some(node) = waiting.pop_front()
            {
                if node.value.claim.as_ref().is_some_and(|claim| claim.acquire_in(taken, node)) {
                    runnable.extend(node.value.task);
                }
            }
            if let Some(newcomers) = taken.get_mut(&address) {
                waiting.append(newcomers);
                *newcomers = waiting;
            }
        }
        runnable
    }
}
