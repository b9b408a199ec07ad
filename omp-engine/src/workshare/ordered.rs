//! The `ordered` construct.
//!
//! The team counts the iterations, over all ordered loops of the region, that have had their turn. A member whose
//! chunk starts at that count (Acquire) has the turn, and passes it on by storing the chunk's end (Release). In a
//! large team each count has one of several words, so that the waiters do not all poll one line. There, and in a
//! team with more threads than CPUs, members often sleep, so a fence follows the store. In other teams that would add a
//! third to each turn, and sleeps have a timeout instead.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::*, fence};

use crossbeam_utils::CachePadded;
use omp_ompt::{MutexImpl, MutexKind, SyncHint, ThreadState, WaitId};

use crate::site::Site;
use crate::sync::cursor::FIRST_UNIT;
use crate::sync::shape::FLAT;
use crate::sync::wait_table::bucket_of;
use crate::team::Team;
use crate::thread::wait::{self, WaitSpec};
use crate::thread::{Thread, report};

const WORDS: usize = 64;

/// How many iterations of the region's ordered loops have passed their `ordered` block, from [`FIRST_UNIT`] on.
pub(crate) struct OrderedTurns {
    word: CachePadded<AtomicU64>,
    words: OnceLock<Box<[CachePadded<AtomicU64>]>>,
}

fn first_word() -> CachePadded<AtomicU64> {
    AtomicU64::new(FIRST_UNIT).into()
}

impl Default for OrderedTurns {
    fn default() -> Self {
        Self { word: first_word(), words: OnceLock::new() }
    }
}

impl OrderedTurns {
    #[inline]
    fn word(&self, count: u64, threads: u32) -> &AtomicU64 {
        if threads <= FLAT {
            return &self.word;
        }
        &self.words.get_or_init(|| (0..WORDS).map(|_| first_word()).collect())[bucket_of(count, WORDS)]
    }

    /// Starts again, between regions.
    pub fn reset(&self) {
        let words = std::iter::once(&self.word).chain(self.words.get().into_iter().flatten());
        words.filter(|word| word.load(Relaxed) != FIRST_UNIT).for_each(|word| word.store(FIRST_UNIT, Relaxed));
    }
}

/// A member's turns in an ordered loop.
#[derive(Default)]
pub struct Ordered {
    /// The count at the start of the current loop, if that has to keep an order among threads.
    base: Cell<Option<u64>>,
    /// The counts at the start and the end of the current chunk.
    chunk: Cell<(u64, u64)>,
    /// How many more `ordered` blocks the chunk can have. Zero once the turn has been passed on.
    blocks_left: Cell<u64>,
}

impl Ordered {
    /// Returns whether the loop has to keep an order among threads.
    #[inline]
    pub(super) fn begin_loop(thread: &Thread, has_clause: bool, trips: u64) -> bool {
        let member = thread.member();
        let (ordered, base) = (&member.workshare.ordered, &member.counters.ordered_base);
        let is_ordered = has_clause && member.team.size() > 1;
        ordered.base.set(is_ordered.then(|| base.replace(base.get().wrapping_add(trips))));
        ordered.blocks_left.set(0);
        is_ordered
    }

    #[inline]
    pub(super) fn begin_chunk(thread: &Thread, iterations: Range<u64>) {
        let ordered = &thread.member().workshare.ordered;
        if let Some(base) = ordered.base.get() {
            ordered.chunk.set((base.wrapping_add(iterations.start), base.wrapping_add(iterations.end)));
            ordered.blocks_left.set(iterations.end - iterations.start);
        }
    }

    /// Passes the turn on, if some iteration of the chunk had no `ordered` block.
    #[inline]
    pub(super) fn end_chunk(thread: &'static Thread) {
        let ordered = &thread.member().workshare.ordered;
        if ordered.blocks_left.get() > 0 {
            Ordered::wait_for_turn(thread);
            ordered.blocks_left.set(0);
            Ordered::pass_turn(thread);
        }
    }

    #[inline]
    fn wait_for_turn(thread: &'static Thread) {
        let (team, (start, _)) = (thread.team(), thread.member().workshare.ordered.chunk.get());
        let wait_for = if Ordered::fences(team) { WaitSpec::for_turn } else { WaitSpec::for_signal };
        let wait = wait_for(ThreadState::WaitOrdered, Ordered::wait_id(thread).0 as usize, start);
        let word = team.ordered.word(start, team.size());
        wait::until(thread, wait, || word.load(Acquire) == start || team.is_cancelled());
    }

    #[inline]
    fn pass_turn(thread: &Thread) {
        let (team, (_, end)) = (thread.team(), thread.member().workshare.ordered.chunk.get());
        // Asked after the store, this makes a turn a fifth slower.
        let fences = Ordered::fences(team);
        team.ordered.word(end, team.size()).store(end, Release);
        if fences {
            fence(SeqCst);
        }
        team.signal(end);
    }

    #[inline]
    fn fences(team: &Team) -> bool {
        team.size() > FLAT.min(team.usable_cpus)
    }

    fn wait_id(thread: &Thread) -> WaitId {
        WaitId::of(&thread.team().ordered)
    }

    /// Waits until all earlier iterations have left their `ordered` block.
    #[inline]
    pub fn begin(thread: &'static Thread, site: Site) {
        let _entered = report::enter(thread, site);
        emit_at!(
            thread,
            site,
            MutexAcquire(MutexKind::Ordered, SyncHint::empty(), MutexImpl::Spin, Ordered::wait_id(thread))
        );
        if thread.member().workshare.ordered.blocks_left.get() > 0 {
            Ordered::wait_for_turn(thread);
        }
        emit_at!(thread, site, MutexAcquired(MutexKind::Ordered, Ordered::wait_id(thread)));
    }

    /// Leaves the `ordered` block.
    #[inline]
    pub fn end(thread: &Thread, site: Site) {
        let blocks_left = &thread.member().workshare.ordered.blocks_left;
        if blocks_left.replace(blocks_left.get().saturating_sub(1)) == 1 {
            Ordered::pass_turn(thread);
        }
        emit_at!(thread, site, MutexReleased(MutexKind::Ordered, Ordered::wait_id(thread)));
    }
}
