//! Slices, by element, in chunks and in windows.

use std::ptr::NonNull;
use std::slice::{Iter, IterMut};

use super::contiguous::{Contiguous, ContiguousMut, HasElements};
use super::{Lend, Open, Opener};

macro_rules! elements {
    ($([$($holder:ident: $bound:ident)?] $source:ty, |$this:ident| $slice:expr => $item:ty, $borrow:ident;)+) => {$(
        impl<'x, 'a, T: 'a, $($holder: HasElements<Element = T> + ?Sized)?> Lend<'x> for $source {
            type Item = $item;
        }

        // SAFETY: each index is one element, and the source is `Send` just when its items are.
        unsafe impl<'a, T: 'a, $($holder: $bound<Element = T> + ?Sized)?> Open for $source {
            type View = NonNull<T>;
            type Batch = ();

            #[inline(always)]
            fn open(self, _: &mut Opener) -> (NonNull<T>, usize) {
                let $this = self;
                let slice: NonNull<[T]> = $slice.into();
                (slice.cast(), slice.len())
            }

            #[inline(always)]
            unsafe fn item<'x>(first: &NonNull<T>, index: usize) -> <Self as Lend<'x>>::Item where Self: 'x {
                // SAFETY: the caller's promise.
                unsafe { first.add(index).$borrow() }
            }
        }
    )+};
}

elements! {
    [C: Contiguous] &'a C, |holder| C::elements(holder) => &'a T, as_ref;
    [] Iter<'a, T>, |elements| elements.as_slice() => &'a T, as_ref;
    [C: ContiguousMut] &'a mut C, |holder| C::elements_mut(holder) => &'x mut T, as_mut;
    [] IterMut<'a, T>, |elements| elements.into_slice() => &'x mut T, as_mut;
}

/// A slice, cut into chunks.
pub struct ChunkView<T> {
    slice: NonNull<[T]>,
    size: usize,
}

impl<T> Copy for ChunkView<T> {}

impl<T> Clone for ChunkView<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> ChunkView<T> {
    /// Returns the view and the number of chunks.
    #[inline(always)]
    #[track_caller]
    pub fn new(slice: NonNull<[T]>, size: usize) -> (Self, usize) {
        assert!(size > 0, "a chunk needs at least one element");
        (Self { slice, size }, slice.len().div_ceil(size))
    }

    /// # Safety
    /// The chunk exists.
    #[inline(always)]
    pub unsafe fn chunk(&self, index: usize) -> NonNull<[T]> {
        let start = index * self.size;
        // SAFETY: the chunk starts within the slice.
        let first = unsafe { self.slice.cast::<T>().add(start) };
        NonNull::slice_from_raw_parts(first, self.size.min(self.slice.len() - start))
    }
}

/// The source that [`chunks`] makes.
#[derive(Debug)]
pub struct Chunks<'a, T>(&'a [T], usize);

/// The source that [`chunks_mut`] makes.
#[derive(Debug)]
pub struct ChunksMut<'a, T>(&'a mut [T], usize);

/// A slice in chunks of `size` elements, of which the last may be shorter. A loop panics if `size` is zero.
pub fn chunks<T>(slice: &[T], size: usize) -> Chunks<'_, T> {
    Chunks(slice, size)
}

/// A mutable slice in chunks of `size` elements, such as the rows of a matrix. The last may be shorter. A loop panics
/// if `size` is zero.
pub fn chunks_mut<T>(slice: &mut [T], size: usize) -> ChunksMut<'_, T> {
    ChunksMut(slice, size)
}

macro_rules! chunked {
    ($($source:ident => $item:ty, $borrow:ident;)+) => {$(
        impl<'x, 'a, T> Lend<'x> for $source<'a, T> {
            type Item = $item;
        }

        // SAFETY: chunks do not overlap, and the source is `Send` just when its items are.
        unsafe impl<T> Open for $source<'_, T> {
            type View = ChunkView<T>;
            type Batch = ();

            #[inline(always)]
            fn open(self, _: &mut Opener) -> (ChunkView<T>, usize) {
                ChunkView::new(self.0.into(), self.1)
            }

            #[inline(always)]
            unsafe fn item<'x>(view: &ChunkView<T>, index: usize) -> <Self as Lend<'x>>::Item where Self: 'x {
                // SAFETY: the caller's promise.
                unsafe { view.chunk(index).$borrow() }
            }
        }
    )+};
}

chunked! {
    Chunks => &'a [T], as_ref;
    ChunksMut => &'x mut [T], as_mut;
}

/// The source that [`windows`] makes.
#[derive(Debug)]
pub struct Windows<'a, T>(&'a [T], usize);

/// Each `size` consecutive elements of a slice, as [`slice::windows`] gives them. A loop panics if `size` is zero.
///
/// ```
/// # use omp_core::*;
/// assert_eq!(team().map(windows(&[1, 4, 9], 2), |_, pair| pair[1] - pair[0]), [3, 5]);
/// ```
pub fn windows<T>(slice: &[T], size: usize) -> Windows<'_, T> {
    Windows(slice, size)
}

impl<'a, T> Lend<'_> for Windows<'a, T> {
    type Item = &'a [T];
}

// SAFETY: the items are shared references, and the source is `Send` just when they are.
unsafe impl<'a, T> Open for Windows<'a, T> {
    type View = (&'a [T], usize);
    type Batch = ();

    #[inline(always)]
    fn open(self, _: &mut Opener) -> (Self::View, usize) {
        ((self.0, self.1), self.0.windows(self.1).len())
    }

    #[inline(always)]
    unsafe fn item<'x>(&(slice, size): &Self::View, index: usize) -> <Self as Lend<'x>>::Item
    where
        Self: 'x,
    {
        // SAFETY: the caller's promise.
        unsafe { slice.get_unchecked(index..index + size) }
    }
}
