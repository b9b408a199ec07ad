//! The constructs that share work out among a team's members.

use std::any::Any;
use std::convert::identity;
use std::marker::PhantomData;

use omp_ompt::SyncKind;

use super::Member;
use super::member::{Kind, Phase};
use crate::api::body::{OnDrop, here};
use crate::api::loops::{self, LoopClauses, LoopPlan, Parts, Pieces, Style, Turns};
use crate::api::op::Reduce;
use crate::api::shared::Division;
use crate::api::source::{Items, demand_divisible};
use crate::api::{Item, Schedule, Shared, Source, Task};
use crate::raw::{Workshare, single};
use crate::site::Site;

/// The clauses of a member's next worksharing construct, from [`Member::schedule`], [`Member::reproducible`] or
/// [`Member::nowait`]. Its constructs are those of [`Member`].
#[must_use = "nothing runs until a construct is called on it"]
pub struct Worksharing<'a, 't, W = Wait> {
    pub(super) member: &'a mut Member<'t>,
    pub(super) clauses: LoopClauses,
    ending: PhantomData<W>,
}

/// Marks a construct that ends in a barrier.
pub enum Wait {}

/// Marks one that does not.
pub enum NoWait {}

pub trait Ending {
    const WAITS: bool;
}

impl Ending for Wait {
    const WAITS: bool = true;
}

impl Ending for NoWait {
    const WAITS: bool = false;
}

impl<'t> Member<'t> {
    #[inline(always)]
    pub(super) fn worksharing<W>(&mut self) -> Worksharing<'_, 't, W> {
        Worksharing { clauses: self.region.clauses.loops, member: self, ending: PhantomData }
    }

    /// Gives the next loop a schedule.
    #[inline(always)]
    #[track_caller]
    pub fn schedule(&mut self, schedule: Schedule) -> Worksharing<'_, 't> {
        self.worksharing().schedule(schedule)
    }

    /// Makes the next reduction [reproducible](crate::TeamBuilder::reproducible).
    #[inline(always)]
    #[track_caller]
    pub fn reproducible(&mut self, block: usize) -> Worksharing<'_, 't> {
        self.worksharing().reproducible(block)
    }

    /// Lets each member go on as soon as it has done its own part of the next construct.
    #[inline(always)]
    pub fn nowait(&mut self) -> Worksharing<'_, 't, NoWait> {
        self.worksharing()
    }

    /// Shares the items of `source` out, runs `body` on this member's, and waits for the others: OpenMP's `for`.
    ///
    /// Each member evaluates `source` itself. To write a buffer together, they name a [`Shared`].
    #[inline(always)]
    #[track_caller]
    pub fn for_each<S: Source>(&mut self, source: S, body: impl for<'x> FnMut(&'x Task, Item<'x, S>)) {
        self.worksharing::<Wait>().for_each(source, body);
    }

    /// Like [`Self::for_each`], until `body` returns an `Err` on any member. Later iterations may then be skipped,
    /// but all earlier ones run. Every member gets the error of the earliest iteration that fails, and the team goes on.
    #[inline(always)]
    #[track_caller]
    pub fn try_for_each<S: Source, E: Clone + Send + Sync + 'static>(
        &mut self,
        source: S,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.worksharing().try_for_each(source, body)
    }

    /// Combines what `body` returns for each item, and gives the result to every member.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<S: Source, T: Clone + Send + Sync + 'static>(
        &mut self,
        source: S,
        op: impl Reduce<T>,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
    ) -> T {
        self.worksharing().reduce(source, op, body)
    }

    /// Like [`Self::reduce`], but `body` updates this member's result in place.
    #[inline(always)]
    #[track_caller]
    pub fn fold<S: Source, T: Clone + Send + Sync + 'static>(
        &mut self,
        source: S,
        op: impl Reduce<T>,
        body: impl for<'x> FnMut(&'x Task, &mut T, Item<'x, S>),
    ) -> T {
        self.worksharing().fold(source, op, body)
    }

    /// Runs `body` on this member's items, and `in_order` on each result once all earlier iterations have had their
    /// turn. The default schedule is `Cyclic(1)`.
    #[inline(always)]
    #[track_caller]
    pub fn ordered<S: Source, R>(
        &mut self,
        source: S,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> R,
        in_order: impl FnMut(R),
    ) {
        self.worksharing::<Wait>().ordered(source, body, in_order);
    }

    /// Runs `body` on the first member to arrive, and gives its result to all.
    #[inline(always)]
    #[track_caller]
    pub fn single<T: Clone + Send + Sync + 'static>(&mut self, body: impl FnOnce(&Task) -> T) -> T {
        self.single_for_all(here(), |cx| body(cx))
    }

    /// Like [`Self::single`], and lends `body` the whole of a shared buffer. That is the buffer's one write in this
    /// phase.
    #[inline(always)]
    #[track_caller]
    pub fn single_mut<B: ?Sized, T: Clone + Send + Sync + 'static>(
        &mut self,
        shared: &Shared<B>,
        body: impl FnOnce(&Task, &mut B) -> T,
    ) -> T {
        self.single_for_all(here(), |cx| cx.write_alone(shared, body))
    }

    /// Runs each section on one member, and waits for all.
    ///
    /// ```
    /// # use omp_core::*;
    /// parallel(|cx| cx.sections(&[&|_| println!("left"), &|_| println!("right")]));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn sections(&mut self, sections: &[&dyn Fn(&Task)]) {
        self.worksharing::<Wait>().sections(sections);
    }

    #[inline]
    #[track_caller]
    fn single_for_all<T: Clone + Send + Sync + 'static>(&mut self, site: Site, body: impl FnOnce(&Self) -> T) -> T {
        self.construct(Kind::Single, site, |cx| {
            let result = cx.run_if_first(site, body);
            if let Some(nothing) = <dyn Any>::downcast_ref::<T>(&()) {
                cx.end::<Wait>(site);
                return nothing.clone();
            }
            let finish = |result: Option<T>| result.expect("one member has run it");
            cx.exchange(result, Phase::Ends, site, |results| results.flatten().next(), finish)
        })
    }

    #[inline(always)]
    fn run_if_first<T>(&mut self, site: Site, body: impl FnOnce(&Self) -> T) -> Option<T> {
        self.hash_length(1);
        single::begin(self.thread, site).then(|| {
            let _end = OnDrop(|| Workshare::end(self.thread, site));
            body(self)
        })
    }

    #[inline(always)]
    fn write_alone<B: ?Sized, T>(&self, shared: &Shared<B>, body: impl FnOnce(&Task, &mut B) -> T) -> T {
        let mut buffer = shared.write(&mut self.opener(Division::Single(self.thread_num())), &[]);
        // SAFETY: the borrow state gives it all to this member, and the reference ends with the call.
        body(self, unsafe { buffer.as_mut() })
    }

    /// Starts a loop, and gives `run` this member's pieces.
    #[inline(always)]
    #[track_caller]
    fn share_out<S: Source, R>(
        &mut self,
        source: S,
        mut plan: LoopPlan,
        site: Site,
        run: impl FnOnce(&Task, Pieces<S>) -> R,
    ) -> R {
        const { demand_divisible::<S>() };
        plan.schedule.monotonic |= S::WRITES_SHARED;
        let items = Items::open(source, &mut self.opener(Division::Loop(plan)));
        self.note_loop(items.len(), plan, site);
        // SAFETY: mutable items are this member's own, or a buffer's whose borrow state has compared the plans.
        run(self, unsafe { Pieces::begin(self.thread, &items, plan, site) })
    }

    /// Iterations that wait for others would wait for ever on a member that is elsewhere, so such loops compare first.
    #[inline(always)]
    #[track_caller]
    pub(super) fn note_loop(&mut self, len: usize, plan: LoopPlan, site: Site) {
        self.hash_length(len);
        let spread_chunk = plan.schedule.chunk.wrapping_mul(0xbf58_476d_1ce4_e5b9);
        self.hash_word(spread_chunk ^ plan.schedule.kind as u64 ^ (plan.block as u64).rotate_left(32));
        if plan.style.waits_for_iterations() {
            self.rendezvous(SyncKind::BarrierImplementation, Phase::GoesOn, site);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn end<W: Ending>(&mut self, site: Site) {
        if W::WAITS {
            self.rendezvous(SyncKind::BarrierImplicitWorkshare, Phase::Ends, site);
        }
    }
}

impl<W: Ending> Worksharing<'_, '_, W> {
    /// Sets the schedule.
    ///
    /// # Panics
    /// If the chunk size is zero.
    #[inline(always)]
    #[track_caller]
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.clauses.set_schedule(schedule);
        self
    }

    /// See [`Member::for_each`].
    #[inline(always)]
    #[track_caller]
    pub fn for_each<S: Source>(self, source: S, body: impl for<'x> FnMut(&'x Task, Item<'x, S>)) {
        let (plan, site) = (self.clauses.plan(self.member.thread, Style::Plain), here());
        self.member.construct(Kind::Loop, site, |cx| {
            cx.share_out(source, plan, site, |cx, pieces| pieces.run(cx, body));
            cx.end::<W>(site);
        });
    }

    /// See [`Member::ordered`].
    #[inline(always)]
    #[track_caller]
    pub fn ordered<S: Source, R>(
        self,
        source: S,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> R,
        in_order: impl FnMut(R),
    ) {
        let (plan, site) = (self.clauses.plan(self.member.thread, Style::Ordered), here());
        self.member.construct(Kind::Ordered, site, |cx| {
            cx.share_out(source, plan, site, |cx, pieces| pieces.run_ordered(cx, body, in_order));
            cx.end::<W>(site);
        });
    }

    /// See [`Member::sections`].
    #[inline(always)]
    #[track_caller]
    pub fn sections(self, sections: &[&dyn Fn(&Task)]) {
        let site = here();
        self.member.construct(Kind::Sections, site, |cx| {
            cx.hash_length(sections.len());
            Turns::begin_sections(cx.thread, sections.len(), site).flatten().for_each(|index| sections[index](cx));
            cx.end::<W>(site);
        });
    }
}

impl Worksharing<'_, '_, NoWait> {
    /// Runs `body` on the first member to arrive, which alone gets its result.
    #[inline(always)]
    #[track_caller]
    pub fn single<T>(self, body: impl FnOnce(&Task) -> T) -> Option<T> {
        let site = here();
        self.member.construct(Kind::Single, site, |cx| cx.run_if_first(site, |cx| body(cx)))
    }

    /// Like [`Self::single`], and lends `body` the whole of a shared buffer.
    #[inline(always)]
    #[track_caller]
    pub fn single_mut<B: ?Sized, T>(self, shared: &Shared<B>, body: impl FnOnce(&Task, &mut B) -> T) -> Option<T> {
        let site = here();
        self.member.construct(Kind::Single, site, |cx| cx.run_if_first(site, |cx| cx.write_alone(shared, body)))
    }
}

impl<'a, 't> Worksharing<'a, 't> {
    /// See [`Member::nowait`].
    #[inline(always)]
    pub fn nowait(self) -> Worksharing<'a, 't, NoWait> {
        Worksharing { member: self.member, clauses: self.clauses, ending: PhantomData }
    }

    /// See [`TeamBuilder::reproducible`](crate::TeamBuilder::reproducible).
    #[inline(always)]
    #[track_caller]
    pub fn reproducible(mut self, block: usize) -> Self {
        self.clauses.set_block(block);
        self
    }

    /// See [`Member::try_for_each`].
    #[inline(always)]
    #[track_caller]
    pub fn try_for_each<S: Source, E: Clone + Send + Sync + 'static>(
        self,
        source: S,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (plan, site) = (self.clauses.plan(self.member.thread, Style::Plain), here());
        self.member.construct(Kind::TryLoop, site, |cx| {
            let (region, phase) = (cx.region, cx.epoch.phase);
            let failure = cx.share_out(source, plan, site, |cx, pieces| region.try_loop(cx, pieces, body));
            cx.hash_type::<E>();
            cx.end::<Wait>(site);
            // If this loop has stopped, a later one cannot before all have come to the exchange.
            if !region.loop_stop.has_failed(phase) {
                return Ok(());
            }
            let earliest = cx.exchange(failure, Phase::GoesOn, site, |some| some.fold(None, loops::earlier), identity);
            earliest.map_or(Ok(()), |(_, error)| Err(error))
        })
    }

    /// See [`Member::reduce`].
    #[inline(always)]
    #[track_caller]
    pub fn reduce<S: Source, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        op: impl Reduce<T>,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
    ) -> T {
        self.reduce_pieces(source, &op, |cx, pieces| pieces.fold_parts(&op, loops::combine_each(cx, &op, body)))
    }

    /// See [`Member::fold`].
    #[inline(always)]
    #[track_caller]
    pub fn fold<S: Source, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        op: impl Reduce<T>,
        body: impl for<'x> FnMut(&'x Task, &mut T, Item<'x, S>),
    ) -> T {
        self.reduce_pieces(source, &op, |cx, pieces| pieces.fold_parts(&op, loops::update_with_each(cx, body)))
    }

    #[inline(always)]
    #[track_caller]
    fn reduce_pieces<S: Source, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        op: &impl Reduce<T>,
        run: impl FnOnce(&Task, Pieces<S>) -> Parts<T>,
    ) -> T {
        let thread = self.member.thread;
        let (plan, site) = (self.clauses.plan(thread, Style::Reduction), here());
        let combine =
            |values: &mut dyn Iterator<Item = T>| loops::report_reduction(thread, site, || loops::combine(op, values));
        self.member.construct(Kind::Reduction, site, |cx| {
            let mut parts = cx.share_out(source, plan, site, run);
            match (plan.block == 0).then(|| parts.pop()).flatten() {
                Some((_, whole)) => cx.exchange(whole, Phase::Ends, site, combine, identity),
                None => {
                    let merge =
                        |some: &mut dyn Iterator<Item = Parts<T>>| some.reduce(loops::append).unwrap_or_default();
                    cx.exchange(parts, Phase::Ends, site, merge, |all| combine(&mut loops::in_order(all)))
                }
            }
        })
    }
}
