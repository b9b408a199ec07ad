//! What a thread queues so that others can find its stretch.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use super::portion::Portion;
use crate::raw::{Half, LocalMember, SharedThread, SitedHalf, TaskRef};
use crate::site::Site;

/// What thieves know of a stretch. Only `half.run` knows the types behind the pointers.
#[repr(C)]
pub struct StretchTicket {
    pub half: SitedHalf,
    pub parent: TaskRef,
    pub site: Site,
    /// Set by the thief that finds nothing left, as its last use of the ticket.
    pub is_given_up: AtomicBool,
    pub owner: &'static SharedThread,
    pub work: *const (),
    pub share: *const (),
    pub portion: Portion,
}

impl StretchTicket {
    /// Makes its half point into it. The borrow keeps it in place.
    #[inline(always)]
    pub fn pin(&mut self) -> &Self {
        let ticket = &raw mut *self;
        // SAFETY: all these pointers come from the one, and are only read from here on.
        unsafe {
            (*ticket).half.half.parent = NonNull::new_unchecked(&raw mut (*ticket).parent);
            (*ticket).half.site = NonNull::new_unchecked(&raw mut (*ticket).site);
            &*ticket
        }
    }

    #[inline(always)]
    pub fn as_half(&self) -> NonNull<Half> {
        NonNull::from(self).cast()
    }

    /// For the owner, who will start no more pieces. Returns false if it must wait until the ticket is given up.
    #[inline(always)]
    pub fn take_back(&self, member: &LocalMember, slot: usize) -> bool {
        let is_back = Half::recall_fast(self.as_half(), member, slot) || Half::recall(self.as_half(), member);
        if !is_back {
            self.portion.skip_rest();
        }
        is_back
    }
}
