//! The types that hold a slice, or point to one that does.
//!
//! They are listed, since coherence forbids an impl for every `Deref` beside the one for arrays. The list also keeps
//! loops sound: each type here is `Sync` only if its elements are, and each mutable one `Send` only if they are.

#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use smallvec::{Array, SmallVec};

/// What `Lend` asks for. It is a trait apart, since rustc reports a missing impl once, and that must be for `Source`.
pub trait HasElements {
    type Element;
}

pub trait Contiguous: HasElements {
    fn elements(&self) -> &[Self::Element];
}

pub trait ContiguousMut: Contiguous {
    fn elements_mut(&mut self) -> &mut [Self::Element];
}

macro_rules! contiguous {
    ($([$($generics:tt)*] $type:ty => $element:ty, $this:ident $(.$inner:ident)?;)+) => {$(
        impl<$($generics)*> HasElements for $type {
            type Element = $element;
        }

        impl<$($generics)*> Contiguous for $type {
            #[inline(always)]
            fn elements(&$this) -> &[$element] {
                contiguous!(@get $this $($inner)?)
            }
        }
    )+};
    (@get $this:ident) => { $this };
    (@get $this:ident $inner:ident) => { (**$this).$inner() };
}

contiguous! {
    [T] [T] => T, self;
    [T, const N: usize] [T; N] => T, self;
    [T] Vec<T> => T, self;
    [T: Clone] Cow<'_, [T]> => T, self;
    [A: Array] SmallVec<A> => A::Item, self;
    [C: Contiguous + ?Sized] &C => C::Element, self.elements;
    [C: Contiguous + ?Sized] &mut C => C::Element, self.elements;
    [C: Contiguous + ?Sized] Box<C> => C::Element, self.elements;
    [C: Contiguous + ?Sized] Arc<C> => C::Element, self.elements;
    [C: Contiguous + ?Sized] Rc<C> => C::Element, self.elements;
    [C: Contiguous + ?Sized] MutexGuard<'_, C> => C::Element, self.elements;
    [C: Contiguous + ?Sized] RwLockReadGuard<'_, C> => C::Element, self.elements;
    [C: Contiguous + ?Sized] RwLockWriteGuard<'_, C> => C::Element, self.elements;
    [C: Contiguous, F: FnOnce() -> C] LazyLock<C, F> => C::Element, self.elements;
}

macro_rules! contiguous_mut {
    ($([$($generics:tt)*] $type:ty, $this:ident $(.$inner:ident)?;)+) => {$(
        impl<$($generics)*> ContiguousMut for $type {
            #[inline(always)]
            fn elements_mut(&mut $this) -> &mut [Self::Element] {
                contiguous!(@get $this $($inner)?)
            }
        }
    )+};
}

contiguous_mut! {
    [T] [T], self;
    [T, const N: usize] [T; N], self;
    [T] Vec<T>, self;
    [A: Array] SmallVec<A>, self;
    [C: ContiguousMut + ?Sized] &mut C, self.elements_mut;
    [C: ContiguousMut + ?Sized] Box<C>, self.elements_mut;
}
