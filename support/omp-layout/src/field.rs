//! Addresses and offsets that know what they lead to.

use core::hash::{Hash, Hasher};
use core::marker::PhantomData;

/// Where a `V` lies in a record `R`. The `V` is `u64` for an integer of any size, [`At`] for a pointer, or a record.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Field<R, V> {
    /// In bytes, from the start of the record.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    types: PhantomData<fn(R) -> V>,
}

impl<R, V> Field<R, V> {
    /// The field of `size` bytes at `offset`.
    pub const fn new(offset: usize, size: usize) -> Self {
        Self { offset: offset as u32, size: size as u32, types: PhantomData }
    }
}

/// The address of a record `R` in the target.
#[derive(Clone, Copy)]
pub struct At<R>(pub u64, PhantomData<fn() -> R>);

impl<R> At<R> {
    /// The address, unless it is null.
    pub fn non_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }
}

impl<R> From<u64> for At<R> {
    fn from(address: u64) -> Self {
        Self(address, PhantomData)
    }
}

impl<R> PartialEq for At<R> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<R> Eq for At<R> {}

impl<R> Hash for At<R> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
