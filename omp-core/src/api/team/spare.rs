//! Filling a new `Vec` from several threads, each of which writes runs of its own.

use std::marker::PhantomData;

/// A `Vec` with room for its elements, and none yet.
pub struct SpareCapacity<T> {
    vector: Vec<T>,
    first: *mut T,
    len: usize,
}

// SAFETY: other threads only put values in, each in places of its own.
unsafe impl<T: Send> Sync for SpareCapacity<T> {}

/// Consecutive elements that have been written. It drops them unless it is kept.
pub struct FilledRun<'a, T> {
    first: *mut T,
    len: usize,
    spare: PhantomData<&'a SpareCapacity<T>>,
}

// SAFETY: it owns its elements.
unsafe impl<T: Send> Send for FilledRun<'_, T> {}

impl<T> SpareCapacity<T> {
    #[inline]
    pub fn new(len: usize) -> Self {
        let mut vector = Vec::with_capacity(len);
        Self { first: vector.as_mut_ptr(), vector, len }
    }

    /// # Safety
    /// The run stays within the length, and overlaps no other.
    #[inline(always)]
    pub unsafe fn fill_from(&self, index: usize) -> FilledRun<'_, T> {
        FilledRun { first: self.first.wrapping_add(index), len: 0, spare: PhantomData }
    }

    /// `filled` is the sum of what [`FilledRun::keep`] has returned.
    #[inline]
    pub fn into_vec(mut self, filled: Kept) -> Vec<T> {
        assert_eq!(filled.0, self.len, "a loop has skipped items");
        // SAFETY: runs do not overlap, so that many elements are all of them.
        unsafe { self.vector.set_len(self.len) };
        self.vector
    }
}

/// A number of elements that runs have left in place.
pub struct Kept(usize);

impl std::iter::Sum for Kept {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        Self(runs.map(|run| run.0).sum())
    }
}

impl<T> FilledRun<'_, T> {
    /// Adds a value at its end.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        // SAFETY: the promise made to `fill_from`.
        unsafe { self.first.add(self.len).write(value) };
        self.len += 1;
    }

    /// Moves its elements to a new run, which a loop can keep in registers.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        Self { len: std::mem::take(&mut self.len), ..*self }
    }

    /// Leaves the elements to the `Vec`.
    #[inline]
    pub fn keep(mut self) -> Kept {
        Kept(std::mem::take(&mut self.len))
    }
}

impl<T> Drop for FilledRun<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: these elements have been written, and are the run's own.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.first, self.len).drop_in_place() }
    }
}
