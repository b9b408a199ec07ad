//! Cells for records that several threads can reach. With these a record is `Sync` by the compiler's own rules.

use std::cell::{Cell, UnsafeCell};

/// A value that any thread may read, and that changes only while no other thread can reach it.
#[derive(Default)]
#[repr(transparent)]
pub struct FrozenCell<T>(UnsafeCell<T>);

// SAFETY: only `set` and `get_mut` write, and their callers rule out any other access.
unsafe impl<T: Send + Sync> Sync for FrozenCell<T> {}

impl<T> FrozenCell<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        *self.get_ref()
    }

    #[inline(always)]
    pub fn get_ref(&self) -> &T {
        // SAFETY: the callers of `get_mut` promise that no such reference is in use.
        unsafe { &*self.0.get() }
    }

    /// # Safety
    /// Nothing else uses the value, or a reference to it, while the result is in use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub unsafe fn get_mut(&self) -> &mut T {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0.get() }
    }

    /// # Safety
    /// As for [`Self::get_mut`].
    #[inline(always)]
    pub unsafe fn set(&self, value: T) {
        // SAFETY: the caller's promise.
        *unsafe { self.get_mut() } = value;
    }
}

/// A cell that only the record's present owner may use.
#[derive(Default)]
#[repr(transparent)]
pub struct OwnerCell<T>(Cell<T>);

// SAFETY: the one way to the value is `as_owner`, whose caller is the only thread to use it.
unsafe impl<T: Send> Sync for OwnerCell<T> {}

impl<T> OwnerCell<T> {
    pub const fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    /// # Safety
    /// No other thread writes to the cell while the result is in use, or reads it while the caller writes.
    #[inline(always)]
    pub unsafe fn as_owner(&self) -> &Cell<T> {
        &self.0
    }
}
