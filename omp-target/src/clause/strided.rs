//! The array sections of `target update` that are not contiguous.

use std::ops::Range;

use super::Item;
use crate::failure::Result;

/// One subscript. The compiler adds a last one, whose stride is the size of an element.
#[repr(C)]
struct Dimension {
    /// The lower bound.
    offset: usize,
    count: usize,
    /// The bytes from one chosen element to the next.
    stride: usize,
}

impl Item {
    /// Visits the contiguous runs of a strided item.
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>) -> Result) -> Result {
        // SAFETY: a strided item begins at an array of dimensions, and its size is their number.
        let dimensions = unsafe { omp_abi::list(self.begin as *const Dimension, self.size) };
        let [outer @ .., innermost, element] = dimensions else { return Ok(()) };
        // The size of a row is not passed, so an outer bound has to be taken as counting strides.
        let outer_offset =
            outer.iter().fold(0, |sum: usize, outer| sum.wrapping_add(outer.offset.wrapping_mul(outer.stride)));
        let start = self.base.wrapping_add(outer_offset).wrapping_add(innermost.offset.wrapping_mul(element.stride));

        let (mut dimensions, mut run) = (&dimensions[..dimensions.len() - 1], element.stride);
        while let [rest @ .., last] = dimensions
            && (last.stride == run || last.count == 1)
        {
            (dimensions, run) = (rest, run.saturating_mul(last.count));
        }
        walk(dimensions, start, &mut |start| if run == 0 { Ok(()) } else { visit(start..start.saturating_add(run)) })
    }
}

fn walk(dimensions: &[Dimension], start: usize, visit: &mut impl FnMut(usize) -> Result) -> Result {
    let [first, rest @ ..] = dimensions else { return visit(start) };
    // A negative length chooses nothing.
    let count = first.count.cast_signed().max(0).cast_unsigned();
    (0..count).try_for_each(|index| walk(rest, start.wrapping_add(index.wrapping_mul(first.stride)), visit))
}
