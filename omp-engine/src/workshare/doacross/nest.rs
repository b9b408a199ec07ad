//! The shape of a doacross loop nest, as one member keeps it.

use std::cell::UnsafeCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::progress::Progress;

/// Holds a member's nest. A `RefCell` would add two stores to every wait and post.
#[derive(Default)]
pub(super) struct NestCell(UnsafeCell<LoopNest>);

impl NestCell {
    #[inline(always)]
    pub fn get(&self) -> &LoopNest {
        // SAFETY: it changes only as a loop begins or ends, and no reference outlasts one call within the loop.
        unsafe { &*self.0.get() }
    }

    pub fn change(&self, change: impl FnOnce(&mut LoopNest)) {
        // SAFETY: as in `get`.
        change(unsafe { &mut *self.0.get() });
    }
}

/// How a loop's rows are shared out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Sharing {
    #[default]
    Blocks,
    /// In turn, this many at a time.
    Chunks(u64),
    /// As members ask, in ascending order.
    Claims,
}

/// One loop of a doacross nest.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    /// Its variable's first value.
    pub start: i64,
    /// Its step.
    pub step: i64,
    /// Its number of iterations.
    pub trips: u64,
}

impl Dimension {
    #[inline(always)]
    pub(super) fn iteration(&self, value: i64) -> Option<u64> {
        let distance = value.wrapping_sub(self.start);
        let iteration = if self.step == 1 { distance } else { distance.checked_div(self.step)? };
        Some(iteration as u64).filter(|&iteration| iteration < self.trips)
    }
}

/// The loops, and what follows from them.
#[derive(Default)]
pub(super) struct LoopNest {
    /// From the outermost loop in.
    pub dimensions: SmallVec<[Dimension; 4]>,
    /// How many of the loops are collapsed into the worksharing one.
    pub collapsed: usize,
    /// None in a team of one.
    pub progress: Option<Arc<Progress>>,
    pub sharing: Sharing,
    pub rows: u64,
    pub row_len: u64,
    /// How far one row should be ahead of the next. All threads still fit in a row, twice over.
    pub lead: u64,
    /// The lengths of the two loops, if the nest is two that count from zero and only the first is shared out.
    pub plane: Option<[u64; 2]>,
}

impl LoopNest {
    /// The row and the place in it, unless the iteration lies outside the loops.
    #[inline(always)]
    pub fn locate(&self, index: impl Fn(usize) -> i64) -> Option<(u64, u64)> {
        if let Some([rows, row_len]) = self.plane {
            let (row, place) = (index(0) as u64, index(1) as u64);
            return (row < rows && place < row_len).then_some((row, place));
        }
        let (mut row, mut place) = (0, 0);
        for (depth, dimension) in self.dimensions.iter().enumerate() {
            let iteration = dimension.iteration(index(depth))?;
            if depth < self.collapsed {
                row = row * dimension.trips + iteration;
            } else {
                place = place * dimension.trips + iteration;
            }
        }
        Some((row, place))
    }
}
