//! How many chunks the owner of a range makes private at a time.

use super::LINE_TRANSFER;
use crate::shim::clock::{Ticks, between};

/// Long enough that taking the range's lock does not show, and short enough that a thief seldom has to force.
const BATCH_TIME: Ticks = 20 * LINE_TRANSFER;
const GROWTH: u64 = 8;

#[derive(Clone, Copy, Default)]
pub struct BatchSize {
    size: u64,
    started: Ticks,
}

impl BatchSize {
    /// The size for a batch that starts now, after `done` chunks of the last one.
    #[inline]
    pub fn next(&mut self, done: u64, now: Ticks) -> u64 {
        if done > 0 {
            let fits = done.saturating_mul(BATCH_TIME) / between(self.started, now).max(1);
            self.size = fits.min(self.size.max(1) * GROWTH);
        }
        self.started = now;
        self.size.max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::{micros, nanos};

    /// Runs batches of chunks that each take `cost`, and returns the last size.
    fn settle(sizes: &mut BatchSize, now: &mut Ticks, cost: Ticks) -> u64 {
        (0..8).fold(sizes.next(0, *now), |size, _| {
            *now += size * cost;
            sizes.next(size, *now)
        })
    }

    #[test]
    fn quick_chunks_go_in_batches_and_one_slow_chunk_ends_that() {
        let (mut sizes, mut now) = (BatchSize::default(), 0);
        assert_eq!(settle(&mut sizes, &mut now, nanos(2)), BATCH_TIME / nanos(2));
        assert_eq!(sizes.next(1, now + micros(50)), 1);
    }

    #[test]
    fn chunks_that_outlast_a_batch_are_never_private() {
        assert_eq!(settle(&mut BatchSize::default(), &mut 0, BATCH_TIME), 1);
    }
}
