//! Reduction operators.
//!
//! Each built-in one applies to the primitive types that have it, and element by element to arrays of those. [`Min`] and
//! [`Max`] also take an `Option` of any ordered type, and [`AnySum`] and [`AnyProduct`] whatever an iterator can sum or
//! multiply. A tuple of operators reduces a tuple of values.
//!
//! ```
//! # use omp_core::*;
//! let data = [3, -1, 4, 1];
//! assert_eq!(team().reduce(&data, (op::Min, op::Max), |_, &x| (x, x)), (-1, 4));
//! assert_eq!(team().fold(&data, op::Sum, |_, signs: &mut [u32; 2], &x| signs[(x < 0) as usize] += 1), [3, 1]);
//! assert_eq!(team().reduce(["fig", "pear", "apple"], op::Max, |_, word| Some(word)), Some("pear"));
//! ```

#![forbid(unsafe_code)]

use std::iter;
use std::num::Wrapping;
use std::time::Duration;

/// How partial results combine.
///
/// `combine` must be associative. Under some schedules it must commute too: see [the guide](crate#the-order-of-a-reduction).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of type `{T}`",
    label = "not an operator for `{T}`",
    note = "for `op::Min` or `op::Max` of any ordered type, have the body return `Some(value)`: the result is an `Option`",
    note = "for any `std::iter::Sum` write `op::AnySum`, and for any other operator `op::custom(identity, combine)`"
)]
pub trait Reduce<T> {
    /// The value that changes nothing when it is combined with another.
    fn identity(&self) -> T;

    /// The two values as one.
    fn combine(&self, left: T, right: T) -> T;

    /// Whether the order of the operands makes no difference. If so, a loop over a [`stream`](crate::stream) keeps one
    /// partial result for each thread, and otherwise it starts one for each batch of items.
    #[inline]
    fn commutes(&self) -> bool {
        false
    }
}

macro_rules! operators {
    ($(#[$doc:meta] $name:ident, |$left:ident, $right:ident| $combined:expr, { $($types:tt => $identity:expr),+ })+) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        $(operators!(@each $name $types, $identity, |$left, $right| $combined);)+

        #[diagnostic::do_not_recommend]
        impl<T, const N: usize> Reduce<[T; N]> for $name where Self: Reduce<T> {
            fn identity(&self) -> [T; N] {
                std::array::from_fn(|_| self.identity())
            }

            #[inline]
            fn combine(&self, left: [T; N], right: [T; N]) -> [T; N] {
                let mut right = right.into_iter();
                left.map(|left| self.combine(left, right.next().expect("the arrays have one length")))
            }

            #[inline]
            fn commutes(&self) -> bool {
                Reduce::<T>::commutes(self)
            }
        }
    )+};
    (@each $name:ident integers, $($rest:tt)+) => {
        operators!(@each $name [i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize], $($rest)+);
    };
    (@each $name:ident wrapping, $($rest:tt)+) => {
        operators!(@each $name [Wrapping<i32>, Wrapping<i64>, Wrapping<u32>, Wrapping<u64>, Wrapping<usize>], $($rest)+);
    };
    (@each $name:ident [$($type:ty),+], $identity:expr, |$left:ident, $right:ident| $combined:expr) => {$(
        const _: () = {
            type Value = $type;

            #[diagnostic::do_not_recommend]
            impl Reduce<Value> for $name {
                #[inline]
                fn identity(&self) -> Value {
                    $identity
                }

                #[inline]
                fn combine(&self, $left: Value, $right: Value) -> Value {
                    $combined
                }

                #[inline]
                fn commutes(&self) -> bool {
                    true
                }
            }
        };
    )+};
}

operators! {
    /// `+`
    Sum, |a, b| a + b, { integers => 0, wrapping => Wrapping(0), [f32, f64] => 0.0, [Duration] => Duration::ZERO }
    /// `*`
    Product, |a, b| a * b, { integers => 1, wrapping => Wrapping(1), [f32, f64] => 1.0 }
    /// The least. Like `f64::min`, it ignores a NaN.
    Min, |a, b| a.min(b), { integers => Value::MAX, [f32, f64] => Value::INFINITY }
    /// The greatest. Like `f64::max`, it ignores a NaN.
    Max, |a, b| a.max(b), { integers => Value::MIN, [f32, f64] => Value::NEG_INFINITY }
    /// `&`
    BitAnd, |a, b| a & b, { integers => !0, [bool] => true }
    /// `|`
    BitOr, |a, b| a | b, { integers => 0, [bool] => false }
    /// `^`
    BitXor, |a, b| a ^ b, { integers => 0, [bool] => false }
    /// `&&`
    And, |a, b| a && b, { [bool] => true }
    /// `||`
    Or, |a, b| a || b, { [bool] => false }
}

macro_rules! optional {
    ($($name:ident $method:ident),+) => {$(
        /// For any ordered type. Such a type has no identity, so the body wraps its value in `Some`. Of equal
        /// values, `Min` gives the first and `Max` the last, as an iterator's methods do.
        impl<T: Ord> Reduce<Option<T>> for $name {
            #[inline]
            fn identity(&self) -> Option<T> {
                None
            }

            #[inline]
            fn combine(&self, left: Option<T>, right: Option<T>) -> Option<T> {
                left.into_iter().chain(right).$method()
            }
        }
    )+};
}

optional!(Min min, Max max);

// Coherence forbids these impls on `Sum` and `Product`, beside those for arrays.
macro_rules! by_iterator {
    ($($(#[$doc:meta])+ $name:ident, $trait:ident::$method:ident;)+) => {$(
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl<T: iter::$trait> Reduce<T> for $name {
            #[inline]
            fn identity(&self) -> T {
                iter::empty().$method()
            }

            #[inline]
            fn combine(&self, left: T, right: T) -> T {
                iter::once(left).chain(iter::once(right)).$method()
            }
        }
    )+};
}

by_iterator! {
    /// The sum of any type that implements [`iter::Sum`].
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().reduce(&[1u8, 2, 3], op::AnySum, |_, n| n.checked_sub(1)), Some(3));
    /// ```
    AnySum, Sum::sum;
    /// The product of any type that implements [`iter::Product`].
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().reduce(&[1u8, 0, 3], op::AnyProduct, |_, n| n.checked_sub(1)), None);
    /// ```
    AnyProduct, Product::product;
}

/// The operator that [`custom`] makes.
#[derive(Clone, Copy, Debug)]
pub struct Custom<I, C>(I, C);

/// An operator from its two functions: OpenMP's `declare reduction`.
///
/// ```
/// # use omp_core::*;
/// let concatenate = op::custom(String::new, |left, right| left + &right);
/// assert_eq!(team().reduce(1..6, concatenate, |_, i| i.to_string()), "12345");
/// ```
pub const fn custom<T, I: Fn() -> T, C: Fn(T, T) -> T>(identity: I, combine: C) -> Custom<I, C> {
    Custom(identity, combine)
}

impl<T, I: Fn() -> T, C: Fn(T, T) -> T> Reduce<T> for Custom<I, C> {
    #[inline]
    fn identity(&self) -> T {
        self.0()
    }

    #[inline]
    fn combine(&self, left: T, right: T) -> T {
        self.1(left, right)
    }
}

/// The operator that [`elementwise`] makes.
#[derive(Clone, Copy, Debug)]
pub struct Elementwise<O>(usize, O);

/// Applies `op` to each element of a `Vec` of `len` elements: OpenMP's reduction over an array section.
///
/// ```
/// # use omp_core::*;
/// let bins = team().fold(0..90usize, op::elementwise(3, op::Sum), |_, bins: &mut Vec<u32>, i| bins[i % 3] += 1);
/// assert_eq!(bins, [30; 3]);
/// ```
pub const fn elementwise<O>(len: usize, op: O) -> Elementwise<O> {
    Elementwise(len, op)
}

impl<T, O: Reduce<T>> Reduce<Vec<T>> for Elementwise<O> {
    fn identity(&self) -> Vec<T> {
        (0..self.0).map(|_| self.1.identity()).collect()
    }

    fn combine(&self, left: Vec<T>, right: Vec<T>) -> Vec<T> {
        let (len, lengths) = (self.0, [left.len(), right.len()]);
        assert!(lengths == [len; 2], "a reduction over {len} elements was given vectors of lengths {lengths:?}");
        left.into_iter().zip(right).map(|(left, right)| self.1.combine(left, right)).collect()
    }

    #[inline]
    fn commutes(&self) -> bool {
        self.1.commutes()
    }
}

impl<T, O: Reduce<T>> Reduce<T> for &O {
    #[inline]
    fn identity(&self) -> T {
        O::identity(self)
    }

    #[inline]
    fn combine(&self, left: T, right: T) -> T {
        O::combine(self, left, right)
    }

    #[inline]
    fn commutes(&self) -> bool {
        O::commutes(self)
    }
}

macro_rules! tuples {
    ($(($($op:ident $value:ident $index:tt),+))+) => {$(
        impl<$($value, $op: Reduce<$value>),+> Reduce<($($value,)+)> for ($($op,)+) {
            #[inline]
            fn identity(&self) -> ($($value,)+) {
                ($(self.$index.identity(),)+)
            }

            #[inline]
            fn combine(&self, left: ($($value,)+), right: ($($value,)+)) -> ($($value,)+) {
                ($(self.$index.combine(left.$index, right.$index),)+)
            }

            #[inline]
            fn commutes(&self) -> bool {
                $(self.$index.commutes())&&+
            }
        }
    )+};
}

tuples! {
    (A S 0)
    (A S 0, B T 1)
    (A S 0, B T 1, C U 2)
    (A S 0, B T 1, C U 2, D V 3)
    (A S 0, B T 1, C U 2, D V 3, E W 4)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6)
    (A S 0, B T 1, C U 2, D V 3, E W 4, F X 5, G Y 6, H Z 7)
}
