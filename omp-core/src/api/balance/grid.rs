//! The units in which a balanced loop is shared out, and how many of them a thread takes at a time.

#![forbid(unsafe_code)]

use std::ops::Range;

/// Nobody can take over a piece that has been started, so pieces are small. But each costs some nanoseconds, so a short
/// share has fewer.
fn pieces_in(share: usize) -> usize {
    1 << (share / 128).clamp(8, 128).ilog2()
}

/// A loop's items, in consecutive units.
#[derive(Clone, Copy)]
pub struct Grid {
    pub units: usize,
    /// How many units make a piece, while no thread is short of work.
    pub piece: usize,
    /// How many make the first piece of a stretch, and the last. Long items often lie together at one end.
    pub outer_piece: usize,
    /// Each unit has `size` items, and `longer` of them, evenly spread, have one more.
    size: usize,
    longer: usize,
}

impl Grid {
    /// Units of `size` items, of which a piece may have many.
    #[inline]
    pub fn at_least(size: usize, len: usize, threads: usize, was_brief: bool) -> Self {
        let units = if size == 1 { len } else { len.div_ceil(size) };
        let pieces = if was_brief { 4 } else { pieces_in(len / threads).max(32) };
        let piece = units.div_ceil(threads * pieces).max(1);
        Self { units, piece, outer_piece: if was_brief { piece } else { 1 }, size, longer: 0 }
    }

    /// Pieces of exactly `size` items, but for the last.
    #[inline]
    pub fn exactly(size: usize, len: usize) -> Self {
        Self { units: len.div_ceil(size), piece: 1, outer_piece: 1, size, longer: 0 }
    }

    /// Pieces that only the length and the team's size decide. Each thread's share has a power of two of them.
    #[inline]
    pub fn for_reduction(len: usize, threads: usize) -> Self {
        match threads * pieces_in(len / threads) {
            units if units >= len => Self::exactly(1, len),
            units => Self { units, piece: 1, outer_piece: 1, size: len / units, longer: len % units },
        }
    }

    /// The end may lie beyond the loop's.
    #[inline(always)]
    pub fn items(&self, units: Range<usize>) -> Range<usize> {
        let start = |unit: usize| match self.longer {
            0 => unit.saturating_mul(self.size),
            longer => unit * self.size + (unit as u64 * longer as u64 / self.units as u64) as usize,
        };
        start(units.start)..start(units.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_of_a_reduction_cover_the_loop_evenly() {
        for (len, threads) in (0..3000).step_by(7).flat_map(|len| [2, 3, 8, 33].map(|threads| (len, threads))) {
            let grid = Grid::for_reduction(len, threads);
            assert_eq!(grid.items(0..grid.units), 0..len);
            let lengths = || (0..grid.units).map(|unit| grid.items(unit..unit + 1).len());
            assert!(lengths().max().zip(lengths().min()).is_none_or(|(most, least)| least > 0 && most - least <= 1));
        }
    }
}
