//! The units in which a balanced loop is shared out, and the pieces in which a thread runs its stretch of them.

#![forbid(unsafe_code)]

use std::ops::Range;

/// Nobody can take over a piece that has been started, so pieces are small. But each costs some nanoseconds, so a loop
/// that has been brief has fewer.
const PIECES_IF_BRIEF: usize = 4;
const PIECES: usize = 64;

/// A loop's items, in consecutive units.
#[derive(Clone, Copy)]
pub struct Grid {
    pub units: usize,
    /// Each unit has `size` items, and `longer` of them, evenly spread, have one more.
    size: usize,
    longer: u32,
    /// A piece has up to `1 << piece_bits` units.
    piece_bits: u8,
    is_brief: bool,
}

impl Grid {
    /// Units of `size` items, of which a piece may have many.
    #[inline]
    pub fn at_least(size: usize, len: usize, threads: usize, is_brief: bool) -> Self {
        let units = if size == 1 { len } else { len.div_ceil(size) };
        let pieces = (threads * if is_brief { PIECES_IF_BRIEF } else { PIECES }).next_power_of_two();
        Self { units, size, longer: 0, piece_bits: (units >> pieces.ilog2()).max(1).ilog2() as u8, is_brief }
    }

    /// Pieces of exactly `size` items, but for the last.
    #[inline]
    pub fn exactly(size: usize, len: usize) -> Self {
        let units = if size == 1 { len } else { len.div_ceil(size) };
        Self { units, size, longer: 0, piece_bits: 0, is_brief: false }
    }

    /// Pieces that only the length and the team's size decide. Each thread's share has a power of two of them.
    #[inline]
    pub fn for_reduction(len: usize, threads: usize) -> Self {
        match threads << (len / (threads * 1024)).clamp(8, 128).ilog2() {
            units if units >= len => Self::exactly(1, len),
            units => Self { units, size: len / units, longer: (len % units) as u32, piece_bits: 0, is_brief: false },
        }
    }

    /// For the unit after the last, it may lie beyond the loop's end.
    #[inline(always)]
    pub fn first_item(&self, unit: usize) -> usize {
        match self.longer {
            0 => unit.saturating_mul(self.size),
            longer => unit * self.size + (unit as u64 * u64::from(longer) / self.units as u64) as usize,
        }
    }

    #[inline(always)]
    pub fn items(&self, units: Range<usize>) -> Range<usize> {
        self.first_item(units.start)..self.first_item(units.end)
    }

    /// How many items each of these pieces has, but for the last; zero if they differ.
    #[inline(always)]
    pub fn step(&self, cuts: &Cuts) -> usize {
        if self.longer == 0 && cuts.ramp == 0 { self.size.saturating_mul(1 << cuts.bits) } else { 0 }
    }

    /// Where the back of `units` begins, if the front is for `kept` of `threads`. There are as many units at least.
    #[inline]
    pub fn divide(&self, units: &Range<usize>, kept: usize, threads: usize) -> usize {
        let (each, rest) = (units.len() / threads, units.len() % threads);
        let middle = units.start + each * kept + if rest == 0 { 0 } else { rest * kept / threads };
        // Then few of the items' vectors and cache lines are partial.
        if each >= 1024 && self.piece_bits > 0 { middle & !63 } else { middle }
    }

    /// The pieces of a stretch. One that has been stolen shows that the loop is not brief, whatever it was last time.
    #[inline]
    pub fn cut(&self, units: Range<usize>, is_stolen: bool) -> Cuts {
        let fine = || (units.len() / PIECES).max(1).ilog2();
        let bits = if is_stolen { fine().min(self.piece_bits.into()) } else { self.piece_bits.into() };
        let has_ramps = (is_stolen || !self.is_brief) && units.len() >> bits >= 2;
        let ramp = if has_ramps { bits as usize } else { 0 };
        Cuts {
            count: (units.len() >> bits) + usize::from(!units.len().is_multiple_of(1 << bits)) + 2 * ramp,
            units,
            bits,
            ramp,
        }
    }
}

/// A stretch of units, in pieces. Long items often lie together at one end, so the pieces may start at one unit and
/// double, and halve again towards the end.
#[derive(Clone)]
pub struct Cuts {
    pub count: usize,
    units: Range<usize>,
    bits: u32,
    /// How many more pieces each end has for that.
    ramp: usize,
}

impl Cuts {
    #[inline(always)]
    pub fn all(&self) -> Range<usize> {
        self.units.clone()
    }

    /// `piece` may be the one after the last.
    #[inline(always)]
    pub fn first_unit(&self, piece: usize) -> usize {
        match self.count - piece {
            left if left <= self.ramp + usize::from(self.ramp > 0) => self.units.end - ((1 << left) >> 1),
            _ if piece <= self.ramp => self.units.start + ((1 << piece) >> 1),
            _ => self.units.start + ((piece - self.ramp) << self.bits),
        }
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

    #[test]
    fn the_pieces_of_a_stretch_cover_it_and_none_is_empty_or_large() {
        for len in (0..600).chain([4095, 4096, 4097, 1 << 40, usize::MAX - 5]) {
            for (is_brief, is_stolen) in [(false, false), (true, false), (true, true)] {
                let grid = Grid::at_least(1, len + 5, 2, is_brief);
                let cuts = grid.cut(5..5 + len, is_stolen);
                assert_eq!(cuts.first_unit(0)..cuts.first_unit(cuts.count), 5..5 + len);
                let mut lengths = (0..cuts.count).map(|piece| cuts.first_unit(piece + 1) - cuts.first_unit(piece));
                assert!(lengths.all(|units| (1..=1 << grid.piece_bits).contains(&units)), "{len} units");
            }
        }
    }
}
