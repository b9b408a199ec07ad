//! The counter of one in-order loop between two barriers. Chunks carry no data, so draws are Relaxed.
//!
//! A draw is one `fetch_add`. Each member may draw one number beyond the loop's end. So the next loop's `base` lies that
//! much further on, and every member raises the counter to it before its first draw.
//!
//! While all others stand back, the primary thread may lease the counter, and then needs no RMW.
//! 1. Under the lock it takes the rest of the loop as a [`Batch`], and sets [`LEASED`] (Release). That voids later draws.
//! 2. Whoever draws a void number closes that batch. Under the lock, it or the lessee then stores the first chunk that has
//!    not gone out. Nobody has passed that chunk, so the loop stays in order.

#![forbid(unsafe_code)]

use crossbeam_utils::CachePadded;

use super::batch::Batch;
use super::claim::Claim;
use super::spin_lock::{SpinLock, relax_while};
use crate::shim::atomic::{AtomicU32, AtomicU64, Ordering::*};
use crate::shim::{clock, process_fence};

/// A counter is not used beyond this, so it never wraps. A draw that is not below it is void.
pub const LAST_COUNT: u64 = 1 << 62;
const LEASED: u64 = 2 * LAST_COUNT;

#[derive(Default)]
struct Lease {
    /// The end of the lessee's batch.
    granted: u64,
    claim: Option<Claim>,
}

#[derive(Default)]
#[repr(C)]
pub struct Counter {
    drawn: AtomicU64,
    /// How many members stand back. It is a hint.
    absent: AtomicU32,
    lease: SpinLock<Lease>,
    batch: CachePadded<Batch>,
}

impl Counter {
    /// How many chunks have gone out.
    #[inline]
    pub fn position(&self, base: u64) -> u64 {
        let drawn = self.drawn.load(Acquire);
        if drawn < LEASED { drawn } else { self.batch.position() }.saturating_sub(base)
    }

    #[inline]
    pub fn draw_first(&self, base: u64) -> u64 {
        self.drawn.fetch_max(base, Relaxed);
        self.draw(base)
    }

    /// The caller passes a number beyond the loop's end to [`Self::redeem`].
    #[inline(always)]
    pub fn draw(&self, base: u64) -> u64 {
        self.drawn.fetch_add(1, Relaxed).wrapping_sub(base)
    }

    /// Returns the number that the caller has drawn; or another, if that is void.
    #[inline]
    pub fn redeem(&self, base: u64, mut drawn: u64, threads: u32) -> u64 {
        while drawn >= LAST_COUNT {
            self.revoke_lease(base, threads);
            drawn = self.draw(base);
        }
        drawn
    }

    /// The caller stands back for as long as `wait` runs.
    pub fn while_absent(&self, wait: impl FnOnce()) {
        self.absent.fetch_add(1, Relaxed);
        wait();
        self.absent.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub fn absent_members(&self) -> u32 {
        self.absent.load(Relaxed)
    }

    /// For the primary thread, which has drawn from this loop: makes the chunks before `end` its own, if it can.
    pub fn lease(&self, base: u64, end: u64) -> bool {
        process_fence::is_available()
            && self.lease.with(|lease| {
                let granted = base + end;
                *lease = Lease { granted, claim: None };
                let take_rest = |first| (first < granted).then(|| self.batch.assign(first..granted)).map(|()| LEASED);
                self.drawn.fetch_update(Release, Relaxed, take_rest).is_ok()
            })
    }

    /// For the lessee: its next chunk. Otherwise it goes on with [`Self::end_lease`], and passes that the error.
    #[inline(always)]
    pub fn take_leased(&self, base: u64) -> Result<u64, u64> {
        self.batch.take(1).map(|count| count - base)
    }

    /// For the lessee. Returns the chunk that it has reached for, if that is its own after all.
    pub fn end_lease(&self, base: u64, missed: u64) -> Option<u64> {
        self.lease.with(|lease| {
            if self.is_leased() {
                self.reopen(lease, missed);
            }
            (missed < lease.granted).then(|| missed - base)
        })
    }

    #[cold]
    fn revoke_lease(&self, base: u64, threads: u32) {
        // A cancelled loop may have left its lease behind, below this loop's base.
        let close = |lease: &mut Lease, now| {
            let next = self.batch.close(lease.granted, &mut lease.claim, threads, now);
            next.map(|next| self.reopen(lease, next.max(base))).err()
        };
        relax_while(|| {
            let now = clock::now();
            let pending = self.lease.with(|lease| self.is_leased().then(|| close(lease, now)).flatten());
            pending.inspect(|claim| claim.press(now)).is_some()
        });
    }

    fn is_leased(&self) -> bool {
        self.drawn.load(Relaxed) >= LEASED
    }

    fn reopen(&self, lease: &mut Lease, next: u64) {
        lease.granted = next;
        // A store would do, but loom lets one fall inside a draw.
        self.drawn.swap(next, Relaxed);
    }

    /// Starts again, between regions.
    pub fn reset(&self) {
        if self.drawn.load(Relaxed) != 0 {
            self.drawn.store(0, Relaxed);
        }
    }

    /// What a `fork` must break open.
    pub fn lock(&self) -> &SpinLock<impl Sized> {
        &self.lease
    }
}
