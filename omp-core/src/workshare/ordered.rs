//! The `ordered` construct.
//!
//! The team counts the iterations, over all ordered loops of the region, that have had their turn. A member whose
//! chunk starts at that count (Acquire) has the turn, and passes it on by storing the chunk's end (Release). In a
//! large team each count has one of several words, so that the waiters do not all poll one line. There most of them
//! sleep, so a fence follows the store. In a small team that would add a third to each turn, and sleepers nap instead.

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
use crate::thread::Thread;
use crate::thread::wait::WaitSpec;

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

#[derive(Default)]
pub(super) struct Ordered {
    /// The count at the start of the current loop, if that has to keep an order among threads.
    base: Cell<Option<u64>>,
    /// The counts at the start and the end of the current chunk.
    chunk: Cell<(u64, u64)>,
    /// How many more `ordered` blocks the chunk can have. Zero once the turn has been passed on.
    blocks_left: Cell<u64>,
}

impl Thread {
    /// Returns whether the loop has to keep an order among threads.
    #[inline]
    pub(super) fn begin_ordered_loop(&self, has_clause: bool, trips: u64) -> bool {
        let member = self.member();
        let (ordered, base) = (&member.workshare.ordered, &member.counters.ordered_base);
        let is_ordered = has_clause && member.team.size() > 1;
        ordered.base.set(is_ordered.then(|| base.replace(base.get().wrapping_add(trips))));
        ordered.blocks_left.set(0);
        is_ordered
    }

    #[inline]
    pub(super) fn begin_ordered_chunk(&self, iterations: Range<u64>) {
        let ordered = &self.member().workshare.ordered;
        if let Some(base) = ordered.base.get() {
            ordered.chunk.set((base.wrapping_add(iterations.start), base.wrapping_add(iterations.end)));
            ordered.blocks_left.set(iterations.end - iterations.start);
        }
    }

    /// Passes the turn on, if some iteration of the chunk had no `ordered` block.
    #[inline]
    pub(super) fn end_ordered_chunk(&'static self) {
        let ordered = &self.member().workshare.ordered;
        if ordered.blocks_left.get() > 0 {
            self.wait_for_turn();
            ordered.blocks_left.set(0);
            self.pass_turn();
        }
    }

    #[inline]
    fn wait_for_turn(&'static self) {
        let (team, (start, _)) = (self.team(), self.member().workshare.ordered.chunk.get());
        let wait_for = if team.size() <= FLAT { WaitSpec::for_signal } else { WaitSpec::for_turn };
        let wait = wait_for(ThreadState::WaitOrdered, self.ordered_id().0 as usize, start);
        let word = team.ordered.word(start, team.size());
        self.wait(wait, || word.load(Acquire) == start || team.is_cancelled());
    }

    #[inline]
    fn pass_turn(&self) {
        let (team, (_, end)) = (self.team(), self.member().workshare.ordered.chunk.get());
        team.ordered.word(end, team.size()).store(end, Release);
        if team.size() > FLAT {
            fence(SeqCst);
        }
        team.signal(end);
    }

    fn ordered_id(&self) -> WaitId {
        WaitId::of(&self.team().ordered)
    }

    /// Waits until all earlier iterations have left their `ordered` block.
    #[inline]
    pub fn begin_ordered(&'static self, site: Site) {
        let _entered = self.enter(site);
        emit_at!(self, site, MutexAcquire(MutexKind::Ordered, SyncHint::empty(), MutexImpl::Spin, self.ordered_id()));
        if self.member().workshare.ordered.blocks_left.get() > 0 {
            self.wait_for_turn();
        }
        emit_at!(self, site, MutexAcquired(MutexKind::Ordered, self.ordered_id()));
    }

    /// Leaves the `ordered` block.
    #[inline]
    pub fn end_ordered(&self, site: Site) {
        let blocks_left = &self.member().workshare.ordered.blocks_left;
        if blocks_left.replace(blocks_left.get().saturating_sub(1)) == 1 {
            self.pass_turn();
        }
        emit_at!(self, site, MutexReleased(MutexKind::Ordered, self.ordered_id()));
    }
}
