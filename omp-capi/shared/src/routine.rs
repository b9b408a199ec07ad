//! `routines!`: exports a routine that programs call by name, in its C and Fortran spellings.

use std::ffi::{CStr, c_char, c_int};

use crate::abi::list;

/// Like `entry!`, and also exports `name_`, which takes its arguments as Fortran passes them.
///
/// ```text
/// routines! {
///     fn omp_get_thread_num() -> u32 { .. }
///     fn omp_set_lock(site; lock: &Lock) { .. }
///     fn omp_set_num_threads | ompc_set_num_threads + _8_(count: c_int) { .. }
/// }
/// ```
///
/// A name after `|` is another for the C routine. `+ _8_` adds gfortran's form for programs whose integers have 8 bytes.
macro_rules! routines {
    ($(
        $(#[$attribute:meta])*
        fn $name:tt $(| $alias:tt)* $(+ $wide:ident)? ($($parameters:tt)*) $(-> $result:ty)? $body:block
    )*) => {$(
        entry! {
            $(#[$attribute])*
            fn $name $(| $alias)* ($($parameters)*) $(-> $result)? $body
        }
        routines!(@each [$(#[$attribute])*] $name [$($wide)?] ($($parameters)*) [$($result)?] $body);
    )*};
    (@each $attributes:tt $name:tt [] $($rest:tt)*) => {
        routines!(@fortran $attributes [$name _] Narrow $($rest)*);
    };
    (@each $attributes:tt $name:tt [$wide:ident] $($rest:tt)*) => {
        routines!(@each $attributes $name [] $($rest)*);
        routines!(@fortran $attributes [$name $wide] Wide $($rest)*);
    };
    (@fortran $attributes:tt $name:tt $form:ident ($site:ident; $($parameters:tt)*) $($rest:tt)*) => {
        routines!(@define $attributes $name $form [$site;] ($($parameters)*) $($rest)*);
    };
    (@fortran $attributes:tt $name:tt $form:ident $($rest:tt)*) => {
        routines!(@define $attributes $name $form [] $($rest)*);
    };
    (@define [$($attribute:tt)*] $name:tt $form:ident [$($site:tt)*] ($($parameter:ident: $type:ty),* $(,)?)
        [$($result:ty)?] $body:block) => {
        entry! {
            $($attribute)*
            fn $name($($site)* $($parameter: <$type as $crate::routine::Argument>::$form),*) $(-> $result)? {
                $(let $parameter: $type = $crate::routine::Passed::receive($parameter);)*
                $body
            }
        }
    };
}

/// How Fortran passes what C passes as this type.
pub trait Argument: Sized {
    type Narrow: Passed<Self>;
    type Wide: Passed<Self>;
}

/// An argument as it arrives from Fortran.
pub trait Passed<T> {
    fn receive(self) -> T;
}

/// The address of a scalar, which Fortran never leaves null.
#[repr(transparent)]
pub struct ByReference<T>(*const T);

impl<T: Copy> Passed<T> for ByReference<T> {
    fn receive(self) -> T {
        // SAFETY: only Fortran callers make these, and each lasts for its call.
        unsafe { *self.0 }
    }
}

/// A default integer or logical of 8 bytes.
#[repr(transparent)]
pub struct WideInteger(ByReference<i64>);

impl Passed<c_int> for WideInteger {
    fn receive(self) -> c_int {
        self.0.receive().clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int
    }
}

impl Argument for c_int {
    type Narrow = ByReference<Self>;
    type Wide = WideInteger;
}

/// Declares types that have a kind of their own in Fortran, whatever the size of its integers.
macro_rules! scalars {
    ($($type:ty),+) => {$(
        impl $crate::routine::Argument for $type {
            type Narrow = $crate::routine::ByReference<Self>;
            type Wide = $crate::routine::ByReference<Self>;
        }
    )+};
}
scalars!(u32, usize);

/// Arrays and variables that the routine changes are addresses in both languages.
macro_rules! addresses {
    ($($type:ty),+) => {$(
        impl<T> Argument for $type {
            type Narrow = Self;
            type Wide = Self;
        }

        impl<T> Passed<Self> for $type {
            fn receive(self) -> Self {
                self
            }
        }
    )+};
}
addresses!(&T, &mut T, *const T, *mut T, Option<&mut T>);

/// A C string; empty if the pointer is null.
///
/// # Safety
/// `text` is null or a C string.
pub unsafe fn c_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// A Fortran string. Its length is a hidden argument after all the others.
///
/// # Safety
/// `text` has `len` bytes.
pub unsafe fn fortran_text(text: *const u8, len: usize) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { list(text, len) }).into_owned()
}
