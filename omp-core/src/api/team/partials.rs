//! Where a region's members leave their partial results, for the primary thread to combine once the region has ended.
//!
//! A small team's members each leave their own. A large team passes them up its tree, and only the root leaves any.

use crossbeam_utils::CachePadded;
use smallvec::smallvec;

use super::region::Region;
use super::tree::{Part, Purpose, is_small};
use crate::api::loops::{self, Parts};
use crate::api::op::Reduce;
use crate::mutex::Mutex;
use crate::raw::Thread;

pub(super) struct Partials<T>(CachePadded<Mutex<Parts<T>>>);

impl<T> Partials<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(CachePadded::default())
    }

    #[inline(always)]
    pub fn leave(&self, parts: Parts<T>) {
        self.0.lock().extend(parts);
    }

    #[inline(always)]
    pub fn combine(self, op: &impl Reduce<T>) -> T {
        loops::combine(op, loops::in_order(self.0.into_inner().into_inner()))
    }
}

impl Region {
    /// Returns the parts that this member is to leave, if any. None is combined on the way.
    ///
    /// # Safety
    /// `thread` is a member of this region, in no region further in. All members make this same call, or none.
    #[inline(always)]
    pub(super) unsafe fn gather<T: Send>(&self, thread: &'static Thread, own: Parts<T>) -> Option<Parts<T>> {
        if is_small(thread) {
            return Some(own);
        }
        let append = |mut left: Vec<_>, right| {
            left.extend(right);
            left
        };
        // SAFETY: the caller's promise.
        unsafe { self.climb(thread, own.into_vec(), &append) }.map(Parts::from_vec)
    }

    /// Like [`Self::gather`], for a member's one part, which is combined with others on the way.
    ///
    /// # Safety
    /// As for [`Self::gather`].
    #[inline(always)]
    pub(super) unsafe fn sum<T: Send>(
        &self,
        thread: &'static Thread,
        mut own: Parts<T>,
        op: &impl Reduce<T>,
    ) -> Option<Parts<T>> {
        if is_small(thread) {
            return Some(own);
        }
        let (rank, part) = own.pop().expect("a member has one part");
        let combine = |left, right| loops::report_reduction(thread, self.inner_site(), || op.combine(left, right));
        // SAFETY: the caller's promise.
        unsafe { self.climb(thread, part, &combine) }.map(|sum| smallvec![(rank, sum)])
    }

    /// # Safety
    /// As for [`Self::gather`].
    #[inline(never)]
    unsafe fn climb<P: Send>(&self, thread: &'static Thread, own: P, merge: &dyn Fn(P, P) -> P) -> Option<P> {
        let absorb = &mut |left, right| (merge(left, right), ());
        // SAFETY: the caller's promise.
        match unsafe { self.combine_in_tree(thread, Purpose::Region, own, self.inner_site(), absorb) } {
            Part::Kept(part) => Some(part),
            Part::Taken(()) | Part::Lost => None,
        }
    }
}
