//! Finds the loops that are over too quickly to be worth balancing.
//!
//! To look for more work costs a few cache misses, which is more than such a loop takes. So once a member has found a
//! loop brief many times running, it takes its whole share at once and leaves. If the loop is then long after all, it
//! runs as under a static schedule. Any long loop therefore makes the team careful for many times its length, which
//! bounds that loss to a few percent. Members need not agree, so all access is Relaxed.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::site::Site;
use crate::sys::clock::{self, Ticks, micros};
use crate::thread::Thread;

const BRIEF: Ticks = micros(5);
const BRIEF_IN_A_ROW: u32 = 12;
const CAUTION: u64 = 16;
const SLOT_BITS: u32 = 3;

/// For each slot, the time until which the team balances its loops whatever their past.
#[derive(Default)]
pub(crate) struct Caution([AtomicU64; 1 << SLOT_BITS]);

#[derive(Default)]
pub(super) struct Pace {
    /// Loops, by their call and length, and how many times running each was brief.
    streaks: [Cell<(u32, u32)>; 1 << SLOT_BITS],
    /// The current loop's slot, and when it began.
    current: Cell<Option<(usize, Ticks)>>,
}

impl Thread {
    /// Starts to time this member's part of a loop. Returns whether it is expected to be brief.
    #[inline]
    pub(super) fn begin_pace(&self, trips: u64, site: Site) -> bool {
        let call = site.location.map_or(site.return_address, |location| std::ptr::from_ref(location).addr());
        let key = ((call as u64 ^ trips.rotate_left(32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        let (pace, slot, now) = (&self.member().workshare.pace, (key >> (32 - SLOT_BITS)) as usize, clock::now());
        pace.streaks[slot].update(|(last, streak)| (key, if last == key { streak } else { 0 }));
        pace.current.set(Some((slot, now)));
        pace.streaks[slot].get().1 == BRIEF_IN_A_ROW && now >= self.team().caution.0[slot].load(Relaxed)
    }

    /// This member has found no further chunk.
    #[inline]
    pub(super) fn end_pace(&self) {
        let pace = &self.member().workshare.pace;
        let Some((slot, start)) = pace.current.take() else { return };
        let (now, careful_until) = (clock::now(), &self.team().caution.0[slot]);
        let took = clock::between(start, now);
        pace.streaks[slot].update(|(key, streak)| (key, if took < BRIEF { BRIEF_IN_A_ROW.min(streak + 1) } else { 0 }));
        // It is written seldom, so that it stays in every cache.
        if took >= BRIEF && careful_until.load(Relaxed) < now + CAUTION / 2 * took {
            careful_until.store(now + CAUTION * took, Relaxed);
        }
    }
}
