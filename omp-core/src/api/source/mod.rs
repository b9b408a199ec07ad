//! What loops run over.
//!
//! A source is opened into a view, which any member can index. Different indices give items that do not overlap, so a
//! loop is sound as long as no two threads are given one index.

mod adapters;
mod lines;
mod ranges;
mod slices;

use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

pub use adapters::{Indexed, indexed};
pub use lines::{Lines, lines};
pub use ranges::{Collapse, Integer, collapse};
pub(super) use slices::ChunkView;
pub use slices::{Chunks, ChunksMut, Windows, chunks, chunks_mut, windows};

use super::shared::Opener;
use super::{Item, Lend, Task};

/// What a loop runs over. It cannot be implemented outside this crate.
///
/// | Source | Item |
/// |---|---|
/// | `a..b` and `a..=b` of any integer type, also with `.step_by(n)` and `.rev()` | The integer |
/// | `&[T]`, `&Vec<T>`, `&[T; N]`, `slice.iter()`; a reference to a `Box`, `Arc` or `Rc` of a slice | `&T` |
/// | `&mut [T]`, `&mut Vec<T>`, `&mut [T; N]`, `&mut Box<[T]>`, `slice.iter_mut()` | `&mut T` |
/// | [`chunks`], [`chunks_mut`] | `&[T]`, `&mut [T]` |
/// | [`windows`] | `&[T]` |
/// | [`lines`] | `&str` |
/// | [`collapse`] | An array of indices |
/// | [`indexed`] | The position, and the item |
/// | A tuple of up to eight sources of one length | A tuple of their items |
/// | `iter()`, `iter_mut()` and `chunks_mut(n)` of a [`Shared`](crate::Shared) slice | `&T`, `&mut T`, `&mut [T]` |
///
/// A mutable item is lent for one call of the body. A loop has at most `usize::MAX` iterations.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot run over `{Self}`",
    note = "write an integer range, `&v[..]`, `&mut v[..]`, `collapse(..)` or `lines(text)`",
    note = "for `v.chunks(n)`, `v.chunks_mut(n)` and `v.windows(n)`, write `chunks(&v, n)`, `chunks_mut(&mut v, n)` and \
            `windows(&v, n)`",
    note = "for `a.enumerate()` write `indexed(a)`, and for `a.zip(b)` write `(a, b)`"
)]
pub trait Source: Open {}

impl<S: Open> Source for S {}

/// The workings of a [`Source`].
///
/// # Safety
/// Items of different indices may be in use concurrently: on different threads if `Self: Send`, or if `open` has claimed them.
pub unsafe trait Open: Sized + for<'x> Lend<'x> {
    type View: Copy;

    const WRITES_SHARED: bool = false;

    /// Otherwise an index stands for any number of items, which only [`Self::try_fold`] can give.
    const HAS_ONE_ITEM_EACH: bool = true;

    /// Returns the view and the number of indices.
    #[track_caller]
    fn open(self, opener: &mut Opener) -> (Self::View, usize);

    /// Readies `view` for the items from `index` on, and returns for how many. Within those, `item` has no branch.
    #[inline(always)]
    fn seek(_view: &mut Self::View, _index: usize) -> usize {
        usize::MAX
    }

    /// # Safety
    /// `index` is below the length and covered by the last `seek`, and nobody else uses that item during `'x`.
    unsafe fn item<'x>(view: &Self::View, index: usize) -> Item<'x, Self>
    where
        Self: 'x;

    /// The one inner loop of the API. It is a counted loop over a local view, so that it vectorises.
    ///
    /// # Safety
    /// The indices are below the length, and nobody else uses their items meanwhile.
    #[inline(always)]
    unsafe fn try_fold<A, B>(
        mut view: Self::View,
        Range { mut start, end }: Range<usize>,
        cx: &Task,
        mut so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        while start < end {
            let stop = start + Self::seek(&mut view, start).min(end - start);
            for index in start..stop {
                // SAFETY: the caller's promise, and the item is lent for one call.
                so_far = step(so_far, cx, unsafe { Self::item(&view, index) })?;
            }
            start = stop;
        }
        ControlFlow::Continue(so_far)
    }
}

/// Stops the build where a loop needs to know each item's position, and the source cannot tell.
pub const fn demand_one_item_each<S: Open>() {
    assert!(S::HAS_ONE_ITEM_EACH, "`lines` cannot be indexed, zipped, scanned or ordered: collect the lines first");
}

/// An open source. It stands for the source's borrows.
pub struct Items<S: Source> {
    view: S::View,
    len: usize,
}

// SAFETY: `Open`'s promise.
unsafe impl<S: Source + Send> Sync for Items<S> {}

impl<S: Source> Items<S> {
    #[inline(always)]
    #[track_caller]
    pub fn open(source: S, opener: &mut Opener) -> Self {
        let (view, len) = source.open(opener);
        Self { view, len }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Those of `indices` that exist. Members that disagree about a loop's length can be given others.
    ///
    /// # Safety
    /// Nobody else uses these items while the piece is run.
    #[inline(always)]
    pub unsafe fn piece(&self, indices: Range<usize>) -> Piece<'_, S> {
        Piece { items: self, indices: indices.start..indices.end.min(self.len) }
    }
}

/// Consecutive items that one thread has to itself.
pub struct Piece<'a, S: Source> {
    items: &'a Items<S>,
    indices: Range<usize>,
}

impl<S: Source> Piece<'_, S> {
    #[inline(always)]
    pub(super) fn start(&self) -> usize {
        self.indices.start
    }

    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.indices.end
    }

    #[inline(always)]
    pub(super) fn try_fold<A, B>(
        self,
        cx: &Task,
        so_far: A,
        step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        // SAFETY: the indices exist, and are this piece's alone.
        unsafe { S::try_fold(self.items.view, self.indices, cx, so_far, step) }
    }

    #[inline(always)]
    pub(super) fn fold<A>(self, cx: &Task, start: A, mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> A) -> A {
        let ControlFlow::Continue(result) =
            self.try_fold(cx, start, |so_far, cx, item| ControlFlow::<Infallible, A>::Continue(step(so_far, cx, item)));
        result
    }

    #[inline(always)]
    pub fn for_each<R>(self, cx: &Task, mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> R) {
        self.fold(cx, (), |(), cx, item| drop(body(cx, item)));
    }
}
