//! Loops whose chunks go out in ascending order, one at a time: guided, monotonic dynamic, and all of gcc's.

use std::cell::Cell;
use std::ops::Range;

use super::dispatch::{Shortcut, Source};
use super::partition::chunk_count;
use crate::policy::stand_back::StandBack;
use crate::sync::cursor::Counter;
use crate::sys::clock;
use crate::thread::Thread;

/// How many loops between two barriers get a [`Counter`]. Further ones share the team's cursor.
pub(crate) const COUNTERS: usize = 4;
/// A counter is not used beyond this, so it never wraps.
const LAST_COUNT: u64 = 1 << 62;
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
    /// How far the cursor is known to have come, from `base`.
    position: Cell<u64>,
    /// How many more chunks it takes before it looks at the loop's pace.
    pub claims_left: Cell<u32>,
    has_claimed: Cell<bool>,
    stand_back: Cell<StandBack>,
}

/// The iterations in one of the cursor's units. Whole multiples of the chunk size keep a `simd` loop's vectors full.
pub(super) fn guided_unit(trips: u64, least: u64) -> u64 {
    least.saturating_mul(chunk_count(trips, least).div_ceil(MOST_GUIDED_UNITS).max(1))
}

impl Thread {
    /// Reserves the loop's part of a counter or of the cursor. `source` is the latter, and the result is the choice.
    #[inline]
    pub(super) fn begin_in_order(&self, source: Source, chunks: u64, may_use_counter: bool) -> Source {
        let (member, team) = (self.member(), self.team());
        let (state, tally) = (&member.workshare.dispatch.in_order, &member.tally);
        let room = chunks.saturating_add(team.size().into());
        let next_base = tally.counter_base.get().saturating_add(room);
        let counter = team.counters.get(tally.counters.get()).filter(|_| may_use_counter && next_base < LAST_COUNT);
        state.counter.set(counter.map(|counter| &**counter));
        state.total.set(chunks.min(MOST_CHUNKS));
        state.has_claimed.set(false);
        if counter.is_some() {
            tally.counters.update(|used| used + 1);
            state.base.set(tally.counter_base.replace(next_base));
            return Source::Counter;
        }
        let base = tally.cursor_base.replace(tally.cursor_base.get().wrapping_add(state.total.get()));
        state.base.set(base);
        state.position.set(0);
        source
    }

    /// `drawn` is a number that the shortcut has drawn, and could not use.
    pub(super) fn claim_from_counter(&self, drawn: Option<u64>) -> Option<Range<u64>> {
        let dispatch = &self.member().workshare.dispatch;
        let (state, counter) = (&dispatch.in_order, dispatch.in_order.counter.get()?);
        let (base, is_first) = (state.base.get(), !state.has_claimed.get());
        let index = drawn.or_else(|| {
            self.stand_back(|| counter.position(base))?;
            Some(if is_first { counter.draw_first(base) } else { counter.draw(base) })
        });
        let chunk = index.and_then(|index| dispatch.chunks_in(index..index + 1));
        match chunk.is_some() && dispatch.source.get() == Source::Counter {
            true => dispatch.allow(Shortcut::Counter),
            false => dispatch.source.set(Source::Nowhere),
        }
        chunk
    }

    pub(super) fn claim_from_cursor(&self, source: Source) -> Option<Range<u64>> {
        let (dispatch, team) = (&self.member().workshare.dispatch, self.team());
        let (state, cursor, threads) = (&dispatch.in_order, &team.hub.cursor, u64::from(team.size()));
        let (base, total) = (state.base.get(), state.total.get());
        if source == Source::Cursor && (state.claims_left.get() == 0 || !state.has_claimed.get()) {
            self.stand_back(|| cursor.position(base))?;
        }
        state.claims_left.update(|left| left.saturating_sub(1));
        let size = |left: u64| if source == Source::Guided { left.div_ceil(2 * threads) } else { 1 };
        let units = cursor.claim(base, total, state.position.get(), size).ok()?;
        state.position.set(units.end);
        dispatch.chunks_in(units)
    }

    /// Leaves the loop to the others for as long as that speeds it up. Returns `None` if they finish it.
    #[inline]
    fn stand_back(&self, position: impl Fn() -> u64) -> Option<()> {
        let (member, state) = (self.member(), &self.member().workshare.dispatch.in_order);
        let is_first = !state.has_claimed.replace(true);
        if member.num == 0 || member.workshare.dispatch.is_watched.get() {
            state.claims_left.set(u32::MAX);
            return Some(());
        }
        let (mut policy, total) = (state.stand_back.get(), state.total.get());
        let unfinished = || Some(position()).filter(|&position| position < total);
        let mut pause = match is_first {
            true if !policy.is_standing_back() => policy.begin(0, clock::now()),
            true => policy.begin(unfinished()?, clock::now()),
            false => policy.look(unfinished()?, total, clock::now()),
        };
        while let Some(length) = pause {
            state.stand_back.set(policy);
            let start = clock::now();
            while (0..length).contains(&clock::now().wrapping_sub(start)) {
                std::hint::spin_loop();
            }
            pause = policy.look(unfinished()?, total, clock::now());
        }
        state.stand_back.set(policy);
        state.claims_left.set(policy.claims());
        Some(())
    }

    /// Takes what is left of the loop from the team's cursor, so that the next construct starts where it should.
    pub(super) fn exhaust_cursor(&self) {
        let state = &self.member().workshare.dispatch.in_order;
        let (base, total) = (state.base.get(), state.total.get());
        if base.wrapping_add(total) == self.member().tally.cursor_base.get() {
            let _ = self.team().hub.cursor.claim(base, total, state.position.get(), |left| left);
        }
    }
}
