//! A node of a task dependence graph.
//!
//! `blockers` counts unfinished predecessors, plus one while the creator is still adding edges.
//! 1. The creator adds an edge under the predecessor's lock, unless that one is already `done`.
//! 2. A node sets `done` and takes its successors under its own lock, so each edge is either seen or never made.
//! 3. Each predecessor, and the creator, subtracts one (`AcqRel`). The one that reaches zero has seen the writes of
//!    all the others, and starts the node. A creator that skips an edge has seen them through `done` (Acquire).

use smallvec::SmallVec;

use super::spin_lock::SpinLock;
use crate::shim::Arc;
use crate::shim::atomic::{AtomicBool, AtomicU32, Ordering::*};

pub type Successors<T> = SmallVec<[Arc<Node<T>>; 4]>;

pub struct Node<T> {
    blockers: AtomicU32,
    done: AtomicBool,
    successors: SpinLock<Successors<T>>,
    pub value: T,
}

impl<T> Node<T> {
    pub fn new(value: T) -> Arc<Self> {
        Arc::new(Self { blockers: AtomicU32::new(1), done: AtomicBool::new(false), successors: <_>::default(), value })
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.done.load(Acquire)
    }

    /// Makes `successor` wait for this node. If that adds an edge, `on_edge` runs before this node can finish.
    #[inline]
    pub fn precede(&self, successor: &Arc<Self>, on_edge: impl FnOnce()) {
        if self.is_done() || std::ptr::eq(self, &**successor) {
            return;
        }
        self.successors.with(|successors| {
            if !self.done.load(Relaxed) && !successors.last().is_some_and(|last| Arc::ptr_eq(last, successor)) {
                successor.blockers.fetch_add(1, Relaxed);
                successors.push(successor.clone());
                on_edge();
            }
        });
    }

    /// Runs `visit` before this node can finish, unless it has.
    pub fn unless_done(&self, visit: impl FnOnce()) {
        self.successors.with(|_| (!self.done.load(Relaxed)).then(visit));
    }

    /// Removes one blocker. Returns whether it was the last.
    #[inline]
    pub fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, AcqRel) == 1
    }

    /// Returns the nodes that the caller must now `unblock`.
    #[inline]
    pub fn finish(&self) -> Successors<T> {
        self.successors.with(|successors| {
            self.done.store(true, Release);
            std::mem::take(successors)
        })
    }
}
