//! Loops whose chunks a member asks for one at a time, and `sections`.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use omp_ompt::{Chunk, Events, WorkItem, WorkKind};

use super::in_order::{InOrder, guided_unit};
use super::partition::{chunk_count, static_share};
use super::steal::Stealing;
use super::{Doacross, Ordered, Workshare};
use crate::icv::{Icvs, ScheduleKind};
use crate::site::Site;
use crate::thread::{Thread, report};
use crate::{events, mode};

/// `auto` cuts each thread's share into this many chunks.
const AUTO_CHUNKS: u64 = 64;

/// The `schedule` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopSchedule {
    /// Its kind.
    pub kind: ScheduleKind,
    /// Zero if none is given.
    pub chunk: u64,
    /// Whether each thread must get its chunks in ascending order.
    pub monotonic: bool,
}

impl LoopSchedule {
    /// What `schedule(runtime)` stands for. Where nothing has chosen a schedule, it is `static`.
    pub fn runtime(icvs: &Icvs, monotonic: bool) -> Self {
        Self {
            kind: icvs.schedule_kind,
            chunk: icvs.chosen_chunk().unwrap_or(0).into(),
            monotonic: monotonic || icvs.schedule_monotonic,
        }
    }
}

/// A worksharing loop. All members give the same.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The loop variable's first value. The engine only keeps it, for [`Dispatch::value`].
    pub start: u64,
    /// Its step, modulo 2^64.
    pub step: u64,
    /// The number of iterations.
    pub trips: u64,
    /// How they are shared out.
    pub schedule: LoopSchedule,
    /// Whether it has the `ordered` clause, with no parameter.
    pub ordered: bool,
}

/// Where a member's next chunk comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ChunkSource {
    #[default]
    Nowhere,
    /// Its one block of a static schedule.
    Block,
    /// Its turns in a static schedule with a chunk size.
    Turns,
    /// One of the team's counters.
    Counter,
    /// The team's cursor, one chunk at a time.
    Cursor,
    /// The team's cursor, in chunks that shrink.
    Guided,
    /// Its own range, and then the others'.
    Ranges,
}

/// How it gets that chunk with no call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Shortcut {
    #[default]
    None,
    Batch,
    Counter,
}

/// A member's part of a loop or of `sections`, which the runtime gives out in chunks.
#[derive(Default)]
#[repr(C)]
pub struct Dispatch {
    shortcut: Cell<Shortcut>,
    /// Whether each chunk needs more than arithmetic: a tool's event, an ordered loop's turn, or a doacross claim.
    pub(super) is_watched: Cell<bool>,
    is_sections: Cell<bool>,
    /// It is no [`Shortcut`], since one more of those would turn the fast path's tests into a table of jumps.
    pub(super) has_cursor_shortcut: Cell<bool>,
    pub(super) source: Cell<ChunkSource>,
    /// The distance between the chunks of a batch.
    pub(super) stride: Cell<u64>,
    chunk: Cell<u64>,
    start: Cell<u64>,
    step: Cell<u64>,
    trips: Cell<u64>,
    pub(super) chunks: Cell<u64>,
    /// The chunk that the shortcut has reached for, and could not use.
    missed: Cell<Option<u64>>,
    pub(super) in_order: InOrder,
    pub(super) stealing: Stealing,
}

impl Dispatch {
    /// The iterations of a chunk that is not the last.
    #[inline(always)]
    pub(super) fn whole_chunk(&self, index: u64) -> Range<u64> {
        let (start, size) = (index.wrapping_mul(self.chunk.get()), self.chunk.get());
        start..start.wrapping_add(size)
    }

    /// The iterations of these chunks, if they exist. A member that is given the last gets no more.
    #[inline]
    pub(super) fn chunks_in(&self, Range { start, end }: Range<u64>) -> Option<Range<u64>> {
        let size = self.chunk.get();
        if end < self.chunks.get() {
            return Some(start * size..end * size);
        }
        self.source.set(ChunkSource::Nowhere);
        (start < self.chunks.get()).then(|| start * size..self.trips.get())
    }

    #[inline]
    pub(super) fn last_chunk(&self) -> Option<Range<u64>> {
        self.chunks_in(self.chunks.get() - 1..self.chunks.get())
    }

    #[inline]
    pub(super) fn allow(&self, shortcut: Shortcut) {
        if !self.is_watched.get() {
            self.shortcut.set(shortcut);
        }
    }

    #[inline(always)]
    fn miss(&self, chunk: Option<u64>) -> Option<Range<u64>> {
        self.shortcut.set(Shortcut::None);
        self.missed.set(chunk);
        None
    }
}

impl Dispatch {
    /// Starts this member's part of a loop. It then calls [`Dispatch::next_chunk`] until there is none.
    #[inline]
    pub fn begin(thread: &'static Thread, spec: Loop, site: Site) {
        let kind = match spec.schedule.kind {
            // With no chunk size to keep to, a thread that is alone takes the whole loop as one block.
            ScheduleKind::Guided | ScheduleKind::Auto if thread.team().size() == 1 => WorkKind::LoopStatic,
            ScheduleKind::Static => WorkKind::LoopStatic,
            ScheduleKind::Dynamic => WorkKind::LoopDynamic,
            ScheduleKind::Guided => WorkKind::LoopGuided,
            ScheduleKind::Auto => WorkKind::LoopOther,
        };
        Dispatch::start(thread, spec, kind, site);
    }

    /// Starts `sections`. Each chunk is then one section.
    pub fn begin_sections(thread: &'static Thread, count: u64, site: Site) {
        let schedule = LoopSchedule { kind: ScheduleKind::Dynamic, chunk: 1, monotonic: true };
        Dispatch::start(
            thread,
            Loop { start: 0, step: 1, trips: count, schedule, ordered: false },
            WorkKind::Sections,
            site,
        );
    }

    fn start(thread: &'static Thread, spec: Loop, kind: WorkKind, site: Site) {
        let (member, threads) = (thread.member(), u64::from(thread.team().size()));
        let (dispatch, Loop { trips, schedule, .. }) = (&member.workshare.dispatch, spec);
        Workshare::begin(thread, kind, trips, site);
        let is_sections = kind == WorkKind::Sections;
        let is_ordered = Ordered::begin_loop(thread, spec.ordered, trips);
        let is_in_order =
            Doacross::size(thread, trips, schedule.kind, schedule.chunk) || is_ordered || schedule.monotonic;
        let least = schedule.chunk.max(1);
        let (source, size) = match schedule.kind {
            _ if trips == 0 => (ChunkSource::Nowhere, least),
            ScheduleKind::Static if schedule.chunk == 0 => (ChunkSource::Block, least),
            ScheduleKind::Auto if is_in_order => (ChunkSource::Block, least),
            ScheduleKind::Guided | ScheduleKind::Auto if threads == 1 => (ChunkSource::Block, least),
            _ if threads == 1 && !is_sections && !mode::is_traced() => (ChunkSource::Block, least),
            ScheduleKind::Static => (ChunkSource::Turns, least),
            _ if threads == 1 => (ChunkSource::Turns, least),
            ScheduleKind::Guided => (ChunkSource::Guided, guided_unit(trips, least)),
            ScheduleKind::Dynamic if is_in_order => (ChunkSource::Cursor, least),
            ScheduleKind::Dynamic => (ChunkSource::Ranges, least),
            ScheduleKind::Auto => (ChunkSource::Ranges, trips.div_ceil(AUTO_CHUNKS * threads)),
        };
        let chunks = chunk_count(trips, size);
        dispatch.miss(None);
        dispatch.has_cursor_shortcut.set(false);
        dispatch.is_watched.set(is_ordered || Doacross::has_claims(thread) || mode::is_traced());
        dispatch.is_sections.set(is_sections);
        dispatch.chunk.set(size);
        dispatch.start.set(spec.start);
        dispatch.step.set(spec.step);
        dispatch.trips.set(trips);
        dispatch.chunks.set(chunks);
        dispatch.stealing.has_batch.set(source == ChunkSource::Turns);
        dispatch.source.set(source);
        match source {
            ChunkSource::Nowhere | ChunkSource::Block => {}
            ChunkSource::Turns => {
                member.range.assign(member.num.into()..chunks - 1);
                dispatch.stride.set(threads);
                dispatch.allow(Shortcut::Batch);
            }
            ChunkSource::Ranges => Stealing::begin(thread),
            _ => dispatch.source.set(InOrder::begin(
                thread,
                source,
                chunks,
                source == ChunkSource::Cursor && !is_sections,
            )),
        }
    }

    /// This member's next iterations. The loop's last iteration comes in the last chunk that its member gets.
    #[inline(always)]
    pub fn next_chunk(thread: &'static Thread, site: Site) -> Option<Range<u64>> {
        Dispatch::next_from_cursor(thread)
            .or_else(|| Dispatch::next_chunk_fast(thread))
            .or_else(|| Dispatch::find_next_chunk(thread, site))
    }

    /// The next chunk, if that takes no more than arithmetic. It is then not the loop's last.
    #[inline(always)]
    pub fn next_chunk_fast(thread: &Thread) -> Option<Range<u64>> {
        let member = thread.member();
        let (dispatch, state) = (&member.workshare.dispatch, &member.workshare.dispatch.in_order);
        match dispatch.shortcut.get() {
            Shortcut::Batch => match member.range.take(dispatch.stride.get()) {
                Ok(index) => Some(dispatch.whole_chunk(index)),
                Err(index) => dispatch.miss(Some(index)),
            },
            Shortcut::Counter if state.has_lease.get() => match state.counter.get()?.take_leased(state.base.get()) {
                Ok(index) => Some(dispatch.whole_chunk(index)),
                Err(count) => dispatch.miss(Some(count)),
            },
            Shortcut::Counter if !state.count_claim() => dispatch.miss(None),
            Shortcut::Counter => {
                let index = state.counter.get()?.draw(state.base.get());
                if index < dispatch.chunks.get() - 1 {
                    Some(dispatch.whole_chunk(index))
                } else {
                    dispatch.miss(Some(index))
                }
            }
            Shortcut::None => None,
        }
    }

    /// The same from the cursor, which needs more registers than the entry points' fast paths can spare.
    #[inline(always)]
    fn next_from_cursor(thread: &Thread) -> Option<Range<u64>> {
        let (member, dispatch) = (thread.member(), &thread.member().workshare.dispatch);
        (dispatch.has_cursor_shortcut.get() && dispatch.in_order.count_claim()).then_some(())?;
        let units = dispatch.in_order.claim_units(member, 1)?;
        Some(dispatch.whole_chunk(units.start).start..dispatch.whole_chunk(units.end).start)
    }

    #[inline(never)]
    fn find_next_chunk(thread: &'static Thread, site: Site) -> Option<Range<u64>> {
        let dispatch = &thread.member().workshare.dispatch;
        if !dispatch.is_watched.get() {
            return Dispatch::claim_chunk(thread);
        }
        let _entered = report::enter(thread, site);
        Ordered::end_chunk(thread);
        let Some(iterations) = Doacross::claim_rows(thread, || Dispatch::claim_chunk(thread)) else {
            Workshare::end(thread, site);
            return None;
        };
        Ordered::begin_chunk(thread, iterations.clone());
        if events::wants(Events::DISPATCH) {
            let kind = if dispatch.is_sections.get() { WorkKind::Sections } else { WorkKind::Loop };
            Dispatch::report_chunk(thread, kind, iterations.clone(), site);
        }
        Some(iterations)
    }

    #[inline]
    fn claim_chunk(thread: &'static Thread) -> Option<Range<u64>> {
        let (member, team) = (thread.member(), thread.team());
        let dispatch = &member.workshare.dispatch;
        let mut missed = dispatch.missed.take();
        if missed.is_none() && dispatch.stealing.has_batch.get() {
            match member.range.take(dispatch.stride.get()) {
                Ok(index) => return Some(dispatch.whole_chunk(index)),
                Err(index) => missed = Some(index),
            }
        }
        match dispatch.source.get() {
            ChunkSource::Nowhere => None,
            ChunkSource::Block => {
                dispatch.source.set(ChunkSource::Nowhere);
                Some(static_share(dispatch.trips.get(), team.size(), member.num)).filter(|share| !share.is_empty())
            }
            ChunkSource::Turns => {
                dispatch.stealing.has_batch.set(false);
                missed.and_then(|index| dispatch.chunks_in(index..index.saturating_add(1)))
            }
            ChunkSource::Counter => InOrder::claim_from_counter(thread, missed),
            ChunkSource::Cursor | ChunkSource::Guided => InOrder::claim_from_cursor(thread),
            ChunkSource::Ranges => Stealing::claim_or_steal(thread, missed),
        }
    }

    /// Ends the sharing out of a loop that this member leaves early. A barrier comes before the next.
    pub fn exhaust(thread: &Thread) {
        let member = thread.member();
        match member.workshare.dispatch.source.replace(ChunkSource::Nowhere) {
            ChunkSource::Cursor | ChunkSource::Guided => InOrder::exhaust_cursor(thread),
            ChunkSource::Ranges => {
                member.team.sync_line.stealing_loop.cancel(member.counters.stealing_loops.get().wrapping_sub(1))
            }
            _ => {}
        }
    }

    /// The loop variable's value, modulo 2^64, in an iteration of the current loop.
    #[inline(always)]
    pub fn value(thread: &Thread, iteration: u64) -> u64 {
        let dispatch = &thread.member().workshare.dispatch;
        dispatch.start.get().wrapping_add(iteration.wrapping_mul(dispatch.step.get()))
    }

    /// The current loop's step and number of iterations.
    #[inline(always)]
    pub fn step_and_trips(thread: &Thread) -> (u64, u64) {
        let dispatch = &thread.member().workshare.dispatch;
        (dispatch.step.get(), dispatch.trips.get())
    }

    /// Whether [`Dispatch::begin_static`] and its like would have nothing to do.
    #[inline(always)]
    pub fn begin_static_fast(thread: &Thread) -> bool {
        !mode::is_traced() && !thread.member().workshare.doacross.is_announced.get()
    }

    /// Starts a loop that the program shares out itself, by [`super::partition`]. It ends with `Workshare::end`.
    #[inline(always)]
    pub fn begin_static(thread: &'static Thread, kind: WorkKind, trips: u64, site: Site) {
        Workshare::begin(thread, kind, trips, site);
    }

    /// Tells a tool of this member's chunks of such a loop: `first`, and one like it each `stride` iterations.
    #[inline(always)]
    pub fn report_static_chunks(
        thread: &Thread,
        kind: WorkKind,
        trips: u64,
        first: Range<u64>,
        stride: u64,
        site: Site,
    ) {
        if events::wants(Events::DISPATCH) && !first.is_empty() {
            for start in (first.start..trips).step_by(stride as usize) {
                Dispatch::report_chunk(
                    thread,
                    kind,
                    start..trips.min(start.saturating_add(first.end - first.start)),
                    site,
                );
            }
        }
    }

    #[inline(never)]
    fn report_chunk(thread: &Thread, kind: WorkKind, iterations: Range<u64>, site: Site) {
        let _entered = report::enter(thread, site);
        let report = |item| emit!(Dispatch(&thread.team().data, &thread.task().data, item));
        let chunk = Chunk { start: iterations.start, iterations: iterations.end - iterations.start };
        match kind {
            WorkKind::Sections => {
                iterations.for_each(|_| report(WorkItem::Section(report::lasting_site(thread, site).return_address)))
            }
            WorkKind::Distribute => report(WorkItem::DistributeChunk(chunk)),
            _ => report(WorkItem::LoopChunk(chunk)),
        }
    }
}
