//! Giving every member a result that is made of all members' parts, with one barrier.
//!
//! The parts are combined up the team's tree, and the team then passes the barrier. The root puts the result in its
//! [`ResultSlot`] if it fits. If not, and in a scan, each member is left with a [`Link`] to its parent's, and follows that.
//!
//! A small team with small parts has a shortcut that waits only once: each member puts its part in its own slot, passes
//! the barrier, and reads all slots.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use omp_ompt::SyncKind;

use super::Member;
use super::member::Phase;
use super::tree::{DIFFERENT_TYPES, Part, Purpose, is_small};
use crate::api::body::release;
use crate::api::op::Reduce;
use crate::raw::ResultSlot;
use crate::site::Site;

/// What can be given to all members.
pub trait Common: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Common for T {}

/// What a member has learnt from its parent, or the root from the whole team. Only a member and its children count
/// references to its link, so no counter is shared by all.
struct Link<V> {
    value: V,
    /// The parent sets it before the barrier.
    parent: Option<Arc<OnceLock<Link<V>>>>,
}

impl<V> Link<V> {
    fn parent(&self) -> Option<&Self> {
        self.parent.as_ref().map(|parent| parent.get().expect("the parent has passed the barrier"))
    }

    fn root(&self) -> &Self {
        self.parent().map_or(self, Self::root)
    }

    /// Combines the values between the root and this link, its own included. The root has none.
    fn fold_from_root(&self, combine: &dyn Fn(V, V) -> V) -> Option<V>
    where
        V: Clone,
    {
        let earlier = self.parent()?.fold_from_root(combine);
        Some(earlier.into_iter().fold(self.value.clone(), |own, earlier| combine(earlier, own)))
    }
}

impl Phase {
    fn barrier_kind(self) -> SyncKind {
        if self == Self::Ends { SyncKind::BarrierImplicitWorkshare } else { SyncKind::BarrierImplementation }
    }
}

impl Member<'_> {
    /// Returns what `finish` makes of all members' parts. `merge` makes one part of some neighbours', which it is given
    /// in thread order.
    #[inline]
    #[track_caller]
    pub(super) fn exchange<P: Common, T: Common>(
        &mut self,
        part: P,
        phase: Phase,
        site: Site,
        merge: impl Fn(&mut dyn Iterator<Item = P>) -> P,
        finish: impl Fn(P) -> T,
    ) -> T {
        self.hash_type::<(P, T)>();
        if self.num_threads() == 1 {
            self.rendezvous(phase.barrier_kind(), phase, site);
            return finish(merge(&mut std::iter::once(part)));
        }
        if is_small(self.thread) && ResultSlot::fits::<P>() {
            finish(merge(&mut self.swap_slots(part, phase, site)))
        } else {
            self.exchange_in_tree(part, phase, site, &|left, right| merge(&mut [left, right].into_iter()), &finish)
        }
    }

    /// Returns `first` combined with the parts of the members before this one, and with those of all.
    #[track_caller]
    pub(super) fn scan_parts<T: Common>(&mut self, first: T, part: T, op: &impl Reduce<T>, site: Site) -> (T, T) {
        let (num, phase) = (self.thread_num(), Phase::GoesOn);
        self.hash_type::<T>();
        if is_small(self.thread) && ResultSlot::fits::<T>() {
            let (mut parts, combine) = (self.swap_slots(part, phase, site), |sum, part| op.combine(sum, part));
            let before = parts.by_ref().take(num).fold(first, combine);
            (before.clone(), parts.fold(before, combine))
        } else {
            self.scan_in_tree(first, part, &|left, right| op.combine(left, right), site)
        }
    }

    /// Meets the others, and returns all members' parts.
    #[inline(always)]
    #[track_caller]
    fn swap_slots<P: Common>(&mut self, part: P, phase: Phase, site: Site) -> impl Iterator<Item = P> {
        let (member, round) = (self.member(), self.rounds);
        // SAFETY: the slot is this member's, and all who read it last have since passed a barrier. None of the slots is
        // written again until this member reaches the next barrier, which it cannot while it is borrowed.
        unsafe { ResultSlot::of(member, round).put(part) };
        self.rendezvous(phase.barrier_kind(), phase, site);
        let slots = member.team.members().iter().map(move |member| ResultSlot::of(member, round));
        slots.map(|slot| slot.get::<P>().expect(DIFFERENT_TYPES).clone())
    }

    #[inline(never)]
    #[track_caller]
    fn exchange_in_tree<P: Common, T: Common>(
        &mut self,
        part: P,
        phase: Phase,
        site: Site,
        merge: &dyn Fn(P, P) -> P,
        finish: &dyn Fn(P) -> T,
    ) -> T {
        if !ResultSlot::fits::<T>() {
            let read = |link: &Link<Option<T>>| link.root().value.clone().expect("the root has the result");
            let (absorb, finish) = (|left, right| (merge(left, right), None), |all| Some(finish(all)));
            return self.link_in_tree(part, phase, site, absorb, finish, read);
        }
        let slot = ResultSlot::of(self.member().team.members()[0], self.rounds);
        if let Ok(all) = self.climb(part, phase, site, &mut |left, right| (merge(left, right), ())) {
            // SAFETY: this is the root, whose slot it is, and all who read that last have since passed a barrier.
            unsafe { slot.put(finish(all)) };
        }
        self.end_climb(phase, site);
        slot.get::<T>().expect(DIFFERENT_TYPES).clone()
    }

    #[inline(never)]
    #[track_caller]
    fn scan_in_tree<T: Common>(&mut self, first: T, part: T, combine: &dyn Fn(T, T) -> T, site: Site) -> (T, T) {
        // Each child learns what comes before it within its parent's subtree.
        let absorb = |left: T, right| (combine(left.clone(), right), left);
        // The root starts from `first`, so that a flat team combines strictly from left to right.
        let part = if self.thread_num() == 0 { combine(first.clone(), part) } else { part };
        let read = |link: &Link<T>| (link.fold_from_root(combine).unwrap_or(first), link.root().value.clone());
        self.link_in_tree(part, Phase::GoesOn, site, absorb, |total| total, read)
    }

    /// Meets the others, and has `read` look at this member's link. `absorb` also returns the value of the child's
    /// link, and `finish` that of the root's.
    #[track_caller]
    fn link_in_tree<P: Common, V: Common, R>(
        &mut self,
        part: P,
        phase: Phase,
        site: Site,
        absorb: impl Fn(P, P) -> (P, V),
        finish: impl FnOnce(P) -> V,
        read: impl FnOnce(&Link<V>) -> R,
    ) -> R {
        let mut shared: Option<Arc<OnceLock<Link<V>>>> = None;
        let outcome = self.climb(part, phase, site, &mut |left, right| {
            let (sum, value) = absorb(left, right);
            (sum, Link { value, parent: Some(shared.get_or_insert_default().clone()) })
        });
        let link = outcome.map_or_else(|link| link, |all| Link { value: finish(all), parent: None });
        let link = match &shared {
            Some(shared) => shared.get_or_init(|| link),
            None => &{ link },
        };
        self.end_climb(phase, site);
        read(link)
    }

    /// Checks that the members have come the same way, and combines their parts. The root gets the sum, and the others
    /// their parents' replies. [`Self::end_climb`] must follow.
    #[track_caller]
    fn climb<P: Common, R: Send + 'static>(
        &mut self,
        part: P,
        phase: Phase,
        site: Site,
        absorb: &mut dyn FnMut(P, P) -> (P, R),
    ) -> Result<P, R> {
        self.check_agreement(phase);
        let purpose = Purpose::Construct(TypeId::of::<(P, R)>());
        // SAFETY: the check has found this member's region innermost, and the purpose names both types.
        match unsafe { self.region.combine_in_tree(self.thread, purpose, part, site, absorb) } {
            Part::Kept(all) if self.thread_num() == 0 && !self.thread.team().is_cancelled() => Ok(all),
            Part::Taken(reply) => Err(reply),
            Part::Kept(_) | Part::Lost => release(),
        }
    }

    fn end_climb(&mut self, phase: Phase, site: Site) {
        // The program's operator has run since the last check.
        self.check_innermost();
        self.pass_barrier(phase.barrier_kind(), phase, site);
    }
}
