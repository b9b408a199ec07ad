//! The iterators that are most often passed as a source by mistake. None can be split without a copy or `unsafe` use
//! of its private fields.
//!
//! They are no sources, but they name their items. So the body still type-checks, and `Source` gives the only error.

#![forbid(unsafe_code)]

use std::{iter, slice, str};

use super::Lend;

macro_rules! mistakes {
    ($([$($generics:tt)*] $iterator:ty;)+) => {$(
        impl<$($generics)*> Lend<'_> for $iterator where Self: Iterator {
            type Item = <Self as Iterator>::Item;
        }
    )+};
}

mistakes! {
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T] slice::Windows<'_, T>;
    [] str::Lines<'_>;
    [I] iter::Enumerate<I>;
    [A, B] iter::Zip<A, B>;
    [I, F] iter::Map<I, F>;
    [I, F] iter::Filter<I, F>;
    [I] iter::Copied<I>;
    [I] iter::Cloned<I>;
}
