//! Loops whose chunks a member asks for one at a time, and `sections`.
//!
//! Whatever the schedule, a member holds a batch of whole chunks, and takes the next with no atomic RMW. The schedules
//! differ only in where the next batch comes from.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_ompt::{Chunk, Events, WorkItem, WorkKind};

use super::partition::{chunk, chunk_count, static_share};
use crate::icv::{Icvs, ScheduleKind};
use crate::site::Site;
use crate::sync::stash::Share;
use crate::sys::clock::{self, Ticks, nanos};
use crate::thread::Thread;
use crate::{mode, tool};

/// A batch is to take about this long: enough to make claiming it cheap, too little to matter for balance.
const BATCH_TIME: Ticks = nanos(1000);
const BATCH_GROWTH: u64 = 8;
/// `auto` cuts each thread's share into this many chunks.
const AUTO_CHUNKS: u64 = 64;

/// The `schedule` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Its kind.
    pub kind: ScheduleKind,
    /// Zero if none is given.
    pub chunk: u64,
    /// Whether each thread must get its chunks in ascending order.
    pub monotonic: bool,
}

impl Schedule {
    /// What `schedule(runtime)` stands for.
    pub fn runtime(icvs: &Icvs, monotonic: bool) -> Self {
        Self {
            kind: icvs.schedule_kind,
            chunk: icvs.schedule_chunk.into(),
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
    pub schedule: Schedule,
    /// Whether it has the `ordered` clause, with no parameter.
    pub ordered: bool,
}

/// Where a member's next batch comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Source {
    #[default]
    Nowhere,
    /// Its one block of a static schedule.
    Block,
    /// The loop's last chunk, which may be short, under a static schedule.
    LastChunk,
    /// The team's cursor, one chunk at a time.
    Cursor,
    /// The team's cursor, several chunks at a time while they are quick.
    CursorInBatches,
    Guided,
    /// Its own stash, and then the others'.
    Stashes,
    /// The last chunk of such a loop, unless another member has taken it.
    TeamsLastChunk,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Dispatch {
    /// The batch: `left` chunks from `next` on, `stride` apart. A thief reads `left` to see if a recall is worthwhile.
    pub next: Cell<u64>,
    pub left: AtomicU64,
    pub stride: Cell<u64>,
    pub chunk: Cell<u64>,
    start: Cell<u64>,
    step: Cell<u64>,
    /// Whether each chunk needs more than arithmetic: a tool's event, or the turn of an ordered loop.
    is_watched: Cell<bool>,
    is_sections: Cell<bool>,
    /// Whether the loop is expected to be over too quickly to be worth balancing.
    pub is_brief: Cell<bool>,
    pub source: Cell<Source>,
    pub trips: Cell<u64>,
    pub chunks: Cell<u64>,
    /// Its part of the team's cursor.
    pub claims: Cell<(u64, u64)>,
    /// How many chunks it asks for at once. A loop of the same length starts from what the last one found.
    batch_size: Cell<u64>,
    /// When it took its batch, and how many chunks that had.
    pub taken: Cell<(Ticks, u64)>,
}

impl Dispatch {
    #[inline(always)]
    fn pop(&self, left: u64) -> Range<u64> {
        let (index, size) = (self.next.get(), self.chunk.get());
        self.next.set(index.wrapping_add(self.stride.get()));
        self.left.store(left - 1, Relaxed);
        index * size..(index + 1) * size
    }

    /// Starts on a batch of whole chunks, and returns the first.
    #[inline]
    pub fn start_batch(&self, batch: Share) -> Range<u64> {
        self.next.set(batch.first);
        self.pop(batch.count)
    }

    #[inline]
    pub fn last_chunk(&self) -> Range<u64> {
        chunk(self.end_with_last(), self.chunk.get(), self.chunks.get() - 1)
    }

    /// This member is given the loop's last iteration, and so no more. Returns the number of iterations.
    #[inline]
    pub fn end_with_last(&self) -> u64 {
        self.source.set(Source::Nowhere);
        self.trips.get()
    }

    /// The size for the next batch, from the time that the last one took.
    #[inline]
    pub fn next_batch_size(&self, now: Ticks) -> u64 {
        let (then, count) = self.taken.get();
        let done = count.saturating_sub(self.left.load(Relaxed));
        if count > 0 {
            let fits = done * BATCH_TIME / clock::between(then, now).max(1);
            self.batch_size.set(fits.clamp(1, BATCH_GROWTH * self.batch_size.get().max(1)));
        }
        self.batch_size.get()
    }
}

impl Thread {
    /// Starts this member's part of a loop. It then calls [`Self::next_chunk`] until there is none.
    #[inline]
    pub fn begin_loop(&'static self, spec: Loop, site: Site) {
        self.begin_loop_with(spec, false, site);
    }

    /// The same. With `keeps_chunks`, no two chunks are handed out as one.
    #[inline]
    pub fn begin_loop_with(&'static self, spec: Loop, keeps_chunks: bool, site: Site) {
        let kind = match spec.schedule.kind {
            // With no chunk size to keep to, a thread that is alone takes the whole loop as one block.
            ScheduleKind::Guided | ScheduleKind::Auto if self.team().size() == 1 => WorkKind::LoopStatic,
            ScheduleKind::Static => WorkKind::LoopStatic,
            ScheduleKind::Dynamic => WorkKind::LoopDynamic,
            ScheduleKind::Guided => WorkKind::LoopGuided,
            ScheduleKind::Auto => WorkKind::LoopOther,
        };
        if spec.trips > i64::MAX as u64 {
            self.await_laggards(site);
        }
        self.begin_dispatch(spec, kind, keeps_chunks, site);
    }

    /// An endless loop that is cancelled takes the team's cursor all the way round. A member that is still in an earlier
    /// `nowait` construct would then find that unclaimed.
    #[cold]
    fn await_laggards(&'static self, site: Site) {
        self.barrier(omp_ompt::SyncKind::BarrierImplementation, site);
    }

    /// Starts `sections`. Each chunk is then one section.
    pub fn begin_sections(&'static self, count: u64, site: Site) {
        let schedule = Schedule { kind: ScheduleKind::Dynamic, chunk: 1, monotonic: true };
        self.begin_dispatch(
            Loop { start: 0, step: 1, trips: count, schedule, ordered: false },
            WorkKind::Sections,
            true,
            site,
        );
    }

    fn begin_dispatch(&'static self, spec: Loop, kind: WorkKind, keeps_chunks: bool, site: Site) {
        let (member, threads) = (self.member(), u64::from(self.team().size()));
        let (dispatch, Loop { trips, schedule, .. }) = (&member.workshare.dispatch, spec);
        self.begin_work(kind, trips, site);
        let is_sections = kind == WorkKind::Sections;
        let is_ordered = self.begin_ordered_loop(spec.ordered, trips);
        // In these loops one chunk waits for another, or is a whole section, so none may be held back in a batch.
        let is_unbatched = self.size_doacross(trips) || is_ordered || keeps_chunks;
        let mut size = schedule.chunk.max(1);
        let source = match schedule.kind {
            _ if trips == 0 => Source::Nowhere,
            ScheduleKind::Static if schedule.chunk == 0 => Source::Block,
            ScheduleKind::Auto if is_unbatched || schedule.monotonic => Source::Block,
            ScheduleKind::Guided | ScheduleKind::Auto if threads == 1 => Source::Block,
            _ if threads == 1 && !is_sections && !mode::is_traced() => Source::Block,
            ScheduleKind::Static => Source::LastChunk,
            _ if threads == 1 => Source::LastChunk,
            ScheduleKind::Guided => Source::Guided,
            ScheduleKind::Dynamic if is_unbatched || (schedule.monotonic && mode::is_traced()) => Source::Cursor,
            ScheduleKind::Dynamic if schedule.monotonic => Source::CursorInBatches,
            ScheduleKind::Dynamic => Source::Stashes,
            ScheduleKind::Auto => {
                size = trips.div_ceil(AUTO_CHUNKS * threads);
                Source::Stashes
            }
        };
        let chunks = chunk_count(trips, size);
        if dispatch.chunks.replace(chunks) != chunks || source != Source::Stashes {
            dispatch.batch_size.set(1);
        }
        dispatch.left.store(0, Relaxed);
        dispatch.stride.set(1);
        dispatch.chunk.set(size);
        dispatch.start.set(spec.start);
        dispatch.step.set(spec.step);
        dispatch.is_watched.set(is_ordered || mode::is_traced());
        dispatch.is_sections.set(is_sections);
        dispatch.source.set(source);
        dispatch.trips.set(trips);
        dispatch.taken.set((0, 0));
        let claims = match source {
            Source::Nowhere | Source::Block => 0,
            Source::LastChunk => {
                self.deal_chunks(threads);
                0
            }
            Source::Cursor | Source::CursorInBatches => chunks,
            Source::Guided => trips,
            Source::Stashes | Source::TeamsLastChunk => {
                self.begin_stealing();
                0
            }
        };
        let is_balanced = matches!(source, Source::CursorInBatches | Source::Guided | Source::Stashes);
        dispatch.is_brief.set(is_balanced && !is_unbatched && !mode::is_traced() && self.begin_pace(trips, site));
        let base = &member.tally.cursor_base;
        dispatch.claims.set((base.replace(base.get().wrapping_add(claims)), claims));
    }

    /// Under a static schedule with a chunk size, all of a member's chunks are one batch.
    fn deal_chunks(&self, threads: u64) {
        let (dispatch, num) = (&self.member().workshare.dispatch, u64::from(self.member().num));
        let whole = dispatch.chunks.get() - 1;
        dispatch.next.set(num);
        dispatch.stride.set(threads);
        dispatch.left.store(whole.saturating_sub(num).div_ceil(threads), Relaxed);
        if whole % threads != num {
            dispatch.source.set(Source::Nowhere);
        }
    }

    /// This member's next iterations. The loop's last iteration comes in the last chunk that its member gets.
    #[inline(always)]
    pub fn next_chunk(&'static self, site: Site) -> Option<Range<u64>> {
        self.next_chunk_at_hand().or_else(|| self.find_next_chunk(site))
    }

    /// The next chunk, if that takes no more than arithmetic. It is then not the loop's last.
    #[inline(always)]
    pub fn next_chunk_at_hand(&self) -> Option<Range<u64>> {
        let member = self.member();
        let dispatch = &member.workshare.dispatch;
        let left = dispatch.left.load(Relaxed);
        (left > 0 && !(dispatch.is_watched.get() | member.stash.is_recalled())).then(|| dispatch.pop(left))
    }

    #[inline(never)]
    fn find_next_chunk(&'static self, site: Site) -> Option<Range<u64>> {
        let dispatch = &self.member().workshare.dispatch;
        if !dispatch.is_watched.get() {
            return self.claim_chunk().or_else(|| {
                self.end_pace();
                None
            });
        }
        let _entered = self.enter(site);
        self.end_ordered_chunk();
        let Some(iterations) = self.claim_chunk() else {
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
        let (source, left) = (dispatch.source.get(), dispatch.left.load(Relaxed));
        if left > 0 && !(member.stash.is_recalled() && source == Source::Stashes) {
            return Some(dispatch.pop(left));
        }
        match source {
            Source::Nowhere => None,
            Source::Block => {
                dispatch.source.set(Source::Nowhere);
                Some(static_share(dispatch.trips.get(), team.size(), member.num)).filter(|share| !share.is_empty())
            }
            Source::LastChunk => Some(dispatch.last_chunk()),
            Source::Cursor => self.claim_one_chunk(),
            Source::CursorInBatches => self.claim_batch(),
            Source::Guided => self.claim_guided(),
            Source::Stashes if dispatch.is_brief.get() => self.claim_whole_share(),
            Source::TeamsLastChunk => self.claim_last_chunk(),
            Source::Stashes => self.claim_or_steal(),
        }
    }

    /// Takes what is left of the loop from the team's cursor, so that the next construct starts where it should.
    pub(crate) fn exhaust_loop(&self) {
        let dispatch = &self.member().workshare.dispatch;
        // Thieves would wait for the rest of its batch.
        dispatch.left.store(0, Relaxed);
        let (base, total) = dispatch.claims.get();
        if base.wrapping_add(total) == self.member().tally.cursor_base.get() {
            self.team().hub.cursor.claim(base, total, |remaining| remaining);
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
    pub fn can_skip_static_loop(&self) -> bool {
        !mode::is_traced() && !self.member().workshare.doacross.is_announced.get()
    }

    /// Starts a loop that the program shares out itself, by [`super::partition`]. It ends with [`Self::end_work`].
    #[inline(always)]
    pub fn begin_static_loop(&'static self, kind: WorkKind, trips: u64, site: Site) {
        self.size_doacross(trips);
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
