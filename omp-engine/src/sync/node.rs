//! A node of a task dependence graph. Its creator keeps it until it is done, so other threads count no references.
//!
//! `blockers` counts unfinished predecessors, plus a large number while the creator is still adding edges.
//! 1. The creator adds an edge under the predecessor's lock, unless that one is already done.
//! 2. A node takes its successors under its own lock, and leaves that as done (Release), so each edge is either seen or
//!    never made. That is the last use of the node by any thread but its creator.
//! 3. Each predecessor subtracts one, and the creator all but its edges (`AcqRel`). The one that reaches zero has seen the
//!    writes of all the others, and starts the node. A creator that skips an edge has seen them through step 2.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr::NonNull;

use smallvec::SmallVec;

use crate::shim::atomic::{AtomicU32, Ordering::*};
use crate::shim::{UnsafeCell, relax};

const OPEN: u32 = 0;
const LOCKED: u32 = 1;
const DONE: u32 = 2;
const BEING_BUILT: u32 = 1 << 31;

pub type Successors<T> = SmallVec<[NodePtr<T>; 3]>;

#[repr(C)]
pub struct DependenceNode<T> {
    state: AtomicU32,
    blockers: AtomicU32,
    successors: UnsafeCell<Successors<T>>,
    pub value: T,
    /// How many predecessors the creator has given it.
    edges: Cell<u32>,
}

/// A node that is not done, as any thread may know it.
pub struct NodePtr<T>(NonNull<DependenceNode<T>>);

impl<T> Clone for NodePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for NodePtr<T> {}

// SAFETY: `NodePtr::new`'s caller has promised that only the creator uses `edges`, and `successors` is under the lock.
unsafe impl<T> Send for NodePtr<T> {}

impl<T> Deref for NodePtr<T> {
    type Target = DependenceNode<T>;

    #[inline(always)]
    fn deref(&self) -> &DependenceNode<T> {
        // SAFETY: the promise made to `new`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> NodePtr<T> {
    /// # Safety
    /// The node lives until it is done, and the pointer is not used after that. Only its creator builds edges.
    #[inline(always)]
    pub unsafe fn new(node: &DependenceNode<T>) -> Self {
        Self(node.into())
    }

    /// Returns the nodes that the caller must now `unblock`.
    #[inline]
    pub fn finish(self) -> Successors<T> {
        self.with_successors(DONE, std::mem::take).unwrap_or_default()
    }
}

impl<T> DependenceNode<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        let (state, blockers) = (AtomicU32::new(OPEN), AtomicU32::new(BEING_BUILT));
        Self { state, blockers, successors: UnsafeCell::default(), value, edges: Cell::new(0) }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.state.load(Acquire) == DONE
    }

    /// Returns `None` if it is done.
    #[inline]
    fn with_successors<R>(&self, then: u32, access: impl FnOnce(&mut Successors<T>) -> R) -> Option<R> {
        for attempt in 0.. {
            match self.state.compare_exchange(OPEN, LOCKED, Acquire, Acquire) {
                Ok(_) => break,
                Err(DONE) => return None,
                Err(_) => relax(attempt),
            }
        }
        // SAFETY: this thread holds the lock.
        let result = self.successors.with_mut(|successors| access(unsafe { &mut *successors }));
        self.state.store(then, Release);
        Some(result)
    }

    /// For the creator: makes `successor` wait for this node. Returns whether that adds an edge.
    #[inline]
    pub fn precede(&self, successor: NodePtr<T>) -> bool {
        let add = |successors: &mut Successors<T>| {
            successors.last().is_none_or(|last| last.0 != successor.0).then(|| successors.push(successor))
        };
        let is_new =
            !self.is_done() && !std::ptr::eq(self, &*successor) && self.with_successors(OPEN, add).flatten().is_some();
        successor.edges.update(|edges| edges + u32::from(is_new));
        is_new
    }

    /// For the creator: whether it has no blocker, and is not done.
    pub fn is_ready(&self) -> bool {
        (self.edges.get() == 0 || self.blockers.load(Relaxed) == 0) && !self.is_done()
    }

    pub fn has_successors(&self) -> bool {
        self.with_successors(OPEN, |successors| !successors.is_empty()) == Some(true)
    }

    /// Runs `visit` before this node can finish, unless it has.
    pub fn unless_done(&self, visit: impl FnOnce()) {
        self.with_successors(OPEN, |_| visit());
    }

    /// For the creator, once it has added all edges. Returns whether the caller must start the node.
    #[inline]
    pub fn complete_edges(&self) -> bool {
        let own = BEING_BUILT - self.edges.get();
        own == BEING_BUILT || self.blockers.fetch_sub(own, AcqRel) == own
    }

    /// A predecessor is done. Returns whether the caller must start the node.
    #[inline]
    pub fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, AcqRel) == 1
    }
}
