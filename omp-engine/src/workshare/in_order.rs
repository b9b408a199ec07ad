//! Loops whose chunks go out in ascending order, one at a time: guided, monotonic dynamic, and all of gcc's.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use super::dispatch::{ChunkSource, Shortcut};
use super::partition::chunk_count;
use crate::policy::stand_back::StandBack;
use crate::sync::counter::{Counter, LAST_COUNT};
use crate::sys::clock;
use crate::team::LocalMember;
use crate::thread::Thread;

/// How many loops between two barriers get a [`Counter`]. Further ones share the team's cursor.
pub(crate) const COUNTERS: usize = 4;
/// A lease for fewer chunks gains less than it costs to revoke. The primary thread asks this often whether it is alone.
const LEAST_LEASE: u32 = 128;
/// It first asks sooner, since the others may stand back from the start.
const FIRST_LEASE_INTERVAL: u32 = 16;
/// A loop takes no more of the cursor, or that could come round to a construct that a slower member is still in. To hand
/// out this many chunks would take centuries.
const MOST_CHUNKS: u64 = 1 << 62;
/// A guided loop can use all its units up quickly, so it has fewer.
const MOST_GUIDED_UNITS: u64 = 1 << 40;

#[derive(Default)]
pub(super) struct InOrder {
    pub counter: Cell<Option<&'static Counter>>,
    /// The loop's part of the counter or the cursor.
    pub base: Cell<u64>,
    total: Cell<u64>,
    /// A guided loop's chunk is one of this many parts of what is left. Zero for other loops.
    parts: Cell<u64>,
    /// A claim takes about `1 << grain` units on average. Only a guided loop's is above zero.
    grain: Cell<u32>,
    /// How many more chunks it takes before it looks at the loop's pace.
    claims_left: Cell<u32>,
    has_claimed: Cell<bool>,
    pub has_lease: Cell<bool>,
    /// Whether it is one of many in this phase.
    is_in_series: Cell<bool>,
    stand_back: Cell<StandBack>,
}

/// The iterations in one of the cursor's units. Whole multiples of the chunk size keep a `simd` loop's vectors full.
pub(super) fn guided_unit(trips: u64, least: u64) -> u64 {
    least.saturating_mul(chunk_count(trips, least).div_ceil(MOST_GUIDED_UNITS).max(1))
}

/// Each time that what is left halves, about as many chunks go out as the team has threads, or a few more.
fn guided_grain(units: u64, threads: u32) -> u32 {
    let bits = (units | 1).ilog2();
    bits.saturating_sub((threads.saturating_mul(bits) | 1).ilog2())
}

impl InOrder {
    /// The number of claims that so many units stand for. It is that of `total` only from `total` on.
    fn claims_in(&self, units: u64) -> u64 {
        let (total, grain) = (self.total.get(), self.grain.get());
        if units < total { units >> grain } else { total.div_ceil(1 << grain) + ((units - total) >> grain) }
    }
}

impl InOrder {
    /// Reserves the loop's part of a counter or of the cursor. `source` is the latter, and the result is the choice.
    #[inline]
    pub(super) fn begin(thread: &Thread, source: ChunkSource, chunks: u64, may_use_counter: bool) -> ChunkSource {
        let (member, team) = (thread.member(), thread.team());
        let (state, counters) = (&member.workshare.dispatch.in_order, &member.counters);
        let room = chunks.saturating_add(team.size().into());
        let next_base = counters.counter_base.get().saturating_add(room);
        let nth = counters.in_order_loops.replace(counters.in_order_loops.get().saturating_add(1));
        state.is_in_series.set(nth >= COUNTERS);
        let counter = team.chunk_counters.get(nth).filter(|_| may_use_counter && next_base < LAST_COUNT);
        state.counter.set(counter);
        state.total.set(chunks.min(MOST_CHUNKS));
        let is_guided = source == ChunkSource::Guided;
        state.parts.set(if is_guided { 2 * u64::from(team.size()) } else { 0 });
        state.grain.set(if is_guided { guided_grain(chunks, team.size()) } else { 0 });
        state.has_claimed.set(false);
        state.has_lease.set(false);
        if counter.is_some() {
            state.base.set(counters.counter_base.replace(next_base));
            return ChunkSource::Counter;
        }
        let base = counters.cursor_base.replace(counters.cursor_base.get().wrapping_add(state.total.get()));
        state.base.set(base);
        source
    }

    /// `drawn` is a number that the shortcut has drawn, and could not use.
    pub(super) fn claim_from_counter(thread: &Thread, drawn: Option<u64>) -> Option<Range<u64>> {
        let dispatch = &thread.member().workshare.dispatch;
        let (state, counter) = (&dispatch.in_order, dispatch.in_order.counter.get()?);
        let (base, is_first) = (state.base.get(), !state.has_claimed.get());
        let drawn = if state.has_lease.take() { drawn.and_then(|it| counter.end_lease(base, it)) } else { drawn };
        let drawn = drawn.or_else(|| {
            InOrder::stand_back(thread, || counter.position(base))?;
            Some(if is_first { counter.draw_first(base) } else { counter.draw(base) })
        });
        let index = drawn.map(|drawn| counter.redeem(base, drawn, thread.team().size()));
        let chunk = index.and_then(|index| dispatch.chunks_in(index..index + 1));
        if chunk.is_some() && dispatch.source.get() == ChunkSource::Counter {
            let left = dispatch.chunks.get() - index.unwrap_or(0);
            let may_lease = thread.member().num == 0
                && left > LEAST_LEASE.into()
                && counter.absent_members() + 1 == thread.team().size();
            state.has_lease.set(may_lease && counter.lease(base, dispatch.chunks.get() - 1));
            dispatch.allow(Shortcut::Counter);
        } else {
            dispatch.source.set(ChunkSource::Nowhere);
            index.inspect(|&index| InOrder::note_end_of_loop(thread, index));
        }
        chunk
    }

    pub(super) fn claim_from_cursor(thread: &Thread) -> Option<Range<u64>> {
        let (member, cursor) = (thread.member(), &thread.team().sync_line.cursor);
        let (dispatch, state) = (&member.workshare.dispatch, &member.workshare.dispatch.in_order);
        let (base, total) = (state.base.get(), state.total.get());
        let known = || member.counters.cursor_seen_since(base);
        if known() >= total {
            return None;
        }
        // Guided chunks differ in size, so only a whole loop shows their pace.
        if !state.has_claimed.get() || (state.claims_left.get() == 0 && state.parts.get() == 0) {
            InOrder::stand_back(thread, || {
                member.counters.cursor_seen.set(base.wrapping_add(cursor.position(base)));
                known()
            })?;
        }
        state.count_claim();
        let claimed = state.claim_units(member, 0);
        if known() >= total {
            InOrder::note_end_of_loop(thread, total);
        }
        dispatch.has_cursor_shortcut.set(known() < total && !dispatch.is_watched.get());
        dispatch.chunks_in(claimed?)
    }

    /// Claims a chunk from the cursor, unless only the `spared` last units are left.
    #[inline(always)]
    pub(super) fn claim_units(&self, member: &LocalMember, spared: u64) -> Option<Range<u64>> {
        let (base, parts, cursor) = (self.base.get(), self.parts.get(), &member.team.sync_line.cursor);
        let size = |left: u64| (left + spared - 1).checked_div(parts).unwrap_or(0) + 1;
        let claimed = cursor.claim(base, self.total.get() - spared, member.counters.cursor_seen_since(base), size);
        let position = claimed.as_ref().map_or_else(|&position| position, |units| units.end);
        member.counters.cursor_seen.set(base.wrapping_add(position));
        claimed.ok()
    }

    /// Returns false if it is time to look at the loop's pace instead.
    #[inline(always)]
    pub(super) fn count_claim(&self) -> bool {
        self.claims_left.get().checked_sub(1).inspect(|&left| self.claims_left.set(left)).is_some()
    }

    fn may_stand_back(thread: &Thread) -> bool {
        thread.member().num > 0 && !thread.member().workshare.dispatch.is_watched.get()
    }

    /// Leaves the loop to the others for as long as that speeds it up. Returns `None` if they finish it.
    #[inline]
    fn stand_back(thread: &Thread, position: impl Fn() -> u64) -> Option<()> {
        let state = &thread.member().workshare.dispatch.in_order;
        let is_first = !state.has_claimed.replace(true);
        if !InOrder::may_stand_back(thread) {
            let interval = |_| if is_first { FIRST_LEASE_INTERVAL } else { LEAST_LEASE };
            state.claims_left.set(state.counter.get().map_or(u32::MAX, interval));
            return Some(());
        }
        let (mut policy, total, is_in_series) =
            (state.stand_back.get(), state.claims_in(state.total.get()), state.is_in_series.get());
        let (mut now, mut seen) = (clock::now(), None);
        let mut look =
            |policy: &mut StandBack, now| policy.look(*seen.insert(state.claims_in(position())), is_in_series, now);
        let mut pause = if is_first { policy.begin(total, is_in_series, now) } else { look(&mut policy, now) };
        let counter = state.counter.get().filter(|_| pause.is_some());
        let mut wait = || {
            while let Some(length) = pause {
                now = clock::spin_for(length);
                pause = look(&mut policy, now);
            }
        };
        match counter {
            Some(counter) => counter.while_absent(wait),
            None => wait(),
        }
        state.stand_back.set(policy);
        state
            .claims_left
            .update(|left| if seen.is_some() || left == 0 { policy.claims() } else { left.min(policy.claims()) });
        seen.is_none_or(|position| position < total).then_some(())
    }

    /// This member has taken part to the end. The pace decides whether it tries standing back from the next loop.
    #[inline]
    fn note_end_of_loop(thread: &Thread, position: u64) {
        let state = &thread.member().workshare.dispatch.in_order;
        if InOrder::may_stand_back(thread) && state.claims_left.get() <= StandBack::default().claims() {
            let mut policy = state.stand_back.get();
            policy.look(state.claims_in(position.max(state.total.get())), false, clock::now());
            state.stand_back.set(policy);
        }
    }

    /// Takes what is left of the loop from the team's cursor, so that the next construct starts where it should.
    pub(super) fn exhaust_cursor(thread: &Thread) {
        let state = &thread.member().workshare.dispatch.in_order;
        let (base, total) = (state.base.get(), state.total.get());
        if base.wrapping_add(total) == thread.member().counters.cursor_base.get() {
            let _ = thread.team().sync_line.cursor.claim(base, total, 0, |left| left);
        }
    }
}
