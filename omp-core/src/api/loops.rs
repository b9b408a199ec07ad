//! One member's part of a loop. The loops of [`TeamBuilder`](crate::TeamBuilder) and [`Member`](crate::Member) share it.

use std::ops::{ControlFlow, Range};
use std::panic::resume_unwind;

use omp_ompt::{CancelFlags, Endpoint};

use super::balance::{Claims, Grid};
use super::body::{OnDrop, catch, release};
use super::nesting::check_region;
use super::op::Reduce;
use super::parts::{self, Grouping, OpenRuns};
pub use super::parts::{Parts, append, combine, in_order};
use super::source::{Items, Piece, Puller, Strides, demand_one_item_each};
use super::{Item, Source, Task};
use crate::icv::ScheduleKind;
use crate::mode;
use crate::raw::{
    Cancellable, Dispatch, LocalMember, Loop, LoopSchedule, Ordered, Thread, Workshare, cancel, partition, report,
};
use crate::site::Site;

/// How a loop's iterations are shared out. A chunk size must be at least one.
///
/// Without one, a combined loop is `Auto` and a [`Member`](crate::Member)'s loop is `Static`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// One block for each member of a real team, in thread order.
    #[default]
    Static,
    /// Chunks of this size, dealt in turn: OpenMP's `static, n`.
    Cyclic(usize),
    /// Chunks of this size, for whichever member is free.
    Dynamic(usize),
    /// Chunks that shrink towards this size, for whichever member is free.
    Guided(usize),
    /// Balances the load, in pieces of a size that the runtime chooses.
    Auto,
    /// What `OMP_SCHEDULE` says.
    Runtime,
}

const PIECES_OF_FOLD: usize = 16;

/// What the program has asked of a loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopClauses {
    schedule: Option<Schedule>,
    /// The argument of `reproducible`, or zero.
    block: usize,
}

impl LoopClauses {
    #[inline]
    #[track_caller]
    pub fn set_schedule(&mut self, schedule: Schedule) {
        use Schedule::*;
        assert!(!matches!(schedule, Cyclic(0) | Dynamic(0) | Guided(0)), "{schedule:?} needs a chunk size above zero");
        self.schedule = Some(schedule);
    }

    #[inline]
    #[track_caller]
    pub fn set_block(&mut self, block: usize) {
        assert!(block > 0, "`reproducible` needs a block size above zero");
        self.block = block;
    }

    #[inline]
    pub fn is_in_blocks(self) -> bool {
        self.block > 0
    }

    /// Whether its schedule lets idle threads take iterations as they come. A team that has been asked for keeps to the
    /// engine's dynamic schedules.
    #[inline(always)]
    pub fn can_balance(self, thread: &Thread, style: Style, has_any_threads: bool) -> bool {
        !style.waits_for_iterations()
            && (matches!(self.schedule, None | Some(Schedule::Auto))
                || (has_any_threads && self.plan(thread, style).schedule.kind != ScheduleKind::Static))
    }

    /// The units of a balanced loop.
    #[inline(always)]
    pub fn grid(LoopPlan { schedule, style, block }: LoopPlan, len: usize, threads: usize, was_brief: bool) -> Grid {
        let chunk = (schedule.chunk as usize).max(1);
        match (schedule.kind, style) {
            _ if block > 0 => Grid::exactly(block, len),
            (ScheduleKind::Dynamic, _) => Grid::exactly(chunk, len),
            (_, Style::Reduction) => Grid::for_reduction(len, threads),
            // Each steal costs an accumulator, so the last ones must not be tiny.
            (_, Style::Fold) => Grid::exactly(chunk.max(len / (threads * PIECES_OF_FOLD)), len),
            _ => Grid::at_least(chunk, len, threads, was_brief),
        }
    }

    #[inline]
    pub fn plan(self, thread: &Thread, style: Style) -> LoopPlan {
        // In one block for each member, iterations that wait for earlier ones would run one after another.
        let usual = if style.waits_for_iterations() { Schedule::Cyclic(1) } else { Schedule::Static };
        let of = |kind, chunk: usize| LoopSchedule { kind, chunk: chunk as u64, monotonic: false };
        let schedule = match self.schedule.unwrap_or(usual) {
            Schedule::Static => of(ScheduleKind::Static, 0),
            Schedule::Cyclic(chunk) => of(ScheduleKind::Static, chunk),
            Schedule::Dynamic(chunk) => of(ScheduleKind::Dynamic, chunk),
            Schedule::Guided(chunk) => of(ScheduleKind::Guided, chunk),
            Schedule::Auto => of(ScheduleKind::Auto, 0),
            Schedule::Runtime => LoopSchedule::runtime(&thread.icvs(), false),
        };
        LoopPlan {
            schedule,
            style,
            block: if matches!(style, Style::Reduction | Style::Fold) { self.block } else { 0 },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// Its result must not depend on which thread runs what.
    Reduction,
    /// It has a result, of which each thread should start as few as it can.
    Fold,
    Ordered,
    Doacross,
}

impl Style {
    #[inline(always)]
    pub fn waits_for_iterations(self) -> bool {
        matches!(self, Self::Ordered | Self::Doacross)
    }
}

/// How a loop is shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopPlan {
    pub schedule: LoopSchedule,
    pub style: Style,
    /// Unless it is zero, the engine shares out blocks of this many iterations, and each is reduced on its own.
    pub block: usize,
}

/// The chunks that the engine gives this member.
pub struct Turns {
    thread: &'static Thread,
    member: &'static LocalMember,
    site: Site,
    state: State,
}

enum State {
    /// Its one block of a static loop, which takes no call to the engine.
    Block(Range<u64>),
    Dispatched,
    Over,
}

impl Turns {
    #[inline(always)]
    pub fn begin(
        thread: &'static Thread,
        trips: usize,
        LoopPlan { schedule, style, .. }: LoopPlan,
        site: Site,
    ) -> Self {
        let (trips, member) = (trips as u64, thread.member());
        let is_one_block = schedule.kind == ScheduleKind::Static && schedule.chunk == 0;
        let state = if is_one_block && !style.waits_for_iterations() && !mode::is_traced() {
            State::Block(partition::static_share(trips, member.team.size(), member.num))
        } else {
            Dispatch::begin(
                thread,
                Loop { start: 0, step: 1, trips, schedule, ordered: style == Style::Ordered },
                site,
            );
            State::Dispatched
        };
        Self { thread, member, site, state }
    }

    pub fn begin_sections(thread: &'static Thread, count: usize, site: Site) -> Self {
        Dispatch::begin_sections(thread, count as u64, site);
        Self { thread, member: thread.member(), site, state: State::Dispatched }
    }

    #[inline(always)]
    fn find_chunk(&mut self) -> Option<Range<u64>> {
        leave_if_failed(self.thread);
        let chunk = Dispatch::next_chunk(self.thread, self.site);
        if chunk.is_none() {
            self.state = State::Over;
        }
        chunk
    }
}

impl Iterator for Turns {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let chunk = match &self.state {
            State::Dispatched => {
                check_region(self.thread, self.member);
                Dispatch::next_chunk_fast(self.thread).or_else(|| self.find_chunk())
            }
            State::Block(block) => {
                let block = block.clone();
                self.state = State::Over;
                Some(block)
            }
            State::Over => None,
        }?;
        Some(chunk.start as usize..chunk.end as usize)
    }
}

impl Drop for Turns {
    /// A member that leaves early takes the rest with it, so that nobody waits for it and the next loop starts right.
    #[inline(always)]
    fn drop(&mut self) {
        if matches!(self.state, State::Dispatched) {
            check_region(self.thread, self.member);
            Dispatch::exhaust(self.thread);
            Workshare::end(self.thread, self.site);
        }
    }
}

/// In a cancelled team every wait ends immediately, whether or not what it waits for has happened.
#[inline(always)]
pub fn leave_if_failed(thread: &Thread) {
    if thread.team().is_cancelled() {
        release();
    }
}

/// This member's items. `parallel!` hands it to the program's code, so no use of it may be unsound: it stays on its
/// thread, and takes chunks only while its own region is the innermost.
pub struct Pieces<'a, S: Source> {
    items: &'a Items<S>,
    supply: Supply<'a>,
    block: usize,
    grouping: Grouping,
    /// The blocks that are left of the current chunk.
    blocks: Range<usize>,
    /// Of a stream, once this thread has had a turn.
    puller: Option<Puller<'a, S>>,
}

/// Where the iterations come from.
pub(super) enum Supply<'a> {
    Team(Turns),
    Claims(Claims<'a>),
}

impl Supply<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        match self {
            Self::Team(turns) => turns.next(),
            Self::Claims(claims) => claims.next(),
        }
    }

    /// Its member's number, or the unit that it has come to.
    #[inline(always)]
    fn rank(&self) -> usize {
        match self {
            Self::Team(turns) => turns.member.num as usize,
            Self::Claims(claims) => claims.unit(),
        }
    }

    #[inline(always)]
    fn site(&self) -> Site {
        if let Self::Team(turns) = self { turns.site } else { Site::default() }
    }
}

impl<'a, S: Source> Pieces<'a, S> {
    /// # Safety
    /// All threads that can reach the same mutable items are members of this team, and begin this loop with this plan.
    #[inline(always)]
    pub(super) unsafe fn begin(thread: &'static Thread, items: &'a Items<S>, plan: LoopPlan, site: Site) -> Self {
        let trips = if plan.block == 0 || S::IS_STREAM { items.len() } else { items.len().div_ceil(plan.block) };
        let supply = Supply::Team(Turns::begin(thread, trips, plan, site));
        let grouping = if plan.block == 0 { Grouping::Free } else { Grouping::None };
        Self { items, supply, block: plan.block, grouping, blocks: 0..0, puller: None }
    }

    /// The items of these claims, each of which is one block unless `block` is zero.
    ///
    /// # Safety
    /// Nobody else uses those items.
    #[inline(always)]
    pub(super) unsafe fn claimed(items: &'a Items<S>, claims: Claims<'a>, block: usize, grouping: Grouping) -> Self {
        Self { items, supply: Supply::Claims(claims), block, grouping, blocks: 0..0, puller: None }
    }

    /// Runs `body` on each item.
    #[inline(always)]
    pub(super) fn run(self, cx: &Task, mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>)) {
        for piece in self {
            piece.for_each(cx, &mut body);
        }
    }

    /// Runs `body` on each item until one `is_skipped`, or until it fails, which calls `stop`. Both take the item's
    /// index. Returns the failure, with its index.
    #[inline(always)]
    pub(super) fn try_run<E>(
        mut self,
        cx: &Task,
        is_skipped: impl Fn(usize) -> bool,
        stop: impl FnOnce(usize),
        mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> Result<(), E>,
    ) -> Option<(usize, E)> {
        let outcome = Strides::new(&mut self, true).try_for_each(|piece| {
            let start = piece.start();
            if is_skipped(start) {
                return ControlFlow::Break(None);
            }
            let end = piece.try_fold(cx, start, |index, cx, item| match body(cx, item) {
                Ok(()) => ControlFlow::Continue(index + 1),
                Err(error) => ControlFlow::Break(Some((index, error))),
            });
            end.map_continue(drop)
        });
        let failure = outcome.break_value()?;
        let stage = if failure.is_some() { CancelFlags::ACTIVATED } else { CancelFlags::DETECTED };
        cancel::report(cx.thread, Cancellable::Loop, stage, self.supply.site());
        failure.inspect(|&(index, _)| stop(index))
    }

    /// Runs `body` on each item, and `in_order` on its result once all earlier iterations have had their turn.
    #[inline(always)]
    pub(super) fn run_ordered<R>(
        self,
        cx: &Task,
        mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> R,
        mut in_order: impl FnMut(R),
    ) {
        const { demand_one_item_each::<S>() };
        let (thread, member, site) = (cx.thread, cx.member(), self.supply.site());
        self.run(cx, |cx, item| {
            let result = body(cx, item);
            check_region(thread, member);
            Ordered::begin(thread, site);
            // The team fails before the turn is passed on, so that no later iteration takes it.
            let outcome = catch(|| {
                leave_if_failed(thread);
                in_order(result);
            });
            check_region(thread, member);
            if outcome.is_err() {
                cancel::activate(thread, Cancellable::Parallel, site);
            }
            Ordered::end(thread, site);
            outcome.unwrap_or_else(|payload| resume_unwind(payload));
        });
    }

    /// Folds the pieces into as few partial results as the loop's grouping allows.
    #[inline(always)]
    pub fn fold_parts<T>(mut self, op: &impl Reduce<T>, mut step: impl FnMut(T, Piece<S>) -> T) -> Parts<T> {
        let grouping = self.grouping;
        if grouping == Grouping::Free {
            return parts::one((self.supply.rank(), self.fold(op.identity(), step)));
        }
        let leaves = std::iter::from_fn(|| {
            let piece = self.next()?;
            let rank = if grouping == Grouping::Tree { self.supply.rank() } else { piece.start() };
            Some((rank, step(op.identity(), piece)))
        });
        if grouping == Grouping::Tree { parts::tree_of(op, leaves) } else { leaves.collect() }
    }
}

impl<'a, S: Source> Iterator for Pieces<'a, S> {
    type Item = Piece<'a, S>;

    #[inline(always)]
    fn next(&mut self) -> Option<Piece<'a, S>> {
        if S::IS_STREAM {
            if self.puller.is_none() {
                self.supply.next()?;
            }
            return self.puller.get_or_insert_with(|| self.items.puller(self.block)).next();
        }
        let indices = if self.block == 0 || matches!(self.supply, Supply::Claims(_)) {
            self.supply.next()?
        } else {
            while self.blocks.is_empty() {
                self.blocks = self.supply.next()?;
            }
            let start = self.blocks.next()?.saturating_mul(self.block);
            start..start.saturating_add(self.block)
        };
        // SAFETY: the engine gives each iteration to one member, and `begin`'s caller has promised the rest.
        Some(unsafe { self.items.piece(indices) })
    }
}

/// One thread's pieces of a combined reduction.
pub struct PiecesToFold<'a, S: Source, T> {
    pub(super) pieces: Pieces<'a, S>,
    /// For a stream whose results must keep their order, since other threads' pieces lie between this one's.
    pub(super) runs: Option<&'a OpenRuns<T>>,
}

impl<S: Source, T> PiecesToFold<'_, S, T> {
    /// See [`Pieces::fold_parts`].
    #[inline(always)]
    pub fn fold_parts(self, op: &impl Reduce<T>, mut step: impl FnMut(T, Piece<S>) -> T) -> Parts<T> {
        let Some(runs) = self.runs.filter(|_| S::IS_STREAM) else { return self.pieces.fold_parts(op, step) };
        let mut run: Option<(Range<usize>, T)> = None;
        for piece in self.pieces {
            run.take_if(|(items, _)| items.end != piece.start()).into_iter().for_each(|ended| runs.add(op, ended));
            let (start, so_far) =
                run.map_or_else(|| (piece.start(), op.identity()), |(items, so_far)| (items.start, so_far));
            run = Some((start..piece.end(), step(so_far, piece)));
        }
        run.into_iter().for_each(|ended| runs.add(op, ended));
        Parts::new()
    }
}

/// The step of a `reduce`.
#[inline(always)]
pub fn combine_each<S: Source, T>(
    cx: &Task,
    op: &impl Reduce<T>,
    mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
) -> impl FnMut(T, Piece<S>) -> T {
    move |so_far, piece| piece.fold(cx, so_far, |so_far, cx, item| op.combine(so_far, body(cx, item)))
}

/// The step of a `fold`.
#[inline(always)]
pub fn update_with_each<S: Source, T>(
    cx: &Task,
    mut body: impl for<'x> FnMut(&'x Task, &mut T, Item<'x, S>),
) -> impl FnMut(T, Piece<S>) -> T {
    move |mut so_far, piece| {
        piece.for_each(cx, |cx, item| body(cx, &mut so_far, item));
        so_far
    }
}

/// Tells tools that `work` is this member's part in a reduction.
#[inline(always)]
pub fn report_reduction<R>(thread: &Thread, site: Site, work: impl FnOnce() -> R) -> R {
    report::reduction(thread, Endpoint::Begin, site);
    let _end = OnDrop(|| report::reduction(thread, Endpoint::End, site));
    work()
}

/// Of two members' failures, the one that comes earlier in the loop.
pub fn earlier<E>(left: Option<(usize, E)>, right: Option<(usize, E)>) -> Option<(usize, E)> {
    left.into_iter().chain(right).min_by_key(|&(position, _)| position)
}
