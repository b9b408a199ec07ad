//! `single`, `copyprivate` and `masked`.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{Endpoint, SyncKind, WorkKind};

use super::Workshare;
use crate::policy::LINE_TRANSFER;
use crate::site::Site;
use crate::sync::shape::FLAT;
use crate::sys::clock;
use crate::team::barrier;
use crate::thread::Thread;

/// Returns whether this member is the first to arrive. It then runs the block, and may call `Workshare::end`.
#[inline]
pub fn begin(thread: &Thread, site: Site) -> bool {
    let (counters, team) = (&thread.member().counters, thread.team());
    let is_first = team.size() == 1 || {
        // A member that is known to be behind leaves the cursor's line with those that are ahead.
        let base = counters.cursor_base.replace(counters.cursor_base.get().wrapping_add(1));
        let cursor = &team.sync_line.cursor;
        let known = counters.cursor_seen_since(base);
        let known = if known == 0 && team.size() > FLAT { cursor.position(base) } else { known };
        let claimed = cursor.claim(base, 1, known, |_| 1);
        if let (Err(position), 0) = (&claimed, known) {
            counters.cursor_seen.set(base.wrapping_add(*position));
            stand_back_from_series(thread);
        }
        claimed.is_ok()
    };
    Workshare::begin(thread, if is_first { WorkKind::SingleExecutor } else { WorkKind::SingleOther }, 1, site);
    if !is_first {
        Workshare::end(thread, site);
    }
    is_first
}

/// In a long series with no barrier, a member that keeps losing leaves the cursor's line to the winner for a moment.
#[inline]
fn stand_back_from_series(thread: &Thread) {
    const SERIES: u32 = 8;
    let (lost, phase) = (&thread.member().counters.lost_singles, thread.member().phase() as u32);
    lost.update(|(last, count)| (phase, if last == phase { count.saturating_add(1) } else { 0 }));
    if lost.get().1 >= SERIES {
        clock::spin_for(8 * LINE_TRANSFER);
    }
}

/// Passes one member's word to all, through a barrier; `None` if the region is cancelled. Another barrier must
/// come before the next broadcast.
#[inline]
pub fn broadcast(thread: &'static Thread, word: Option<usize>, site: Site) -> Option<usize> {
    let slot = &thread.team().sync_line.broadcast;
    if let Some(word) = word {
        slot.store(word, Relaxed);
    }
    barrier::wait(thread, SyncKind::BarrierImplementation, site).then(|| word.unwrap_or_else(|| slot.load(Relaxed)))
}

/// Returns whether this is thread `filter`, which then runs the block and calls [`end_masked`].
#[inline]
pub fn begin_masked(thread: &Thread, filter: u32, site: Site) -> bool {
    let is_chosen = thread.member().num == filter;
    if is_chosen {
        emit_at!(thread, site, Masked(Endpoint::Begin, &thread.team().data, &thread.task().data));
    }
    is_chosen
}

/// Ends the block of a `masked` construct.
#[inline]
pub fn end_masked(thread: &Thread, site: Site) {
    emit_at!(thread, site, Masked(Endpoint::End, &thread.team().data, &thread.task().data));
}
