//! Sources that are made of others.

use super::{Item, Lend, Open, Opener, Source, demand_one_item_each};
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

    const WRITES_SHARED: bool = S::WRITES_SHARED;

    #[inline(always)]
    fn open(self, opener: &mut Opener) -> (S::View, usize) {
        const { demand_one_item_each::<S>() };
        self.0.open(opener)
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
}

#[inline(always)]
#[track_caller]
fn common_length<const N: usize>(lengths: [usize; N]) -> usize {
    assert!(lengths == [lengths[0]; N], "zipped sources must have one length, but these have {lengths:?}");
    lengths[0]
}

macro_rules! zip {
    ($($name:ident $index:tt),+) => {
        // SAFETY: the items are those of the parts, which all have the same length.
        unsafe impl<$($name: Open),+> Open for ($($name,)+) {
            type View = ($($name::View,)+);

            const WRITES_SHARED: bool = $($name::WRITES_SHARED)||+;

            #[inline(always)]
            fn open(self, opener: &mut Opener) -> (Self::View, usize) {
                const { $(demand_one_item_each::<$name>();)+ }
                let parts = ($(self.$index.open(opener),)+);
                (($(parts.$index.0,)+), common_length([$(parts.$index.1),+]))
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
