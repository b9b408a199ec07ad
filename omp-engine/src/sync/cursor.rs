//! The cursor from which a team claims work in order. Claims carry no data, so they are Relaxed.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::first_count;
use crate::shim::atomic::{AtomicU64, Ordering::Relaxed};

/// Where a region's first construct starts on the [`Cursor`].
pub const FIRST_UNIT: u64 = first_count(u64::BITS);

/// Serves any number of constructs, with a compare-exchange for each claim.
///
/// It only grows during a region. Each construct owns the next `total` values after those of the one before, and every
/// member adds up the same `base`. A claim never passes the construct's end, and a member leaves a construct only once
/// the cursor has reached that end. So a member may run any number of `nowait` constructs ahead of the others,
/// and nothing is allocated or reset.
pub struct Cursor(AtomicU64);

impl Default for Cursor {
    fn default() -> Self {
        Self(AtomicU64::new(FIRST_UNIT))
    }
}

impl Cursor {
    /// How many units of a construct have gone out. It may be more than the construct has.
    #[inline]
    pub fn position(&self, base: u64) -> u64 {
        self.0.load(Relaxed).wrapping_sub(base)
    }

    /// Claims the next units of a construct, of which `first` or more have gone out. `size` says how many, given how many
    /// remain. On failure it returns the position.
    #[inline]
    pub fn claim(&self, base: u64, total: u64, mut first: u64, size: impl Fn(u64) -> u64) -> Result<Range<u64>, u64> {
        while first < total {
            let end = first + size(total - first).min(total - first);
            match self.0.compare_exchange(base.wrapping_add(first), base.wrapping_add(end), Relaxed, Relaxed) {
                Ok(_) => return Ok(first..end),
                Err(seen) => first = seen.wrapping_sub(base),
            }
        }
        Err(first)
    }

    /// Starts again, between regions.
    #[inline]
    pub fn reset(&self) {
        if self.0.load(Relaxed) != FIRST_UNIT {
            self.0.store(FIRST_UNIT, Relaxed);
        }
    }
}
