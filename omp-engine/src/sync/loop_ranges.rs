//! A team's loop whose chunks may go out in any order: each member works through its [`ChunkRange`], and then steals.
//!
//! One word holds the number of the team's current such loop, and how many of its ranges are empty.
//! 1. A range adds itself as it runs out, and a thief's subtracts itself before the victim's can add.
//! 2. The last chunk is in no range. Whoever finds all ranges empty takes it, by moving the word on to the next loop.
//! 3. Nobody leaves before that, so only one loop at a time has chunks, and one load tells a member that it may go.
//!
//! A member that gets the last iteration thus takes no chunk after it, as `lastprivate` needs. Chunks carry no data, so
//! the word is Relaxed.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::chunk_range::{ChunkRange, SharedLoop, Steal};
use super::first_count;
use super::member_set::MemberSet;
use crate::policy::LINE_TRANSFER;
use crate::policy::thief::PROBES;
use crate::shim::atomic::{AtomicU64, Ordering::Relaxed};
use crate::shim::{clock, relax, spin_loop};

const COUNT_BITS: u32 = 20;
/// The count starts here, so that a late change to a cancelled loop's borrows nothing from the number.
const NONE_EMPTY: u64 = 1 << (COUNT_BITS - 1);
/// The number of a region's first loop.
pub const FIRST_LOOP: u64 = first_count(u64::BITS - COUNT_BITS);
/// A batch usually ends within this time, and to look at it delays its owner.
const POLITE_WAIT: clock::Ticks = 6 * LINE_TRANSFER;

pub struct LoopState(AtomicU64);

impl Default for LoopState {
    fn default() -> Self {
        Self(AtomicU64::new(word(FIRST_LOOP, 0)))
    }
}

const fn word(nth: u64, empty: u32) -> u64 {
    (nth << COUNT_BITS) + NONE_EMPTY + empty as u64
}

fn is_of(word: u64, nth: u64) -> bool {
    (word ^ nth << COUNT_BITS) >> COUNT_BITS == 0
}

impl LoopState {
    /// Starts again from the first loop, between regions.
    #[inline]
    pub fn reset(&self) {
        if self.0.load(Relaxed) != word(FIRST_LOOP, 0) {
            self.0.store(word(FIRST_LOOP, 0), Relaxed);
        }
    }

    /// Ends a loop whose chunks nobody wants any more. A barrier comes before the next.
    pub fn cancel(&self, nth: u64) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |seen| is_of(seen, nth).then(|| word(nth + 1, 0)));
    }
}

/// One loop, as a member sees it.
pub struct LoopRanges<'a, R, S> {
    pub state: &'a LoopState,
    /// In a large team, the members whose ranges are empty. It is a hint.
    pub empty: &'a MemberSet,
    pub region: u64,
    pub nth: u64,
    pub threads: u32,
    pub stride: u64,
    /// Gives a member's range, and the chunks that it starts with.
    pub range: R,
    pub share: S,
}

pub enum Found {
    /// The member's own range has chunks again.
    Chunks,
    LastChunk,
    Nothing,
}

impl<'a, R: Fn(u32) -> &'a ChunkRange, S: Fn(u32) -> Range<u64>> SharedLoop for LoopRanges<'a, R, S> {
    #[inline]
    fn id(&self) -> (u64, u64) {
        (self.region, self.nth)
    }

    #[inline]
    fn stride(&self) -> u64 {
        self.stride
    }

    fn threads(&self) -> u32 {
        self.threads
    }

    #[inline]
    fn share(&self, num: u32) -> Range<u64> {
        (self.share)(num)
    }

    #[inline]
    fn note_empty(&self, num: u32, is_empty: bool) {
        if self.is_large() {
            if is_empty { self.empty.insert(num) } else { self.empty.remove(num) }
        }
        let change = if is_empty { 1 } else { u64::MAX };
        if !is_of(self.state.0.fetch_add(change, Relaxed), self.nth) {
            self.state.0.fetch_sub(change, Relaxed);
        }
    }
}

impl<'a, R: Fn(u32) -> &'a ChunkRange, S: Fn(u32) -> Range<u64>> LoopRanges<'a, R, S> {
    #[inline]
    fn is_large(&self) -> bool {
        self.threads as usize > PROBES
    }

    /// Whether the loop is over, and whether this member has ended it.
    #[inline]
    fn try_end(&self) -> Option<Found> {
        let (state, all_empty) = (&self.state.0, word(self.nth, self.threads));
        let seen = state.load(Relaxed);
        if seen != all_empty {
            return (!is_of(seen, self.nth)).then_some(Found::Nothing);
        }
        // Before the next loop can begin. If this comes late, thieves look at some empty ranges once more.
        if self.is_large() {
            self.empty.clear(self.threads);
        }
        state.compare_exchange(all_empty, word(self.nth + 1, 0), Relaxed, Relaxed).ok().map(|_| Found::LastChunk)
    }

    /// For a member whose own range is empty. `is_brief` says that its chunks have been quick.
    #[inline]
    pub fn find(&self, num: u32, is_brief: bool, gives_up: impl Fn() -> bool) -> Found {
        self.try_end().unwrap_or_else(|| self.steal(num, is_brief, gives_up))
    }

    #[inline(never)]
    fn steal(&self, num: u32, is_brief: bool, gives_up: impl Fn() -> bool) -> Found {
        let (start, mut next_victim, mut attempt) = (clock::now(), num + 1, 0);
        let mut next_look = start + if is_brief { POLITE_WAIT } else { 0 };
        loop {
            if let Some(found) = self.try_end() {
                return found;
            }
            let now = clock::now();
            if (1..=POLITE_WAIT).contains(&clock::between(now, next_look)) {
                spin_loop();
                continue;
            }
            let mut pending = None;
            for victim in self.empty.others(self.threads, next_victim % self.threads).take(PROBES) {
                next_victim = victim + 1;
                if victim != num {
                    match (self.range)(victim).steal(self, victim, ((self.range)(num), num), true, now) {
                        Steal::Taken => return Found::Chunks,
                        Steal::Pending(claim) => pending = pending.or(Some(claim)),
                        Steal::Nothing => {}
                    }
                }
            }
            // A cancelled loop leaves its members in the set, which would then hide their chunks of this one. A team
            // that has shrunk since keeps no set, so there any member is such a leftover.
            let is_stale = |members| members >= if self.is_large() { self.threads as usize } else { 1 };
            if attempt >= 2 && is_stale(self.empty.count(self.threads)) {
                self.empty.clear(self.threads);
            }
            match pending {
                Some(claim) => claim.press(now),
                None if gives_up() => return Found::Nothing,
                None => {}
            }
            relax(attempt);
            (attempt, next_look) = (attempt + 1, now + 2 * LINE_TRANSFER);
        }
    }
}
