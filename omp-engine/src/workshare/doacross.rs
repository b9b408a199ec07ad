//! Loops with dependences between iterations.
//!
//! A row is one iteration of the worksharing loop, with all the loops nested in it. To wait for an iteration, a member
//! finds out who has its row and watches that member's [`Progress`]. So memory grows with the team, not with the loop.

mod nest;
mod progress;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};

pub use nest::Dimension;
use nest::{LoopNest, NestCell, Sharing};
use omp_ompt::{Dependence, DependenceKind, Events, ThreadState};
use progress::{CLAIMING, Claimant, Progress};
use smallvec::SmallVec;

use super::{SharedStates, partition};
use crate::icv::ScheduleKind;
use crate::sys::clock::{self, Ticks, nanos};
use crate::thread::Thread;
use crate::thread::wait::{self, WaitSpec};
use crate::{events, message, mode};

/// A thread that follows another closely takes every cache line from it as it is written. So if iterations are quicker
/// than this, it drops back, by one pause at a time.
const QUICK_ITERATION: Ticks = nanos(100);
const PAUSE: Ticks = nanos(250);
const LONGEST_LEAD: u64 = 512;

/// A member's part of a doacross loop.
#[derive(Default)]
pub struct Doacross {
    /// Whether the next loop to begin is the one that `nest` describes.
    pub(super) is_announced: Cell<bool>,
    nest: NestCell,
    /// A few rows, and how far each is known to have come. That saves most reads of a busy cache line.
    known: [Cell<(u64, u64)>; 4],
    /// The rows that it last looked up: another member's, and its own.
    holders: [Cell<Holder>; 2],
    /// When it last read another thread's row, and how far ahead that was.
    last_read: Cell<(Ticks, u64)>,
}

/// Consecutive rows that one member has.
#[derive(Clone, Copy, Default)]
struct Holder {
    num: u32,
    first: u64,
    end: u64,
    /// The position that it is known to have reached.
    done: u64,
}

impl Doacross {
    #[inline(always)]
    fn knows_done(&self, row: u64, place: u64) -> bool {
        let (known_row, done) = self.known[row as usize % self.known.len()].get();
        known_row == row && done > place
    }

    #[inline(always)]
    fn note(&self, row: u64, done: u64) {
        self.known[row as usize % self.known.len()].set((row, done));
    }

    pub(super) fn clear(&self) {
        self.is_announced.set(false);
        self.nest.change(|nest| nest.progress = None);
    }
}

impl Doacross {
    /// Says that the next loop is the start of a nest of these loops, from the outermost loop in.
    pub fn begin(thread: &Thread, dimensions: impl IntoIterator<Item = Dimension>) {
        let workshare = &thread.member().workshare;
        workshare
            .doacross
            .nest
            .change(|nest| *nest = LoopNest { dimensions: dimensions.into_iter().collect(), ..LoopNest::default() });
        workshare.doacross.is_announced.set(true);
        workshare.holds_memory.set(true);
    }

    /// A loop with `trips` iterations begins. Returns whether it is a doacross loop.
    ///
    /// If so, `static` and `auto` must give the shares that [`partition`] computes, and any other schedule must claim
    /// through [`Doacross::claim_rows`].
    #[inline(always)]
    pub fn size(thread: &Thread, trips: u64, kind: ScheduleKind, chunk: u64) -> bool {
        let is_announced = thread.member().workshare.doacross.is_announced.get();
        if is_announced {
            Doacross::share_progress(thread, trips, kind, chunk);
        }
        is_announced
    }

    #[inline(never)]
    fn share_progress(thread: &Thread, rows: u64, kind: ScheduleKind, chunk: u64) {
        let (doacross, members) = (&thread.member().workshare.doacross, thread.team().size());
        doacross.is_announced.set(false);
        doacross.known.iter().for_each(|known| known.set((0, 0)));
        doacross.holders.iter().for_each(|holder| holder.set(Holder::default()));
        if members == 1 || rows == 0 {
            return;
        }
        let loops = &doacross.nest.get().dimensions;
        let product = |loops: &[Dimension]| loops.iter().fold(1u64, |product, each| product.saturating_mul(each.trips));
        if product(loops) == u64::MAX {
            message::fatal("a doacross nest has too many iterations. The limit is 2^64 - 2 in all.");
        }
        let collapsed = (1..loops.len()).find(|&n| product(&loops[..n]) >= rows).unwrap_or(loops.len());
        let row_len = product(&loops[collapsed..]);
        let sharing = match (kind, chunk) {
            (ScheduleKind::Static, 0) | (ScheduleKind::Auto, _) => Sharing::Blocks,
            (ScheduleKind::Static, _) => Sharing::Chunks(chunk),
            (ScheduleKind::Dynamic | ScheduleKind::Guided, _) => Sharing::Claims,
        };
        let progress = SharedStates::get_or_make(thread, || Progress::new(members));
        let is_plane = (loops.len(), collapsed) == (2, 1) && loops.iter().all(|each| (each.start, each.step) == (0, 1));
        let lead = (row_len / u64::from(2 * members)).min(LONGEST_LEAD);
        doacross.nest.change(|nest| {
            (nest.collapsed, nest.progress, nest.sharing, nest.rows) = (collapsed, Some(progress), sharing, rows);
            (nest.row_len, nest.lead, nest.plane) = (row_len, lead, is_plane.then_some([rows, row_len]));
        });
    }

    /// Whether the current loop has to claim through [`Doacross::claim_rows`].
    #[inline(always)]
    pub(super) fn has_claims(thread: &Thread) -> bool {
        let nest = thread.member().workshare.doacross.nest.get();
        nest.progress.is_some() && nest.sharing == Sharing::Claims
    }

    /// Returns the rows that `claim` takes from the team's cursor, once the other members can tell who has them.
    #[inline(always)]
    pub(super) fn claim_rows(thread: &Thread, claim: impl FnOnce() -> Option<Range<u64>>) -> Option<Range<u64>> {
        let nest = thread.member().workshare.doacross.nest.get();
        let Some(progress) = nest.progress.as_ref().filter(|_| nest.sharing == Sharing::Claims) else { return claim() };
        let rows = progress.claim(thread.member().num, nest.row_len, claim);
        Doacross::signal_progress(thread, CLAIMING);
        rows
    }

    /// Whether [`Doacross::wait`] would have nothing to do.
    #[inline(always)]
    pub fn wait_fast(thread: &Thread, index: impl Fn(usize) -> i64) -> bool {
        let doacross = &thread.member().workshare.doacross;
        !mode::is_traced()
            && doacross.nest.get().locate(index).is_none_or(|(row, place)| doacross.knows_done(row, place))
    }

    /// Waits for an earlier iteration, given each loop variable's value. One outside the loops needs no waiting.
    #[inline(always)]
    pub fn wait(thread: &'static Thread, index: impl Fn(usize) -> i64 + Copy) {
        let doacross = &thread.member().workshare.doacross;
        let nest = doacross.nest.get();
        if let Some(progress) = &nest.progress
            && let Some((row, place)) = nest.locate(index).filter(|&(row, place)| !doacross.knows_done(row, place))
        {
            Doacross::wait_for_row(thread, progress, row, place);
        }
        Doacross::report(thread, DependenceKind::Sink, index);
    }

    #[inline(never)]
    fn wait_for_row(thread: &'static Thread, progress: &Progress, row: u64, place: u64) {
        let (doacross, own) = (&thread.member().workshare.doacross, thread.member().num);
        let row_len = doacross.nest.get().row_len;
        let remembered =
            doacross.holders.iter().map(Cell::get).find(|holder| (holder.first..holder.end).contains(&row));
        let Some(mut holder) = remembered.or_else(|| Doacross::find_holder(thread, progress, row)) else {
            return doacross.note(row, row_len);
        };
        let row_start = row * row_len;
        if holder.num == own {
            // A sink is an earlier iteration, so this member has run it.
            holder.done = u64::MAX;
        } else if holder.done <= row_start + place {
            holder.done = Doacross::follow(thread, progress, holder.num, row, place);
        }
        doacross.holders[usize::from(holder.num == own)].set(holder);
        doacross.note(row, holder.done.saturating_sub(row_start));
    }

    /// None if there is nobody to wait for.
    fn find_holder(thread: &'static Thread, progress: &Progress, row: u64) -> Option<Holder> {
        let (nest, members) = (thread.member().workshare.doacross.nest.get(), thread.team().size());
        let (num, rows) = match nest.sharing {
            _ if row >= nest.rows => return None,
            Sharing::Blocks => {
                let num = partition::static_owner(nest.rows, members, row);
                (num, partition::static_share(nest.rows, members, num))
            }
            Sharing::Chunks(size) => {
                let index = if size == 1 { row } else { row / size };
                ((index % u64::from(members)) as u32, partition::chunk(nest.rows, size, index))
            }
            Sharing::Claims => loop {
                match progress.claimant(row, nest.row_len) {
                    Claimant::Member { num, end } => break (num, row..end),
                    Claimant::Undecided(num) if !thread.team().is_cancelled() => {
                        let is_decided = || progress.claim_of(num, row, nest.row_len) != Claimant::Undecided(num);
                        Doacross::await_progress(thread, progress, num, CLAIMING, is_decided);
                    }
                    _ => return None,
                }
            },
        };
        Some(Holder { num, first: rows.start, end: rows.end, done: 0 })
    }

    /// Waits until member `num` has posted the iteration. Returns the position that it has reached.
    fn follow(thread: &'static Thread, progress: &Progress, num: u32, row: u64, place: u64) -> u64 {
        let (doacross, cell) = (&thread.member().workshare.doacross, progress.done(num));
        let (&LoopNest { row_len, lead, .. }, (then, iterations)) = (doacross.nest.get(), doacross.last_read.get());
        let (position, row_end) = (row * row_len + place, (row + 1) * row_len);
        let can_drop_back = lead > 1 && !thread.spin_policy.is_crowded();
        let is_quick = can_drop_back && clock::between(then, clock::now()) < QUICK_ITERATION.saturating_mul(iterations);
        Doacross::await_progress(thread, progress, num, row, || cell.load(Acquire) > position);
        let mut done = cell.load(Acquire);
        if is_quick && done < position.saturating_add(lead).min(row_end) {
            let start = clock::now();
            while clock::between(start, clock::now()) < PAUSE {
                std::hint::spin_loop();
            }
            done = cell.load(Acquire);
        }
        if can_drop_back {
            doacross.last_read.set((clock::now(), done.min(row_end).saturating_sub(position)));
        }
        done
    }

    /// Waits for something that member `num` signals with `key`: a row's number, or [`CLAIMING`].
    #[inline(always)]
    fn await_progress(thread: &'static Thread, progress: &Progress, num: u32, key: u64, has_come: impl Fn() -> bool) {
        let wait = WaitSpec::for_signal(ThreadState::WaitOrdered, std::ptr::from_ref(progress.done(num)).addr(), key);
        wait::until(thread, wait, || has_come() || thread.team().is_cancelled());
    }

    #[inline(always)]
    fn signal_progress(thread: &Thread, key: u64) {
        thread.team().signal(key);
    }

    /// Says that the current iteration, given by each loop variable's value, has done what others wait for.
    #[inline(always)]
    pub fn post(thread: &Thread, index: impl Fn(usize) -> i64 + Copy) {
        Doacross::report(thread, DependenceKind::Source, index);
        Doacross::post_progress(thread, index);
    }

    /// Does the same if no tool is attached.
    #[inline(always)]
    pub fn post_fast(thread: &Thread, index: impl Fn(usize) -> i64) -> Option<()> {
        (!mode::is_traced()).then(|| Doacross::post_progress(thread, index))
    }

    #[inline(always)]
    fn post_progress(thread: &Thread, index: impl Fn(usize) -> i64) {
        let doacross = &thread.member().workshare.doacross;
        let nest = doacross.nest.get();
        if let Some(progress) = &nest.progress
            && let Some((row, place)) = nest.locate(index)
        {
            doacross.note(row, place + 1);
            progress.done(thread.member().num).store(row * nest.row_len + place + 1, Release);
            Doacross::signal_progress(thread, row);
        }
    }

    #[inline(always)]
    fn report(thread: &Thread, kind: DependenceKind, index: impl Fn(usize) -> i64) {
        if events::wants(Events::DEPENDENCES)
            && let Some(vector) = Doacross::vector(thread, kind, index)
        {
            emit!(Dependences(&thread.task().data, &vector));
        }
    }

    /// None if the iteration lies outside the loops.
    #[inline(never)]
    fn vector(
        thread: &Thread,
        kind: DependenceKind,
        index: impl Fn(usize) -> i64,
    ) -> Option<SmallVec<[Dependence; 4]>> {
        let dimensions = thread.member().workshare.doacross.nest.get().dimensions.iter().enumerate();
        dimensions.map(|(depth, each)| Some(Dependence { variable: each.iteration(index(depth))?, kind })).collect()
    }

    /// This member has left the nest.
    #[inline]
    pub fn end(thread: &Thread) {
        let workshare = &thread.member().workshare;
        if workshare.holds_memory.get() {
            workshare.doacross.clear();
        }
    }
}
