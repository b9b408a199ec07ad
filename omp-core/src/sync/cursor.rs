//! The counter from which a team claims work in order.
//!
//! It only grows during a region. Each construct owns the next `total` values after those of the one before, and every
//! member adds up the same `base`. A claim never passes the construct's end, and a member leaves a construct only once
//! the counter has reached that end. So a member may run any number of `nowait` constructs ahead of the others,
//! and nothing is allocated or reset. Claims carry no data, so they are Relaxed.

use std::ops::Range;

use crate::shim::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Cursor(AtomicU64);

impl Cursor {
    /// Claims the next units of a construct. `size` says how many, given how many remain.
    #[inline]
    pub fn claim(&self, base: u64, total: u64, size: impl Fn(u64) -> u64) -> Option<Range<u64>> {
        let mut seen = self.0.load(Relaxed);
        loop {
            let first = seen.wrapping_sub(base);
            if first >= total {
                return None;
            }
            let count = size(total - first).min(total - first);
            match self.0.compare_exchange(seen, seen.wrapping_add(count), Relaxed, Relaxed) {
                Ok(_) => return Some(first..first + count),
                Err(now) => seen = now,
            }
        }
    }

    /// Starts again from zero, between regions.
    #[inline]
    pub fn reset(&self) {
        if self.0.load(Relaxed) != 0 {
            self.0.store(0, Relaxed);
        }
    }
}
