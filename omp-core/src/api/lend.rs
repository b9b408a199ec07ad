//! Values that are lent to a body for one call.

#![forbid(unsafe_code)]

/// Names what a [`Source`](crate::Source) or a shared buffer lends to a body for the lifetime `'x`.
///
/// The second parameter is never given. It limits `for<'x>` to lifetimes that `Self` outlives, where a generic
/// associated type would force borrowed data to be `'static`.
pub trait Lend<'x, Bound = &'x Self> {
    /// What the body receives.
    type Item;
}

/// What `S` lends for `'x`.
pub type Item<'x, S> = <S as Lend<'x>>::Item;

/// Calls a macro for each size of tuple, with a type parameter and an index for each element.
macro_rules! for_each_tuple {
    ($macro:ident) => {
        $macro!(A 0);
        $macro!(A 0, B 1);
        $macro!(A 0, B 1, C 2);
        $macro!(A 0, B 1, C 2, D 3);
        $macro!(A 0, B 1, C 2, D 3, E 4);
        $macro!(A 0, B 1, C 2, D 3, E 4, F 5);
        $macro!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $macro!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(super) use for_each_tuple;

macro_rules! lend_tuple {
    ($($name:ident $index:tt),+) => {
        impl<'x, $($name: Lend<'x>),+> Lend<'x> for ($($name,)+) {
            type Item = ($(Item<'x, $name>,)+);
        }
    };
}
for_each_tuple!(lend_tuple);

impl Lend<'_> for () {
    type Item = ();
}
