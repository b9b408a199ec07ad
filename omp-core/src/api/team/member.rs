//! A member's context, and the check that all members meet the same constructs.
//!
//! Each member folds the kind, position and parameters of every construct into a hash, and the team compares hashes
//! at each barrier and at the region's end. That turns a mismatch into a panic. Memory safety does not rest on the
//! hash: buffers have their borrow states, which also count who enters a `doacross`, and results their
//! types.

#![forbid(unsafe_code)]

use std::any::TypeId;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Deref;

use omp_ompt::SyncKind;
use rustc_hash::FxBuildHasher;

use super::region::Region;
use crate::api::Task;
use crate::api::body::{OnDrop, here, release};
use crate::api::context::Epoch;
use crate::api::nesting::{check_region, out_of_order};
use crate::api::shared::{Construct, Division, Opener};
use crate::raw::{Origin, barrier, single};
use crate::site::Site;

/// The context of one member of a team: the argument of a [`parallel`](crate::parallel()) body.
///
/// Team constructs take it mutably, so they cannot nest, or appear in a task. Every member must call the same ones, from
/// the same place in the source and with the same length, schedule and result type. Otherwise the region panics, at the
/// latest at the next barrier.
///
/// A panic that leaves a team construct fails the team, even if it is caught.
pub struct Member<'t> {
    pub(super) task: Task,
    pub(super) region: &'t Region,
    origin: Origin,
    hash: u64,
    /// What it compared at the last rendezvous.
    token: u32,
    /// How many rendezvous it has passed.
    pub(super) rounds: u64,
    constructs: u64,
    /// How many more iterations, sections and singles this phase may have.
    room: u64,
    is_invariant: PhantomData<fn(&'t ()) -> &'t ()>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Barrier,
    Loop,
    TryLoop,
    Reduction,
    Ordered,
    Doacross,
    Scan,
    Single,
    Sections,
    End,
}

/// Whether a rendezvous is a barrier that the program knows of, or only one step within a construct.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Ends,
    GoesOn,
}

impl Deref for Member<'_> {
    type Target = Task;

    #[inline(always)]
    fn deref(&self) -> &Task {
        &self.task
    }
}

impl Member<'_> {
    /// Waits until every member has arrived.
    #[inline(always)]
    #[track_caller]
    pub fn barrier(&mut self) {
        self.barrier_at(here());
    }

    #[inline]
    #[track_caller]
    fn barrier_at(&mut self, site: Site) {
        self.construct(Kind::Barrier, site, |cx| cx.rendezvous(SyncKind::BarrierExplicit, Phase::Ends, site));
    }

    /// Runs `body` on the primary thread only, which gets its result. Nobody waits.
    #[inline(always)]
    #[track_caller]
    pub fn masked<R>(&mut self, body: impl FnOnce(&Task) -> R) -> Option<R> {
        self.masked_on(0, body)
    }

    /// Like [`Self::masked`], on the member with this thread number, if there is one: OpenMP's `filter`.
    #[inline(always)]
    #[track_caller]
    pub fn masked_on<R>(&mut self, thread_num: usize, body: impl FnOnce(&Task) -> R) -> Option<R> {
        let (thread, site) = (self.thread, here());
        self.guarded(|cx| {
            single::begin_masked(thread, u32::try_from(thread_num).ok()?, site).then(|| {
                let _end = OnDrop(|| single::end_masked(thread, site));
                body(cx)
            })
        })
    }
}

impl<'t> Member<'t> {
    /// One member's part of a region.
    #[inline(always)]
    pub(super) fn run(task: Task, region: &'t Region, body: impl FnOnce(&mut Member)) {
        let origin = Origin::current(task.thread);
        let (hash, is_invariant) = (0, PhantomData);
        let mut member =
            Self { task, region, origin, hash, token: 0, rounds: 0, constructs: 0, room: u64::MAX, is_invariant };
        body(&mut member);
        member.check_innermost();
        member.hash_word(Kind::End as u64);
        if !member.agrees(Phase::Ends) {
            member.disagree("the end of the region");
        }
    }

    /// Runs a construct that all members must meet.
    #[inline(always)]
    #[track_caller]
    pub(super) fn construct<R>(&mut self, kind: Kind, site: Site, body: impl FnOnce(&mut Self) -> R) -> R {
        // One position can have several `Location`s, so their addresses are of no use.
        let position = site
            .location
            .map_or(0, |at| u64::from(at.line()) << 32 ^ u64::from(at.column()) << 16 ^ (at.file().len() as u64) << 4);
        self.hash_word(position ^ kind as u64);
        self.constructs += 1;
        self.guarded(body)
    }

    /// Runs `body` unless the team has failed, and fails the team if it unwinds.
    #[inline(always)]
    #[track_caller]
    fn guarded<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let (thread, region) = (self.thread, self.region);
        if !self.origin.is_current(thread) {
            region.mark_failed();
            panic!("a team construct was called on the `Member` of an outer region or task");
        }
        let member = self.member();
        let fail = OnDrop(|| {
            check_region(thread, member);
            region.fail(thread);
        });
        // A member that cannot unwind goes on, and may yet reach the `Err` that the others have left with.
        if cfg!(panic = "unwind") && region.has_failed() {
            release();
        }
        let result = body(self);
        std::mem::forget(fail);
        result
    }

    /// Adds a parameter of the current construct to the hash.
    #[inline(always)]
    pub(super) fn hash_word(&mut self, word: u64) {
        // One running hasher would be a polynomial, in which some regular patterns cancel.
        self.hash = FxBuildHasher.hash_one((self.hash, word, 1));
    }

    /// Adds the construct's length. The team's cursor must not wrap round to a loop that a slower member is still in,
    /// or it would deal that loop's chunks again.
    #[inline(always)]
    #[track_caller]
    pub(super) fn hash_length(&mut self, len: usize) {
        self.hash_word(len as u64);
        self.room = self.room.checked_sub(len as u64).expect("a team has 2^64 iterations or more between two barriers");
    }

    #[inline(always)]
    pub(super) fn hash_type<T: 'static>(&mut self) {
        self.hash_word(FxBuildHasher.hash_one(TypeId::of::<T>()));
    }

    #[inline(always)]
    pub(super) fn opener(&self, division: Division) -> Opener {
        let position = self.member().position();
        Opener::within(self.epoch, Construct { nth: self.constructs, division, position })
    }

    /// Aborts if the program's code has left a construct open, which the team's would be mistaken for.
    #[inline(always)]
    pub(super) fn check_innermost(&self) {
        if !self.origin.is_current(self.thread) {
            out_of_order();
        }
    }

    /// The token's two low bits are no hash. So members that pass a rendezvous together are sure to be in one phase.
    #[inline(always)]
    fn agrees(&mut self, phase: Phase) -> bool {
        let token = ((self.hash % (1 << 30)) << 2 | (self.rounds % 2) << 1 | phase as u64) as u32;
        barrier::agree(self.thread, token, std::mem::replace(&mut self.token, token))
    }

    /// Waits for all members, having checked that they have come the same way.
    #[inline]
    #[track_caller]
    pub(super) fn rendezvous(&mut self, kind: SyncKind, phase: Phase, site: Site) {
        self.check_agreement(phase);
        self.pass_barrier(kind, phase, site);
    }

    /// The first half of a rendezvous. Of two members that differ, the later one fails the team.
    #[inline(always)]
    #[track_caller]
    pub(super) fn check_agreement(&mut self, phase: Phase) {
        self.check_innermost();
        if !self.agrees(phase) {
            self.disagree("this construct");
            release();
        }
    }

    /// The second half.
    #[inline(always)]
    pub(super) fn pass_barrier(&mut self, kind: SyncKind, phase: Phase, site: Site) {
        if !barrier::wait(self.thread, kind, site) {
            self.task.epoch.phase = Epoch::LOST;
            release();
        }
        self.rounds += 1;
        if phase == Phase::Ends {
            self.task.epoch.phase += 1;
            self.room = u64::MAX;
        }
    }

    /// Panics, unless the team has failed already: that is then the cause, and this only releases the members that wait.
    #[cold]
    #[track_caller]
    pub(super) fn disagree(&self, place: &str) {
        assert!(
            self.region.has_failed() || self.thread.team().is_cancelled(),
            "the members of a team have reached different constructs: member {} is at {place}, and another is \
             elsewhere, has left the region, or has given a different length, schedule, grid or result type",
            self.thread_num()
        );
        self.region.fail(self.thread);
    }
}
