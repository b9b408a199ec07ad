//! Loops whose chunks a member asks for one at a time, and `sections`.

use std::cell::Cell;
use std::ops::Range;

use omp_ompt::{Chunk, Events, WorkItem, WorkKind};

use super::in_order::{InOrder, guided_unit};
use super::partition::{chunk_count, static_share};
use super::steal::Stealing;
use crate::icv::{Icvs, ScheduleKind};
use crate::site::Site;
use crate::thread::Thread;
use crate::{mode, tool};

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
    /// The loop variable's first value. The engine only keeps it, for [`Thread::loop_value`].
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
    /// The same, in chunks that shrink.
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

#[derive(Default)]
#[repr(C)]
pub(super) struct Dispatch {
    shortcut: Cell<Shortcut>,
    /// Whether each chunk needs more than arithmetic: a tool's event, an ordered loop's turn, or a doacross claim.
    pub is_watched: Cell<bool>,
    is_sections: Cell<bool>,
    pub source: Cell<ChunkSource>,
    /// The distance between the chunks of a batch.
    pub stride: Cell<u64>,
    chunk: Cell<u64>,
    start: Cell<u64>,
    step: Cell<u64>,
    trips: Cell<u64>,
    pub chunks: Cell<u64>,
    /// The chunk that the shortcut has reached for, and could not use.
    missed: Cell<Option<u64>>,
    pub in_order: InOrder,
    pub stealing: Stealing,
}

impl Dispatch {
    /// The iterations of a chunk that is not the last.
    #[inline(always)]
    pub fn whole_chunk(&self, index: u64) -> Range<u64> {
        let (start, size) = (index.wrapping_mul(self.chunk.get()), self.chunk.get());
        start..start.wrapping_add(size)
    }

    /// The iterations of these chunks, if they exist. A member that is given the last gets no more.
    #[inline]
    pub fn chunks_in(&self, Range { start, end }: Range<u64>) -> Option<Range<u64>> {
        let size = self.chunk.get();
        if end < self.chunks.get() {
            return Some(start * size..end * size);
        }
        self.source.set(ChunkSource::Nowhere);
        (start < self.chunks.get()).then(|| start * size..self.trips.get())
    }

    #[inline]
    pub fn last_chunk(&self) -> Option<Range<u64>> {
        self.chunks_in(self.chunks.get() - 1..self.chunks.get())
    }

    #[inline]
    pub fn allow(&self, shortcut: Shortcut) {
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

impl Thread {
    /// Starts this member's part of a loop. It then calls [`Self::next_chunk`] until there is none.
    #[inline]
    pub fn begin_loop(&'static self, spec: Loop, site: Site) {
        let kind = match spec.schedule.kind {
            // With no chunk size to keep to, a thread that is alone takes the whole loop as one block.
            ScheduleKind::Guided | ScheduleKind::Auto if self.team().size() == 1 => WorkKind::LoopStatic,
            ScheduleKind::Static => WorkKind::LoopStatic,
            ScheduleKind::Dynamic => WorkKind::LoopDynamic,
            ScheduleKind::Guided => WorkKind::LoopGuided,
            ScheduleKind::Auto => WorkKind::LoopOther,
        };
        self.begin_dispatch(spec, kind, site);
    }

    /// Starts `sections`. Each chunk is then one section.
    pub fn begin_sections(&'static self, count: u64, site: Site) {
        let schedule = LoopSchedule { kind: ScheduleKind::Dynamic, chunk: 1, monotonic: true };
        self.begin_dispatch(
            Loop { start: 0, step: 1, trips: count, schedule, ordered: false },
            WorkKind::Sections,
            site,
        );
    }

    fn begin_dispatch(&'static self, spec: Loop, kind: WorkKind, site: Site) {
        let (member, threads) = (self.member(), u64::from(self.team().size()));
        let (dispatch, Loop { trips, schedule, .. }) = (&member.workshare.dispatch, spec);
        self.begin_work(kind, trips, site);
        let is_sections = kind == WorkKind::Sections;
        let is_ordered = self.begin_ordered_loop(spec.ordered, trips);
        let is_in_order = self.size_doacross(trips, schedule.kind, schedule.chunk) || is_ordered || schedule.monotonic;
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
        dispatch.is_watched.set(is_ordered || self.has_doacross_claims() || mode::is_traced());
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
            ChunkSource::Ranges => self.begin_stealing(),
            _ => {
                dispatch.source.set(self.begin_in_order(source, chunks, source == ChunkSource::Cursor && !is_sections))
            }
        }
    }

    /// This member's next iterations. The loop's last iteration comes in the last chunk that its member gets.
    #[inline(always)]
    pub fn next_chunk(&'static self, site: Site) -> Option<Range<u64>> {
        self.next_chunk_fast().or_else(|| self.find_next_chunk(site))
    }

    /// The next chunk, if that takes no more than arithmetic. It is then not the loop's last.
    #[inline(always)]
    pub fn next_chunk_fast(&self) -> Option<Range<u64>> {
        let member = self.member();
        let dispatch = &member.workshare.dispatch;
        match dispatch.shortcut.get() {
            Shortcut::Batch => match member.range.take(dispatch.stride.get()) {
                Ok(index) => Some(dispatch.whole_chunk(index)),
                Err(index) => dispatch.miss(Some(index)),
            },
            Shortcut::Counter => {
                let state = &dispatch.in_order;
                let (Some(counter), Some(left)) = (state.counter.get(), state.claims_left.get().checked_sub(1)) else {
                    return dispatch.miss(None);
                };
                state.claims_left.set(left);
                let index = counter.draw(state.base.get());
                if index < dispatch.chunks.get() - 1 {
                    Some(dispatch.whole_chunk(index))
                } else {
                    dispatch.miss(Some(index))
                }
            }
            Shortcut::None => None,
        }
    }

    #[inline(never)]
    fn find_next_chunk(&'static self, site: Site) -> Option<Range<u64>> {
        let dispatch = &self.member().workshare.dispatch;
        if !dispatch.is_watched.get() {
            return self.claim_chunk();
        }
        let _entered = self.enter(site);
        self.end_ordered_chunk();
        let Some(iterations) = self.claim_doacross_rows(|| self.claim_chunk()) else {
            self.end_work(site);
            return None;
        };
        self.begin_ordered_chunk(iterations.clone());
        if tool::wants(Events::DISPATCH) {
            let kind = if dispatch.is_sections.get() { WorkKind::Sections } else { WorkKind::Loop };
            self.report_chunk(kind, iterations.clone(), site);
        }
        Some(iterations)
    }

    #[inline]
    fn claim_chunk(&'static self) -> Option<Range<u64>> {
        let (member, team) = (self.member(), self.team());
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
            ChunkSource::Counter => self.claim_from_counter(missed),
            source @ (ChunkSource::Cursor | ChunkSource::Guided) => self.claim_from_cursor(source),
            ChunkSource::Ranges => self.claim_or_steal(missed),
        }
    }

    /// Ends the sharing out of a loop that this member leaves early. A barrier comes before the next.
    pub(crate) fn exhaust_loop(&self) {
        let member = self.member();
        match member.workshare.dispatch.source.replace(ChunkSource::Nowhere) {
            ChunkSource::Cursor | ChunkSource::Guided => self.exhaust_cursor(),
            ChunkSource::Ranges => {
                member.team.sync_line.stealing_loop.cancel(member.counters.stealing_loops.get().wrapping_sub(1))
            }
            _ => {}
        }
    }

    /// The loop variable's value, modulo 2^64, in an iteration of the current loop.
    #[inline(always)]
    pub fn loop_value(&self, iteration: u64) -> u64 {
        let dispatch = &self.member().workshare.dispatch;
        dispatch.start.get().wrapping_add(iteration.wrapping_mul(dispatch.step.get()))
    }

    /// The current loop's step and number of iterations.
    #[inline(always)]
    pub fn loop_step_and_trips(&self) -> (u64, u64) {
        let dispatch = &self.member().workshare.dispatch;
        (dispatch.step.get(), dispatch.trips.get())
    }

    /// Whether [`Self::begin_static_loop`] and its like would have nothing to do.
    #[inline(always)]
    pub fn static_loop_fast(&self) -> bool {
        !mode::is_traced() && !self.member().workshare.doacross.is_announced.get()
    }

    /// Starts a loop that the program shares out itself, by [`super::partition`]. It ends with [`Self::end_work`].
    #[inline(always)]
    pub fn begin_static_loop(&'static self, kind: WorkKind, trips: u64, site: Site) {
        self.begin_work(kind, trips, site);
    }

    /// Tells a tool of this member's chunks of such a loop: `first`, and one like it each `stride` iterations.
    #[inline(always)]
    pub fn report_static_chunks(&self, kind: WorkKind, trips: u64, first: Range<u64>, stride: u64, site: Site) {
        if tool::wants(Events::DISPATCH) && !first.is_empty() {
            for start in (first.start..trips).step_by(stride as usize) {
                self.report_chunk(kind, start..trips.min(start.saturating_add(first.end - first.start)), site);
            }
        }
    }

    #[inline(never)]
    fn report_chunk(&self, kind: WorkKind, iterations: Range<u64>, site: Site) {
        let _entered = self.enter(site);
        let report = |item| emit!(Dispatch(&self.team().data, &self.task().data, item));
        let chunk = Chunk { start: iterations.start, iterations: iterations.end - iterations.start };
        match kind {
            WorkKind::Sections => iterations.for_each(|_| report(WorkItem::Section(self.lasting(site).return_address))),
            WorkKind::Distribute => report(WorkItem::DistributeChunk(chunk)),
            _ => report(WorkItem::LoopChunk(chunk)),
        }
    }
}
