//! Where a region's members leave their partial results, for the primary thread to combine once the region has ended.
//!
//! A small team's members each leave their own. A large team passes them up its tree, and only the root leaves any.

use crossbeam_utils::CachePadded;

use super::region::Region;
use super::tree::{Part, Purpose, is_small};
use crate::api::loops::{self, Parts};
use crate::api::op::Reduce;
use crate::api::parts::Grouping;
use crate::mutex::Mutex;
use crate::raw::Thread;

pub(super) struct Partials<T>(CachePadded<Mutex<Parts<T>>>);

impl<T> Partials<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(CachePadded::default())
    }

    #[inline(always)]
    pub fn leave(&self, mut parts: Parts<T>) {
        let mut all = self.0.lock();
        if all.is_empty() { *all = parts } else { all.append(&mut parts) }
    }

    #[inline(always)]
    pub fn combine(self, op: &impl Reduce<T>, grouping: Grouping) -> T {
        grouping.finish(op, self.0.into_inner().into_inner())
    }
}

impl Region {
    /// Returns the parts that this member is to leave, if any. In a large team `merge` joins neighbours on the way.
    ///
    /// # Safety
    /// `thread` is a member of this region, in no region further in. All members make this same call, or none.
    #[inline(always)]
    pub(super) unsafe fn gather<T: Send>(
        &self,
        thread: &'static Thread,
        own: Parts<T>,
        merge: &dyn Fn(Parts<T>, Parts<T>) -> Parts<T>,
    ) -> Option<Parts<T>> {
        // SAFETY: the caller's promise.
        if is_small(thread) { Some(own) } else { unsafe { self.climb(thread, own, merge) } }
    }

    /// # Safety
    /// As for [`Self::gather`].
    #[inline(never)]
    unsafe fn climb<P: Send>(&self, thread: &'static Thread, own: P, merge: &dyn Fn(P, P) -> P) -> Option<P> {
        let absorb = &mut |left, right| (loops::report_reduction(thread, self.inner_site(), || merge(left, right)), ());
        // SAFETY: the caller's promise.
        match unsafe { self.combine_in_tree(thread, Purpose::Region, own, self.inner_site(), absorb) } {
            Part::Kept(part) => Some(part),
            Part::Taken(()) | Part::Lost => None,
        }
    }
}
