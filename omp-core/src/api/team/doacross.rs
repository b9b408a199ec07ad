//! Wavefronts: loops over a grid in which an iteration reads the elements of earlier ones.
//!
//! An element is written only by its own iteration, and read only by those that have waited for that to finish. Sinks
//! are lexicographically earlier, so the waits form no cycle.
//!
//! Progress belongs to the team, so a member in another loop could post for this one. No iteration starts, therefore,
//! until the grid's borrow state shows that every member has entered this very write, with its plan and shape.

use std::ptr::NonNull;

use super::member::Kind;
use super::worksharing::Ending;
use super::{Member, Wait, Worksharing};
use crate::api::body::{OnDrop, here, release};
use crate::api::loops::{Style, Turns, leave_if_failed};
use crate::api::nesting::check_region;
use crate::api::shared::Division;
use crate::api::{Shared, Task};
use crate::raw::{Dimension, Doacross};

impl Member<'_> {
    /// Runs `body` on each element of a grid of `shape`, once the elements at the offsets `sinks` are done. It is given
    /// the indices, the element, and those elements; one outside the grid is `None`.
    ///
    /// The grid is stored with its last index varying fastest. Members share the first index out, by `Cyclic(1)` unless
    /// a schedule is given. An element should be a tile with some microseconds of work.
    ///
    /// ```
    /// # use omp_core::*;
    /// let mut paths = vec![0u64; 8 * 8];
    /// team().share(&mut paths[..]).parallel(|cx, paths| {
    ///     cx.doacross(paths, [8, 8], [[-1, 0], [0, -1]], |_, _, cell, [up, left]| {
    ///         *cell = (up.unwrap_or(&0) + left.unwrap_or(&0)).max(1);
    ///     });
    /// });
    /// assert_eq!(paths[63], 3432);
    /// ```
    ///
    /// # Panics
    /// If `shape` does not match the grid's length, or a sink is not earlier.
    #[inline(always)]
    #[track_caller]
    pub fn doacross<T: Sync, const N: usize, const K: usize>(
        &mut self,
        grid: &Shared<[T]>,
        shape: [usize; N],
        sinks: [[isize; N]; K],
        body: impl FnMut(&Task, [usize; N], &mut T, [Option<&T>; K]),
    ) {
        self.worksharing::<Wait>().doacross(grid, shape, sinks, body);
    }
}

impl<W: Ending> Worksharing<'_, '_, W> {
    /// See [`Member::doacross`].
    #[inline(always)]
    #[track_caller]
    pub fn doacross<T: Sync, const N: usize, const K: usize>(
        self,
        grid: &Shared<[T]>,
        shape: [usize; N],
        sinks: [[isize; N]; K],
        mut body: impl FnMut(&Task, [usize; N], &mut T, [Option<&T>; K]),
    ) {
        const { assert!(N > 0, "a grid needs at least one dimension") };
        let thread = self.member.thread;
        let (plan, site) = (self.clauses.plan(thread, Style::Doacross), here());
        self.member.construct(Kind::Doacross, site, |cx| {
            check(grid.len(), &shape, &sinks);
            let first = grid.write(&mut cx.opener(Division::Loop(plan)), &shape).cast();
            // With no element, the other dimensions may still be vast.
            let rows = if grid.is_empty() { 0 } else { shape[0] };
            shape.into_iter().for_each(|len| cx.hash_word(len as u64));
            cx.note_loop(rows, plan, site);
            if grid.writers() != cx.num_threads() {
                cx.disagree("this `doacross`");
                release();
            }
            Doacross::begin(thread, shape.map(|len| Dimension { start: 0, step: 1, trips: len as u64 }));
            let end = OnDrop(|| Doacross::end(thread));
            let wavefront = Wavefront { first, shape, sinks };
            for row in Turns::begin(thread, rows, plan, site).flatten() {
                // SAFETY: all members run this loop over this grid, so the row is this member's alone.
                unsafe { wavefront.run_row(cx, row, &mut body) };
            }
            drop(end);
            cx.end::<W>(site);
        });
    }
}

fn check<const N: usize>(len: usize, shape: &[usize; N], sinks: &[[isize; N]]) {
    let elements = shape.iter().try_fold(usize::from(!shape.contains(&0)), |product, &len| product.checked_mul(len));
    assert!(elements == Some(len), "a `doacross` over {len} elements was given the shape {shape:?}");
    for sink in sinks {
        assert!(
            *sink < [0; N],
            "the `doacross` sink {sink:?} is not earlier: its first offset but zero must be negative"
        );
    }
}

struct Wavefront<T, const N: usize, const K: usize> {
    first: NonNull<T>,
    shape: [usize; N],
    sinks: [[isize; N]; K],
}

impl<T, const N: usize, const K: usize> Wavefront<T, N, K> {
    /// # Safety
    /// The row exists, and the current doacross loop has given it to this member.
    #[inline(always)]
    unsafe fn run_row(&self, cx: &Task, row: usize, body: &mut impl FnMut(&Task, [usize; N], &mut T, [Option<&T>; K])) {
        let mut at = [0; N];
        at[0] = row;
        loop {
            let sinks = self.sinks.map(|offsets| self.neighbour(at, offsets));
            sinks.iter().flatten().for_each(|sink| Doacross::wait(cx.thread, |depth| sink[depth] as i64));
            leave_if_failed(cx.thread);
            // SAFETY: each sink's iteration has finished, and nobody reads this element until it is posted.
            let (cell, sinks) =
                unsafe { (self.element(at).as_mut(), sinks.map(|sink| Some(self.element(sink?).as_ref()))) };
            body(cx, at, cell, sinks);
            check_region(cx.thread, cx.member());
            Doacross::post(cx.thread, |depth| at[depth] as i64);
            let Some(depth) = (1..N).rfind(|&depth| at[depth] + 1 < self.shape[depth]) else { return };
            at[depth] += 1;
            at[depth + 1..].fill(0);
        }
    }

    #[inline(always)]
    fn neighbour(&self, mut at: [usize; N], offsets: [isize; N]) -> Option<[usize; N]> {
        for depth in 0..N {
            at[depth] = at[depth].checked_add_signed(offsets[depth]).filter(|&index| index < self.shape[depth])?;
        }
        Some(at)
    }

    /// # Safety
    /// The indices lie within the shape.
    #[inline(always)]
    unsafe fn element(&self, at: [usize; N]) -> NonNull<T> {
        // SAFETY: the shape matches the grid's length.
        unsafe { self.first.add((0..N).fold(0, |position, depth| position * self.shape[depth] + at[depth])) }
    }
}
