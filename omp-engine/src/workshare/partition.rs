//! The arithmetic of loops. Iterations are numbered from zero, so none of it depends on the loop variable's type.

#![forbid(unsafe_code)]

use std::ops::Range;

/// The iterations of a loop that covers `distance` beyond its first value, in steps of size `step`.
#[inline]
pub fn trips_within(distance: u64, step: u64) -> u64 {
    (if step <= 1 { distance } else { distance / step }).wrapping_add(1)
}

/// Block `index` of consecutive blocks of `size` iterations, of which the first `longer` have one more.
#[inline]
pub fn block(size: u64, longer: u64, index: u64) -> Range<u64> {
    let start = index * size + index.min(longer);
    start..start.saturating_add(size + u64::from(index < longer))
}

/// The iterations of thread `num` under `schedule(static)`.
#[inline]
pub fn static_share(trips: u64, threads: u32, num: u32) -> Range<u64> {
    let (size, longer) = match u32::try_from(trips) {
        _ if threads.is_power_of_two() => (trips >> threads.ilog2(), trips & u64::from(threads - 1)),
        Ok(trips) => ((trips / threads).into(), (trips % threads).into()),
        Err(_) => (trips / u64::from(threads), trips % u64::from(threads)),
    };
    block(size, longer, num.into())
}

/// The thread whose [`static_share`] has `iteration`, which exists.
pub fn static_owner(trips: u64, threads: u32, iteration: u64) -> u32 {
    let (size, longer) = (trips / u64::from(threads), trips % u64::from(threads));
    (if iteration < longer * size + longer { iteration / (size + 1) } else { (iteration - longer) / size }) as u32
}

/// How many chunks of `size` a loop has.
#[inline]
pub fn chunk_count(trips: u64, size: u64) -> u64 {
    if size == 1 { trips } else { trips.div_ceil(size) }
}

/// The iterations of chunk `index`, which exists.
#[inline]
pub fn chunk(trips: u64, size: u64, index: u64) -> Range<u64> {
    let start = index * size;
    start..start + size.min(trips - start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn static_schedule_gives_the_remainder_to_the_first_threads() {
        assert_eq!([0, 1, 2].map(|num| static_share(8, 3, num)), [0..3, 3..6, 6..8]);
    }

    #[test]
    fn static_shares_tile_the_loop_at_every_size() {
        for trips in [0, 1, 2, 63, 64, 1000, u32::MAX.into(), 1 << 40, u64::MAX] {
            for threads in [1, 2, 3, 7, 64, 257] {
                let end = (0..threads).fold(0, |end, num| {
                    let share = static_share(trips, threads, num);
                    assert_eq!(share.start, end);
                    for iteration in [share.clone().next(), share.clone().next_back()].into_iter().flatten() {
                        assert_eq!(static_owner(trips, threads, iteration), num);
                    }
                    share.end
                });
                assert_eq!(end, trips);
            }
        }
    }

    #[test]
    fn the_last_chunk_ends_with_the_loop_however_large_chunks_are() {
        for size in [1, 7, 1 << 63, u64::MAX] {
            assert_eq!(chunk(u64::MAX, size, chunk_count(u64::MAX, size) - 1).end, u64::MAX);
        }
    }
}
