//! Nonmonotonic dynamic loops: each member works through its own share, then steals from the others'.
//!
//! The last chunk is in no share. A member that is given the last iteration must take no chunk after it, or
//! `lastprivate` would lose its value; so that chunk has a stash of its own, and goes to the first who finds no other.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::ThreadState;

use super::dispatch::Source;
use super::partition::static_share;
use crate::sync::stash::{FOR_GOOD, LoopId, Share, Status};
use crate::sys::clock::{self, Ticks, micros};
use crate::team::Member;
use crate::thread::Thread;
use crate::thread::wait::Wait;

/// With no more chunks than this for each member, they are dealt like cards, so that they start nearly in order.
/// Programs sort a few large jobs for that. More chunks go out in blocks, which keeps each member's data together.
const FEW_CHUNKS: u64 = 32;
/// A batch that is still running after this long has met slower chunks than it was sized for.
const RECALL_AFTER: Ticks = micros(2);
/// The owner answers a recall only between two chunks, and a chunk may be waiting for the thief.
const GIVE_UP_AFTER: Ticks = micros(50_000);
/// The key on which thieves wait for a batch.
const BATCH_RETURNED: u64 = u64::MAX;

impl Thread {
    pub(super) fn begin_stealing(&self) {
        let (member, threads) = (self.member(), u64::from(self.team().size()));
        let dispatch = &member.workshare.dispatch;
        member.tally.stealing_loops.update(|loops| loops + 1);
        dispatch.stride.set(if dispatch.chunks.get() <= FEW_CHUNKS * threads { threads } else { 1 });
    }

    #[inline]
    fn loop_id(&self) -> LoopId {
        LoopId { region: self.member().region(), nth: self.member().tally.stealing_loops.get() }
    }

    /// In a brief loop, a member takes what is left of its share and looks no further.
    pub(super) fn claim_whole_share(&self) -> Option<Range<u64>> {
        let member = self.member();
        let (dispatch, initial) = (&member.workshare.dispatch, self.initial_share(member.num));
        let (stride, size) = (dispatch.stride.get(), dispatch.chunk.get());
        dispatch.source.set(if self.owns_last_chunk() { Source::TeamsLastChunk } else { Source::Nowhere });
        match member.stash.refill(self.loop_id(), initial, stride, Share::default(), FOR_GOOD) {
            Share { count: 0, .. } => self.claim_last_chunk(),
            Share { first, count } if stride == 1 => Some(first * size..(first + count) * size),
            batch => Some(dispatch.start_batch(batch)),
        }
    }

    #[inline]
    fn owns_last_chunk(&self) -> bool {
        self.member().num + 1 == self.team().size()
    }

    pub(super) fn claim_last_chunk(&self) -> Option<Range<u64>> {
        const ONE: Share = Share { first: 0, count: 1 };
        let (stash, id) = (&self.team().last_chunk, self.loop_id());
        let last = self.member().workshare.dispatch.last_chunk();
        let is_mine = stash.status(id) == Status::Stocked
            && match self.owns_last_chunk() {
                true => stash.refill(id, ONE, 1, Share::default(), 1).count > 0,
                false => stash.steal(id, ONE, 1).is_some(),
            };
        is_mine.then_some(last)
    }

    #[inline]
    fn initial_share(&self, num: u32) -> Share {
        let dispatch = &self.member().workshare.dispatch;
        let Range { start, end } = static_share(dispatch.chunks.get() - 1, self.team().size(), num);
        Share { first: if dispatch.stride.get() == 1 { start } else { num.into() }, count: end - start }
    }

    pub(super) fn claim_or_steal(&'static self) -> Option<Range<u64>> {
        let (member, team) = (self.member(), self.team());
        let dispatch = &member.workshare.dispatch;
        let id = self.loop_id();
        let mut now = clock::now();
        let want = dispatch.next_batch_size(now);
        let mut spare = Share { first: dispatch.next.get(), count: dispatch.left.load(Relaxed) };
        loop {
            let batch = member.stash.refill(id, self.initial_share(member.num), dispatch.stride.get(), spare, want);
            team.signal(BATCH_RETURNED);
            dispatch.taken.set((now, batch.count));
            if batch.count > 0 {
                return Some(dispatch.start_batch(batch));
            }
            let Some(stolen) = self.steal_chunks(id) else { break };
            (spare, now) = (stolen, clock::now());
        }
        self.claim_last_chunk()
    }

    fn steal_chunks(&'static self, id: LoopId) -> Option<Share> {
        let (members, num) = (self.team().members(), self.member().num);
        let stride = self.member().workshare.dispatch.stride.get();
        let near_first =
            (1..members.len().next_power_of_two()).filter_map(|distance| members.get(num as usize ^ distance));
        let mut waiting_since = None;
        loop {
            let mut lender = None;
            for &victim in near_first.clone() {
                if victim.stash.status(id) == Status::Stocked
                    && let Some(stolen) = victim.stash.steal(id, self.initial_share(victim.num), stride)
                {
                    return Some(stolen);
                }
                if lender.is_none() && victim.has_batch(id, waiting_since.is_some()) {
                    lender = Some(victim);
                }
            }
            self.wait_for_batch(lender?, id, *waiting_since.get_or_insert_with(clock::now))?;
        }
    }

    /// Waits until the lender has finished its batch or put it back. Returns `None` if that takes too long.
    fn wait_for_batch(&'static self, lender: &Member, id: LoopId, since: Ticks) -> Option<()> {
        let waited = || clock::between(since, clock::now());
        self.wait(Wait::for_signal(ThreadState::Overhead, 0, BATCH_RETURNED), || {
            let is_overdue = waited() > RECALL_AFTER;
            if !lender.has_batch(id, is_overdue) {
                return true;
            }
            if is_overdue && !lender.stash.is_recalled() {
                lender.stash.recall();
            }
            waited() > GIVE_UP_AFTER
        });
        (waited() <= GIVE_UP_AFTER).then_some(())
    }
}

impl Member {
    /// Whether it holds chunks back. To look `closely` costs it a cache miss, but shows if only the running one is left.
    #[inline]
    fn has_batch(&self, id: LoopId, closely: bool) -> bool {
        self.stash.status(id) == Status::Lent && (!closely || self.workshare.dispatch.left.load(Relaxed) > 0)
    }
}
