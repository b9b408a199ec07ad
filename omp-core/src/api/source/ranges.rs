//! Integer ranges, and nests of them.

use std::iter::{Rev, StepBy};
use std::ops::{Range, RangeInclusive};

use super::{Lend, Open, Opener};

/// A primitive integer type.
pub trait Integer: Wraps {}

/// Arithmetic modulo the type's size. That gives each value of a range exactly, whichever way it runs.
pub trait Wraps: Copy + Send + Sync + 'static {
    const ZERO: Self;
    const ONE: Self;

    fn minus(self, other: Self) -> Self;

    fn advanced(self, step: Self, times: usize) -> Self;
}

macro_rules! integers {
    ($($type:ty)+) => {$(
        impl Integer for $type {}

        impl Wraps for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn advanced(self, step: Self, times: usize) -> Self {
                self.wrapping_add(step.wrapping_mul(times as Self))
            }
        }
    )+};
}
integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

const TOO_LONG: &str = "a parallel loop has more than `usize::MAX` iterations";

/// The first value, the step and the length of a range, if that fits.
#[inline(always)]
fn measure<I: Integer>(mut range: impl Iterator<Item = I>) -> (I, I, Option<usize>) {
    let len = range.size_hint().1;
    let first = range.next().unwrap_or(I::ZERO);
    let step = range.next().unwrap_or(first).minus(first);
    // A range that gives no length spans more than any step, so it had both values.
    (first, step, len.or_else(|| count_wide(range)?.checked_add(2)))
}

/// The length of a range that spans more than `usize::MAX` values. With a step it may have few, but knows only a lower
/// bound, so this skips that many until the rest is narrow. One skip is enough for 64-bit integers on a 64-bit machine.
#[cold]
fn count_wide(mut range: impl Iterator) -> Option<usize> {
    let mut skipped = 0usize;
    loop {
        match range.size_hint() {
            (_, Some(rest)) => return skipped.checked_add(rest),
            (at_least, None) => {
                skipped = skipped.checked_add(at_least)?;
                range.nth(at_least - 1);
            }
        }
    }
}

/// A step of one is a constant, which lets the compiler drop bounds checks and vectorise.
macro_rules! ranges {
    ($($range:ty: $has_step:literal),+) => {$(
        impl<I: Integer> Lend<'_> for $range {
            type Item = I;
        }

        // SAFETY: the items are plain values.
        unsafe impl<I: Integer> Open for $range where Self: Iterator<Item = I> {
            type View = (I, I);
            type Batch = ();

            #[inline(always)]
            fn open(self, _: &mut Opener) -> ((I, I), usize) {
                let (first, step, len) = measure(self);
                ((first, step), len.expect(TOO_LONG))
            }

            #[inline(always)]
            unsafe fn item<'x>(&(first, step): &(I, I), index: usize) -> I where Self: 'x {
                first.advanced(if $has_step { step } else { I::ONE }, index)
            }
        }
    )+};
}

ranges! {
    Range<I>: false, RangeInclusive<I>: false,
    StepBy<Range<I>>: true, StepBy<RangeInclusive<I>>: true,
    Rev<Range<I>>: true, Rev<RangeInclusive<I>>: true,
    StepBy<Rev<Range<I>>>: true, StepBy<Rev<RangeInclusive<I>>>: true,
    Rev<StepBy<Range<I>>>: true, Rev<StepBy<RangeInclusive<I>>>: true
}

/// The source that [`collapse`] makes.
#[derive(Clone, Debug)]
pub struct Collapse<I, const N: usize>([Range<I>; N]);

/// Nested loops as one, from the outermost in. Each item is the array of their indices.
///
/// ```
/// # use omp_core::*;
/// let mut table = [0; 6];
/// team().for_each((collapse([1..3, 1..4]), &mut table), |_, ([i, j], cell)| *cell = i * j);
/// assert_eq!(table, [1, 2, 3, 2, 4, 6]);
/// ```
pub fn collapse<I: Integer, const N: usize>(ranges: [Range<I>; N]) -> Collapse<I, N> {
    const { assert!(N > 0, "`collapse` needs at least one range") };
    Collapse(ranges)
}

#[derive(Clone, Copy)]
pub struct Nest<I, const N: usize> {
    loops: [(I, usize); N],
    /// The indices at which the current run of the innermost loop starts, and their position.
    row: ([I; N], usize),
}

impl<I: Integer, const N: usize> Lend<'_> for Collapse<I, N> {
    type Item = [I; N];
}

// SAFETY: the items are plain values.
unsafe impl<I: Integer, const N: usize> Open for Collapse<I, N>
where
    Range<I>: Iterator<Item = I>,
{
    type View = Nest<I, N>;
    type Batch = ();

    #[inline(always)]
    fn open(self, _: &mut Opener) -> (Nest<I, N>, usize) {
        let loops = self.0.map(measure);
        let is_empty = loops.iter().any(|&(_, _, len)| len == Some(0));
        let loops = loops.map(|(first, _, len)| (first, if is_empty { 0 } else { len.expect(TOO_LONG) }));
        let len = loops.iter().try_fold(1usize, |product, &(_, len)| product.checked_mul(len));
        (Nest { loops, row: ([I::ZERO; N], 0) }, len.expect(TOO_LONG))
    }

    #[inline(always)]
    fn seek(nest: &mut Nest<I, N>, index: usize) -> usize {
        let mut rest = index;
        for depth in (1..N).rev() {
            let (first, len) = nest.loops[depth];
            nest.row.0[depth] = first.advanced(I::ONE, rest % len);
            rest /= len;
        }
        nest.row.0[0] = nest.loops[0].0.advanced(I::ONE, rest);
        nest.row.1 = index;
        nest.loops[N - 1].1 - index % nest.loops[N - 1].1
    }

    #[inline(always)]
    unsafe fn item<'x>(nest: &Nest<I, N>, index: usize) -> [I; N]
    where
        Self: 'x,
    {
        let (mut indices, position) = nest.row;
        indices[N - 1] = indices[N - 1].advanced(I::ONE, index - position);
        indices
    }
}
