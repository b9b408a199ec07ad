//! An open source, and the pieces in which threads take its items.

use std::convert::Infallible;
use std::mem::ManuallyDrop;
use std::ops::{ControlFlow, Range};

use super::{Item, Opener, Pace, Source, Task};

/// An open source. It stands for the source's borrows, and owns the items that no piece has moved out.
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

    /// Opens a combined loop's source for the time of `run`. Unlike [`Self::open`], it takes rayon's iterators too.
    ///
    /// # Safety
    /// `run` drops the items before it ends.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn open_for<R>(source: S, run: impl FnOnce(Self) -> R) -> R {
        source.open_for(
            &mut Opener::without_team(),
            #[inline(always)]
            |view, len| run(Self { view, len }),
        )
    }

    /// The number of indices. A stream's are turns: a thread that gets any becomes a [`Puller`].
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Those of `indices` that exist. Members that disagree about a loop's length can be given others.
    ///
    /// Of a stream, the piece is whatever its thread can pull, and its start and end mean nothing.
    ///
    /// # Safety
    /// Nobody else uses these items while the piece is run. If the source moves its items, no other piece has them.
    #[inline(always)]
    pub unsafe fn piece(&self, indices: Range<usize>) -> Piece<'_, S> {
        Piece { items: self, indices: indices.start..indices.end.min(self.len), batch: None }
    }

    /// One thread's pieces of a stream. Unless `block` is zero, they are blocks of that many items.
    #[inline(always)]
    pub fn puller(&self, block: usize) -> Puller<'_, S> {
        Puller { items: self, pace: Pace::default(), block }
    }

    /// The view, which the caller is to close.
    #[inline(always)]
    pub(super) fn into_view(self) -> S::View {
        ManuallyDrop::new(self).view
    }

    /// Items that only close `view`.
    ///
    /// # Safety
    /// As for [`Open::close`](super::Open::close).
    #[inline(always)]
    pub(super) unsafe fn from_view(view: S::View) -> Self {
        Self { view, len: 0 }
    }
}

impl<S: Source> Drop for Items<S> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: only pieces have copies of the view, and they borrow `self`.
        unsafe { S::close(self.view) }
    }
}

/// Takes pieces from a stream, whose starts and ends are the items' positions.
///
/// Dropping it ends the stream for all threads, so a panic or an error stops even an endless one. The items that are
/// then skipped come after all that it has given.
pub struct Puller<'a, S: Source> {
    items: &'a Items<S>,
    pace: Pace,
    block: usize,
}

impl<'a, S: Source> Iterator for Puller<'a, S> {
    type Item = Piece<'a, S>;

    #[inline(always)]
    fn next(&mut self) -> Option<Piece<'a, S>> {
        // SAFETY: the items are open while they are borrowed.
        let (indices, batch) = unsafe { S::pull(&self.items.view, &mut self.pace, self.block) }?;
        Some(Piece { items: self.items, indices, batch: Some(batch) })
    }
}

impl<S: Source> Drop for Puller<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the items are open while they are borrowed.
        unsafe { S::stop(&self.items.view) }
    }
}

/// Consecutive items that one thread has to itself.
pub struct Piece<'a, S: Source> {
    items: &'a Items<S>,
    indices: Range<usize>,
    batch: Option<S::Batch>,
}

impl<S: Source> Piece<'_, S> {
    #[inline(always)]
    pub(in crate::api) fn start(&self) -> usize {
        self.indices.start
    }

    #[inline(always)]
    pub(in crate::api) fn end(&self) -> usize {
        self.indices.end
    }

    /// Its first `len` indices, and the rest if there is any. A stream's piece stays whole.
    #[inline(always)]
    fn split(self, len: usize) -> (Self, Option<Self>) {
        if S::IS_STREAM || self.indices.len() <= len {
            return (self, None);
        }
        let part = |indices| Self { items: self.items, indices, batch: None };
        (part(self.start()..self.start() + len), Some(part(self.start() + len..self.end())))
    }

    #[inline(always)]
    pub(in crate::api) fn try_fold<A, B>(
        self,
        cx: &Task,
        so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        if const { S::IS_STREAM } && self.batch.is_none() {
            return self.items.puller(0).try_fold(so_far, |so_far, piece| piece.fold_own(cx, so_far, &mut step));
        }
        self.fold_own(cx, so_far, step)
    }

    #[inline(always)]
    fn fold_own<A, B>(
        self,
        cx: &Task,
        so_far: A,
        step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        // SAFETY: the indices exist, and are this piece's alone.
        unsafe { S::try_fold(self.items.view, (self.indices, self.batch.unwrap_or_default()), cx, so_far, step) }
    }

    #[inline(always)]
    pub(in crate::api) fn fold<A>(
        self,
        cx: &Task,
        start: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, S>) -> A,
    ) -> A {
        let ControlFlow::Continue(result) =
            self.try_fold(cx, start, |so_far, cx, item| ControlFlow::<Infallible, A>::Continue(step(so_far, cx, item)));
        result
    }

    #[inline(always)]
    pub fn for_each<R>(self, cx: &Task, mut body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> R) {
        self.fold(cx, (), |(), cx, item| drop(body(cx, item)));
    }
}

/// Pieces, cut so that a loop can look between them whether it has ended. A piece may be a thread's whole share, and a
/// look for each item would halve the speed of a search.
pub struct Strides<'a, S: Source, I> {
    pieces: I,
    rest: Option<Piece<'a, S>>,
    len: usize,
}

impl<S: Source, I> Strides<'_, S, I> {
    /// A thread starts with one item, in case they are long, and doubles that up to this many.
    const LONGEST: usize = 512;

    /// Unless the loop `can_end` early, the pieces stay whole.
    #[inline(always)]
    pub fn new(pieces: I, can_end: bool) -> Self {
        Self { pieces, rest: None, len: if can_end { 1 } else { usize::MAX } }
    }
}

impl<'a, S: Source, I: Iterator<Item = Piece<'a, S>>> Iterator for Strides<'a, S, I> {
    type Item = Piece<'a, S>;

    #[inline(always)]
    fn next(&mut self) -> Option<Piece<'a, S>> {
        let (stride, rest) = self.rest.take().or_else(|| self.pieces.next())?.split(self.len);
        self.rest = rest;
        if self.len < Self::LONGEST {
            self.len *= 2;
        }
        Some(stride)
    }
}
