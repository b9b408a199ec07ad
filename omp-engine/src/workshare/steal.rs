//! Loops whose chunks may go out in any order. [`crate::sync::loop_ranges`] has the protocol.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use super::dispatch::{ChunkSource, Shortcut};
use super::partition::static_share;
use crate::mode;
use crate::policy::batch::BatchSize;
use crate::sync::chunk_range::ChunkRange;
use crate::sync::loop_ranges::{Found, LoopRanges};
use crate::sys::clock;
use crate::thread::Thread;

/// With no more chunks than this for each member, they are dealt like cards, so that they start nearly in order.
/// Programs sort a few large jobs for that. More chunks go out in blocks, which keeps each member's data together.
const FEW_CHUNKS: u64 = 32;

#[derive(Default)]
pub(super) struct Stealing {
    /// A loop of the same length starts from what the last one found.
    sizes: Cell<BatchSize>,
    chunks: Cell<u64>,
    /// The first chunk of its batch, unless it has had none since it last waited.
    first: Cell<Option<u64>>,
    pub has_batch: Cell<bool>,
}

impl Stealing {
    pub(super) fn begin(thread: &Thread) {
        let (member, threads) = (thread.member(), u64::from(thread.team().size()));
        let dispatch = &member.workshare.dispatch;
        let (state, chunks) = (&dispatch.stealing, dispatch.chunks.get());
        member.counters.stealing_loops.update(|loops| loops + 1);
        dispatch.stride.set(if chunks <= FEW_CHUNKS * threads { threads } else { 1 });
        if state.chunks.replace(chunks) != chunks {
            state.sizes.take();
        }
        state.first.set(None);
    }

    #[inline]
    fn loop_ranges(
        thread: &Thread,
    ) -> LoopRanges<'static, impl Fn(u32) -> &'static ChunkRange, impl Fn(u32) -> Range<u64>> {
        let (member, team) = (thread.member(), thread.team());
        let dispatch = &member.workshare.dispatch;
        let (threads, stride, shared_out) = (team.size(), dispatch.stride.get(), dispatch.chunks.get() - 1);
        let share = move |num| {
            let block = static_share(shared_out, threads, num);
            if stride == 1 { block } else { num.into()..u64::from(num) + (block.end - block.start) * stride }
        };
        LoopRanges {
            state: &team.sync_line.stealing_loop,
            empty: &team.empty_ranges,
            region: member.region(),
            nth: member.counters.stealing_loops.get() - 1,
            threads,
            stride,
            range: move |num| &team.member(num).range,
            share,
        }
    }

    /// `missed` is the chunk that it has reached for in vain, if it had a batch.
    pub(super) fn claim_or_steal(thread: &Thread, mut missed: Option<u64>) -> Option<Range<u64>> {
        let (member, team, ranges) = (thread.member(), thread.team(), Stealing::loop_ranges(thread));
        let dispatch = &member.workshare.dispatch;
        let state = &dispatch.stealing;
        loop {
            let done = |first: u64| missed.map_or(1, |missed| missed.wrapping_sub(first) / ranges.stride);
            let mut sizes = state.sizes.get();
            let want = sizes.next(state.first.take().map_or(0, done), clock::now());
            state.sizes.set(sizes);
            if let Some((chunk, has_batch)) = member.range.refill(&ranges, member.num, missed.take(), want) {
                state.first.set(Some(chunk));
                state.has_batch.set(has_batch);
                if has_batch {
                    dispatch.allow(Shortcut::Batch);
                }
                return Some(dispatch.whole_chunk(chunk));
            }
            state.has_batch.set(false);
            let gives_up = || team.is_cancelled() || (mode::any(mode::FORKED_IN_REGION) && team.has_lost_members());
            match ranges.find(member.num, want > 1, gives_up) {
                Found::Chunks => {}
                Found::LastChunk => return dispatch.last_chunk(),
                Found::Nothing => {
                    dispatch.source.set(ChunkSource::Nowhere);
                    return None;
                }
            }
        }
    }
}
