//! Passes members' parts up the engine's tree, whatever their types, and whether or not the operator panics.
//!
//! A part stays on its member's stack, which the engine keeps waiting while the parent takes the part and leaves a reply.

use std::any::TypeId;
use std::mem::replace;
use std::panic::resume_unwind;

use super::region::Region;
use crate::api::body::catch;
use crate::api::nesting::check_region;
use crate::raw::shape::FLAT;
use crate::raw::{Thread, reduction, report};
use crate::site::Site;

pub(super) const DIFFERENT_TYPES: &str =
    "the members of a team have reached different constructs, with different result types";

/// Whether the team's tree is one flat group. Climbing it would then only add a wait.
#[inline(always)]
pub(super) fn is_small(thread: &Thread) -> bool {
    thread.team().size() <= FLAT
}

/// What a part is for. Within one region, it fixes the types of the part and the reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A construct within the region, with the pair of those types.
    Construct(TypeId),
    /// The result of the region itself.
    Region,
}

/// A member's part, before and after its parent has seen it.
pub(super) enum Part<P, R> {
    /// The member still has it, with those of its subtree: it is the root, or the team is cancelled.
    Kept(P),
    /// The parent has taken it, and left this reply.
    Taken(R),
    /// The parent has taken it and panicked, and so the team is cancelled.
    Lost,
}

/// The purpose comes first, so that it can be read before the types are known.
#[repr(C)]
struct Offer<P, R> {
    purpose: Purpose,
    part: Part<P, R>,
}

impl Region {
    /// Has `absorb` add each child's part to this member's, in thread order, and then offers the sum to the parent.
    /// `absorb` also returns the child's reply. If it panics, the team fails.
    ///
    /// # Safety
    /// `thread` is a member of this region, in no region further in. All members that give this `purpose` give the
    /// same `P` and `R`.
    pub(super) unsafe fn combine_in_tree<P: Send, R: Send>(
        &self,
        thread: &'static Thread,
        purpose: Purpose,
        part: P,
        site: Site,
        absorb: &mut dyn FnMut(P, P) -> (P, R),
    ) -> Part<P, R> {
        let mut offer = Offer { purpose, part: Part::Kept(part) };
        let own = &raw mut offer;
        let mut take = |child: *mut Purpose| {
            // SAFETY: with this purpose, the child's offer is of this type. This member has not yet made its own.
            let (left, right) = unsafe { (&mut (*own).part, &mut (*child.cast::<Offer<P, R>>()).part) };
            let Part::Kept(earlier) = replace(left, Part::Lost) else { unreachable!("a failed team takes no offer") };
            let Part::Kept(later) = replace(right, Part::Lost) else { unreachable!("an offer is taken once") };
            let (sum, reply) = absorb(earlier, later);
            (*left, *right) = (Part::Kept(sum), Part::Taken(reply));
        };
        // SAFETY: it is an offer.
        unsafe { self.pass_offers(thread, own.cast(), site, &mut take) };
        offer.part
    }

    /// Calls `take` with each child's offer, which must have the purpose of this member's own. It has no type
    /// parameter, so that a program has one copy of the engine's waits.
    ///
    /// # Safety
    /// `own` points to an [`Offer`].
    unsafe fn pass_offers(
        &self,
        thread: &'static Thread,
        own: *mut Purpose,
        site: Site,
        take: &mut dyn FnMut(*mut Purpose),
    ) {
        let (_entered, member, mut panic) = (report::enter(thread, site), thread.member(), None);
        // The engine must not unwind, or the child would wait for ever.
        reduction::combine_in_tree(thread, own, |child| {
            let outcome = catch(|| {
                // SAFETY: every offer starts with its purpose, and the child leaves its own alone during this call.
                assert!(unsafe { *child == *own }, "{DIFFERENT_TYPES}");
                take(child);
            });
            check_region(thread, member);
            if let Err(payload) = outcome {
                self.fail(thread);
                panic = Some(payload);
            }
        });
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
    }
}
