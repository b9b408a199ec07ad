//! Sources that are made of others.

use std::ops::{ControlFlow, Range};

use super::{IndexKind, Item, Items, Lend, Open, Opener, Pace, Source, Task, fold_by_index};
use crate::api::lend::for_each_tuple;

/// The source that [`indexed`] makes.
#[derive(Clone, Debug)]
pub struct Indexed<S>(S);

/// Pairs each item with its position, as `enumerate` does.
pub fn indexed<S: Source>(source: S) -> Indexed<S> {
    Indexed(source)
}

impl<'x, S: Lend<'x>> Lend<'x> for Indexed<S> {
    type Item = (usize, Item<'x, S>);
}

// SAFETY: the items are those of `S`.
unsafe impl<S: Open> Open for Indexed<S> {
    type View = S::View;
    type Batch = S::Batch;

    const INDEX_KIND: IndexKind = {
        assert!(
            !matches!(S::INDEX_KIND, IndexKind::Uneven),
            "`lines` cannot be indexed: write `indexed(stream(text.lines()))`"
        );
        S::INDEX_KIND
    };
    const WRITES_SHARED: bool = S::WRITES_SHARED;
    const MOVES_ITEMS: bool = S::MOVES_ITEMS;

    #[inline(always)]
    fn open(self, opener: &mut Opener) -> (S::View, usize) {
        self.0.open(opener)
    }

    #[inline(always)]
    fn open_for<R>(self, opener: &mut Opener, run: impl FnOnce(S::View, usize) -> R) -> R {
        self.0.open_for(opener, run)
    }

    #[inline(always)]
    unsafe fn close(view: S::View) {
        // SAFETY: the caller's promise.
        unsafe { S::close(view) }
    }

    #[inline(always)]
    fn seek(view: &mut S::View, index: usize) -> usize {
        S::seek(view, index)
    }

    #[inline(always)]
    unsafe fn item<'x>(view: &S::View, index: usize) -> Item<'x, Self>
    where
        Self: 'x,
    {
        // SAFETY: the caller's promise.
        (index, unsafe { S::item(view, index) })
    }

    #[inline(always)]
    unsafe fn hand_over(view: &S::View, indices: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { S::hand_over(view, indices) }
    }

    #[inline(always)]
    unsafe fn pull(view: &S::View, pace: &mut Pace, block: usize) -> Option<(Range<usize>, S::Batch)> {
        // SAFETY: the caller's promise.
        unsafe { S::pull(view, pace, block) }
    }

    #[inline(always)]
    unsafe fn stop(view: &S::View) {
        // SAFETY: the caller's promise.
        unsafe { S::stop(view) }
    }

    #[inline(always)]
    unsafe fn try_fold<A, B>(
        view: S::View,
        (indices, batch): (Range<usize>, S::Batch),
        cx: &Task,
        so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        if const { matches!(Self::INDEX_KIND, IndexKind::ByIndex) } {
            // SAFETY: the caller's promise.
            return unsafe { fold_by_index::<Self, A, B>(view, indices, cx, so_far, step) };
        }
        let first = (indices.start, so_far);
        // SAFETY: the caller's promise.
        let flow = unsafe {
            S::try_fold(view, (indices, batch), cx, first, |(index, so_far), cx, item| {
                step(so_far, cx, (index, item)).map_continue(|so_far| (index + 1, so_far))
            })
        };
        flow.map_continue(|(_, so_far)| so_far)
    }
}

#[inline(always)]
#[track_caller]
fn common_length<const N: usize>(lengths: [usize; N]) -> usize {
    assert!(lengths == [lengths[0]; N], "zipped sources must have one length, but these have {lengths:?}");
    lengths[0]
}

const fn demand_access_by_index<S: Open>() {
    assert!(
        matches!(S::INDEX_KIND, IndexKind::ByIndex),
        "`lines`, `stream` and `from_rayon` cannot be in a tuple: zip the iterators, as in `stream(a.zip(b))`"
    );
}

macro_rules! zip {
    ($($name:ident $index:tt),+) => {
        // SAFETY: the items are those of the parts, which all have the same length.
        unsafe impl<$($name: Open),+> Open for ($($name,)+) {
            type View = ($($name::View,)+);
            type Batch = ();

            const WRITES_SHARED: bool = $($name::WRITES_SHARED)||+;
            const MOVES_ITEMS: bool = $($name::MOVES_ITEMS)||+;

            #[inline(always)]
            fn open(self, opener: &mut Opener) -> (Self::View, usize) {
                const { $(demand_access_by_index::<$name>();)+ }
                // As `Items`, the parts are closed if a later step panics.
                let parts = ($(Items::open(self.$index, opener),)+);
                let len = common_length([$(parts.$index.len()),+]);
                (($(parts.$index.into_view(),)+), len)
            }

            #[inline(always)]
            unsafe fn close(view: Self::View) {
                // SAFETY: the caller's promise. As `Items`, all parts are closed even if one panics.
                drop(unsafe { ($(Items::<$name>::from_view(view.$index),)+) });
            }

            #[inline(always)]
            unsafe fn hand_over(view: &Self::View, indices: Range<usize>) {
                // SAFETY: the caller's promise.
                unsafe { $($name::hand_over(&view.$index, indices.clone());)+ }
            }

            #[inline(always)]
            fn seek(view: &mut Self::View, index: usize) -> usize {
                usize::MAX $(.min($name::seek(&mut view.$index, index)))+
            }

            #[inline(always)]
            unsafe fn item<'x>(view: &Self::View, index: usize) -> Item<'x, Self> where Self: 'x {
                // SAFETY: the caller's promise.
                unsafe { ($($name::item(&view.$index, index),)+) }
            }
        }
    };
}
for_each_tuple!(zip);
