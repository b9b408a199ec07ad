//! The array sections of `target update` that are not contiguous.

use std::ops::Range;

use super::Item;
use crate::failure::Result;

/// Far more than any array has.
const MOST_DIMENSIONS: usize = 256;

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
    /// The compiler passes their number as the size, unless the last length is no constant. Then it passes that many
    /// elements' bytes.
    fn dimensions(&self) -> &[Dimension] {
        let first = self.begin as *const Dimension;
        // SAFETY: a strided item begins at an array of dimensions, and the search stops at the last of them.
        let mut prefixes = (2..=MOST_DIMENSIONS).map(|count| unsafe { omp_abi::list(first, count) });
        let is_whole = |dimensions: &&[Dimension]| {
            matches!(dimensions, [.., innermost, Dimension { offset: 0, count: 1, stride }]
                if self.size == dimensions.len() || self.size == innermost.count.wrapping_mul(*stride))
        };
        prefixes.find(is_whole).unwrap_or_default()
    }

    /// Visits the contiguous runs of a strided item.
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>) -> Result) -> Result {
        let dimensions = self.dimensions();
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
