//! The `ordered` construct.
//!
//! The team counts the iterations, over all ordered loops of the region, that have had their turn. A member whose
//! chunk starts at that count (Acquire) has the turn, and passes it on by storing the chunk's end (Release).

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::*;

use omp_ompt::{MutexImpl, MutexKind, SyncHint, ThreadState, WaitId};

use crate::site::Site;
use crate::thread::Thread;
use crate::thread::wait::Wait;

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
        let (ordered, base) = (&member.workshare.ordered, &member.tally.ordered_base);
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
        let wait = Wait::for_signal(ThreadState::WaitOrdered, self.ordered_id().0 as usize, start);
        self.wait(wait, || team.ordered.load(Acquire) == start || team.is_cancelled());
    }

    #[inline]
    fn pass_turn(&self) {
        let (team, (_, end)) = (self.team(), self.member().workshare.ordered.chunk.get());
        team.ordered.store(end, Release);
        team.signal(end);
    }

    fn ordered_id(&self) -> WaitId {
        WaitId::of(&*self.team().ordered)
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
