//! Collections whose elements a loop moves out.
//!
//! Invariant: an element's bit is set just when a piece has the duty to drop it. A piece flips its bits once when it
//! starts, and flips back those of the elements that it has not reached. Relaxed: the loop's end orders all of that
//! before `close`, which drops the elements whose bits are clear.

use std::mem::needs_drop;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{array, vec};

use super::{Lend, Open, Opener};

const WORD: usize = usize::BITS as usize;

pub struct OwnedElements<T> {
    /// Its length is zero, so that it only frees the memory.
    buffer: Vec<T>,
    len: usize,
    /// A bit for each element, or none if they need no drop.
    taken: Box<[AtomicUsize]>,
}

impl<T> OwnedElements<T> {
    fn open(mut buffer: Vec<T>) -> ((NonNull<T>, NonNull<Self>), usize) {
        let len = buffer.len();
        let words = if needs_drop::<T>() { len.div_ceil(WORD) } else { 0 };
        let taken = (0..words).map(|_| AtomicUsize::new(0)).collect();
        // SAFETY: the elements are left to the bits.
        unsafe { buffer.set_len(0) };
        let first = NonNull::new(buffer.as_mut_ptr()).expect("a `Vec` is never null");
        ((first, Box::leak(Box::new(Self { buffer, len, taken })).into()), len)
    }

    fn flip(&self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let count = (WORD - start % WORD).min(end - start);
            self.taken[start / WORD].fetch_xor(usize::MAX >> (WORD - count) << (start % WORD), Relaxed);
            start += count;
        }
    }
}

impl<T> Drop for OwnedElements<T> {
    /// Gathers what is left at the front, so that the `Vec` drops all of it even if one element's drop panics.
    fn drop(&mut self) {
        let (first, mut left) = (self.buffer.as_mut_ptr(), 0);
        for (word, bits) in self.taken.iter_mut().map(|bits| *bits.get_mut()).enumerate() {
            if bits == usize::MAX {
                continue;
            }
            for bit in (0..WORD.min(self.len - word * WORD)).filter(|bit| bits >> bit & 1 == 0) {
                // SAFETY: the element is still there, and its new place is its own or has been vacated.
                unsafe { first.add(word * WORD + bit).copy_to(first.add(left), 1) };
                left += 1;
            }
        }
        // SAFETY: that many elements are now at the front.
        unsafe { self.buffer.set_len(left) };
    }
}

macro_rules! owned {
    ($([$($generics:tt)*] $source:ty, $into_vec:expr;)+) => {$(
        impl<T, $($generics)*> Lend<'_> for $source {
            type Item = T;
        }

        // SAFETY: each index is one element, and the source is `Send` just when its items are.
        unsafe impl<T, $($generics)*> Open for $source {
            type View = (NonNull<T>, NonNull<OwnedElements<T>>);
            type Batch = ();

            const MOVES_ITEMS: bool = true;

            #[inline]
            fn open(self, _: &mut Opener) -> (Self::View, usize) {
                OwnedElements::open($into_vec(self))
            }

            unsafe fn close((_, elements): Self::View) {
                // SAFETY: `open` has leaked this box, and nobody uses it any more.
                drop(unsafe { Box::from_raw(elements.as_ptr()) });
            }

            #[inline(always)]
            unsafe fn item<'x>((first, _): &Self::View, index: usize) -> T where Self: 'x {
                // SAFETY: the caller has taken the element, and reads it once.
                unsafe { first.add(index).read() }
            }

            #[inline(always)]
            unsafe fn hand_over((_, elements): &Self::View, indices: Range<usize>) {
                if needs_drop::<T>() && !indices.is_empty() {
                    // SAFETY: the items exist, so the view is open.
                    unsafe { elements.as_ref() }.flip(indices);
                }
            }
        }
    )+};
}

owned! {
    [] Vec<T>, std::convert::identity;
    [] Box<[T]>, Vec::from;
    [const N: usize] [T; N], Vec::from;
    [] vec::IntoIter<T>, Vec::from_iter;
    [const N: usize] array::IntoIter<T, N>, Vec::from_iter;
}
