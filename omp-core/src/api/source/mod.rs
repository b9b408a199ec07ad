//! What loops run over.
//!
//! A source is opened into a view, which any member can index. Different indices give items that do not overlap, so a
//! loop is sound as long as no two threads are given one index. Where items are moved out, no index may be given twice.

mod adapters;
mod contiguous;
#[cfg(feature = "rayon-iter")]
mod from_rayon;
mod items;
mod lines;
mod mistakes;
mod owned;
mod ranges;
mod slices;
mod stream;

use std::ops::{ControlFlow, Range};

pub use adapters::{Indexed, indexed};
#[cfg(feature = "rayon-iter")]
pub use from_rayon::{FromRayon, from_rayon};
pub use items::{Items, Piece, Puller, Strides};
pub use lines::{Lines, lines};
pub use ranges::{Collapse, Integer, collapse};
pub(super) use slices::ChunkView;
pub use slices::{Chunks, ChunksMut, Windows, chunks, chunks_mut, windows};
use stream::Pace;
pub use stream::{Stream, stream};

use super::shared::Opener;
use super::{Item, Lend, Task};

/// What a loop runs over. It cannot be implemented outside this crate.
///
/// | Source | Item |
/// |---|---|
/// | `a..b` and `a..=b` of any integer type, also with `.step_by(n)` and `.rev()` | The integer |
/// | `slice.iter()`; `&v` of a slice, array, `Vec`, `Cow` or `SmallVec`, also behind references, `Box`, `Arc`, `Rc`, `LazyLock` or a lock's guard | `&T` |
/// | `slice.iter_mut()`; `&mut v` of a slice, array, `Vec` or `SmallVec`, also behind `&mut` or `Box` | `&mut T` |
/// | `Vec<T>`, `Box<[T]>`, `[T; N]`, and their `into_iter()` | `T` |
/// | [`chunks`], [`chunks_mut`] | `&[T]`, `&mut [T]` |
/// | [`windows`] | `&[T]` |
/// | [`lines`] | `&str` |
/// | [`stream`] of any iterator | The iterator's |
/// | `from_rayon` of an indexed parallel iterator, with the feature `rayon-iter` | The iterator's |
/// | [`collapse`] | An array of indices |
/// | [`indexed`] | The position, and the item |
/// | A tuple of up to eight sources of one length | A tuple of their items |
/// | `iter()`, `iter_mut()` and `chunks_mut(n)` of a [`Shared`](crate::Shared) slice | `&T`, `&mut T`, `&mut [T]` |
///
/// For any other type that dereferences to a slice, write `&v[..]` or `&mut v[..]`.
///
/// A mutable item is lent for one call of the body. A loop has at most `usize::MAX` iterations.
///
/// A loop drops the owned items that it skips. In a [`Member`](crate::Member)'s loop, those include the other members'
/// shares of this member's `Vec`. A scan goes over its items twice, so it takes no owned source:
///
/// ```compile_fail,E0080
/// # use omp_core::*;
/// team().inclusive_scan([1, 2, 3], op::Sum, |_, x| x, |_, _, _| ());
/// ```
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot run over `{Self}`",
    label = "not a source",
    note = "write an integer range, `&v[..]`, `&mut v[..]`, `v.into_iter()`, or `stream(iterator)` for any other iterator",
    note = "for `v.chunks(n)`, `v.chunks_mut(n)`, `v.windows(n)` and `text.lines()`, write `chunks(&v, n)`, \
            `chunks_mut(&mut v, n)`, `windows(&v, n)` and `lines(text)`",
    note = "for `a.enumerate()` write `indexed(a)`, for `a.zip(b)` write `(a, b)`, and for `a.map(f)` call `f` in the body"
)]
pub trait Source: Open {}

#[diagnostic::do_not_recommend]
impl<S: Open> Source for S {}

/// What a source's indices stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum IndexKind {
    /// One item each, which [`Open::item`] gives.
    ByIndex,
    /// One item each, which only [`Open::try_fold`] gives.
    ByRange,
    /// Any number of items each, which only [`Open::try_fold`] gives.
    Uneven,
    /// No items, but the right to [pull](Open::pull) them.
    Pulled,
}

/// The workings of a [`Source`].
///
/// # Safety
/// Items of different indices may be in use concurrently: on different threads if `Self: Send`, or if `open` has claimed them.
pub unsafe trait Open: Sized + for<'x> Lend<'x> {
    type View: Copy;

    /// The items that a piece of a stream carries. Other sources have `()`.
    type Batch: Default;

    const INDEX_KIND: IndexKind = IndexKind::ByIndex;

    const WRITES_SHARED: bool = false;

    /// Whether the body takes the items for good.
    const MOVES_ITEMS: bool = false;

    const HAS_ONE_ITEM_EACH: bool = matches!(Self::INDEX_KIND, IndexKind::ByIndex | IndexKind::ByRange);

    const IS_STREAM: bool = matches!(Self::INDEX_KIND, IndexKind::Pulled);

    /// Returns the view and the number of indices.
    #[track_caller]
    fn open(self, opener: &mut Opener) -> (Self::View, usize);

    /// Like [`Self::open`], for a view that may be valid only until `run` returns.
    #[inline(always)]
    #[track_caller]
    fn open_for<R>(self, opener: &mut Opener, run: impl FnOnce(Self::View, usize) -> R) -> R {
        let (view, len) = self.open(opener);
        run(view, len)
    }

    /// Drops what the view owns.
    ///
    /// # Safety
    /// This is the last use of the view and its copies.
    #[inline(always)]
    unsafe fn close(_view: Self::View) {}

    /// Readies `view` for the items from `index` on, and returns for how many. Within those, `item` has no branch.
    #[inline(always)]
    fn seek(_view: &mut Self::View, _index: usize) -> usize {
        usize::MAX
    }

    /// # Safety
    /// `index` is below the length and covered by the last `seek`, and nobody else uses that item during `'x`. If the
    /// source moves its items, the caller has [taken](Self::hand_over) this one, and asks for it once.
    unsafe fn item<'x>(_view: &Self::View, _index: usize) -> Item<'x, Self>
    where
        Self: 'x,
    {
        unreachable!("only a source with access by index is asked for one item")
    }

    /// Passes the duty to drop these items from the view to the caller, or back.
    ///
    /// # Safety
    /// The items exist, nobody else uses them, and none has been moved out.
    #[inline(always)]
    unsafe fn hand_over(_view: &Self::View, _indices: Range<usize>) {}

    /// A stream's next items, with their positions. They are `block` items, unless that is zero or the stream ends.
    ///
    /// # Safety
    /// The view is open.
    unsafe fn pull(_view: &Self::View, _pace: &mut Pace, _block: usize) -> Option<(Range<usize>, Self::Batch)> {
        None
    }

    /// Makes a stream give no more items.
    ///
    /// # Safety
    /// The view is open.
    #[inline(always)]
    unsafe fn stop(_view: &Self::View) {}

    /// Runs `step` on the items of these indices, or on those of a stream's batch.
    ///
    /// # Safety
    /// The indices are below the length, and nobody else uses their items meanwhile; nor ever, if they are moved.
    #[inline(always)]
    unsafe fn try_fold<A, B>(
        view: Self::View,
        (indices, _): (Range<usize>, Self::Batch),
        cx: &Task,
        so_far: A,
        step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        // SAFETY: the caller's promise.
        unsafe { fold_by_index::<Self, A, B>(view, indices, cx, so_far, step) }
    }
}

const UNROLLED: usize = 8;

/// The one inner loop of the API. It is a counted loop over a local view, so that it vectorises.
///
/// # Safety
/// As for [`Open::try_fold`].
#[inline(always)]
unsafe fn fold_by_index<S: Open, A, B>(
    mut view: S::View,
    Range { mut start, end }: Range<usize>,
    cx: &Task,
    mut so_far: A,
    mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> ControlFlow<B, A>,
) -> ControlFlow<B, A> {
    // SAFETY: the caller's promise.
    unsafe { S::hand_over(&view, start..end) };
    let mut unused = UnusedItems::<S>(view, start..end);
    while start < end {
        let stop = start + S::seek(&mut view, start).min(end - start);
        macro_rules! visit {
            ($indices:expr) => {
                for index in $indices {
                    unused.1.start = index + 1;
                    // SAFETY: the caller's promise, and the item is lent for one call.
                    so_far = step(so_far, cx, unsafe { S::item(&view, index) })?;
                }
            };
        }
        // The compiler neither vectorises nor unrolls a loop that can break, unless it knows its length.
        while size_of::<Option<B>>() > 0 && stop - start >= UNROLLED {
            visit!((0..UNROLLED).map(|offset| start + offset));
            start += UNROLLED;
        }
        visit!(start..stop);
        start = stop;
    }
    ControlFlow::Continue(so_far)
}

/// The items that a piece has taken and not used yet. They go back to the view if it ends early.
struct UnusedItems<S: Open>(S::View, Range<usize>);

impl<S: Open> Drop for UnusedItems<S> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: they are the piece's, and it has not asked for them.
        unsafe { S::hand_over(&self.0, self.1.clone()) }
    }
}

/// Stops the build of an ordered loop whose iterations would not be the items.
pub const fn demand_one_item_each<S: Open>() {
    assert!(S::HAS_ONE_ITEM_EACH, "`ordered` cannot run over `lines` or `stream`: collect the items first");
}

/// Stops the build of a scan whose source cannot give each item twice.
pub const fn demand_repeatable<S: Open>() {
    assert!(
        S::HAS_ONE_ITEM_EACH && !S::MOVES_ITEMS,
        "a scan goes over its items twice: put them in a `Vec`, and pass `&v` or `&mut v`"
    );
}

/// Stops the build of a member's loop in which each member would run all of its own source.
pub const fn demand_divisible<S: Open>() {
    assert!(!S::IS_STREAM, "each member would run all of its own `stream`: write `team().for_each(stream(..), ..)`");
}
