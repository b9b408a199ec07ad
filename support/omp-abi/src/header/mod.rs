//! `omp.h` in Rust, and the check that ties the entry points to it.
//!
//! cbindgen makes the header from [`source`], in `omp-capi`'s `header` test. [`entry!`](crate::entry!) looks up each
//! name that it exports, and compiles only if each of the entry's types [`Represents`] the one that is declared.
#![forbid(unsafe_code)]
#![expect(non_camel_case_types, reason = "the names are OpenMP's")]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

/// Makes each routine a type, which a pair of parameters and a result can represent.
macro_rules! declare {
    ($(pub fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)+) => {
        pub const NAMES: &[&str] = &[$(stringify!($name)),+];
        pub const SOURCE: &str = stringify!(unsafe extern "C" { $(pub fn $name($($parameter: $type),*) $(-> $result)?;)+ });
        $(
            pub struct $name;

            impl Declared for Numbered<{ number(stringify!($name)) }> {
                type Routine = $name;
            }

            impl<Parameters, Result, Library> Represents<$name, Library> for (Parameters, Result)
            where
                Parameters: Represents<$crate::type_list!($($type),*), Library>,
                Result: Represents<$crate::result_type!($($result)?), Library>,
            {
            }
        )+
    };
}

mod routines;
mod types;

/// The names of the routines.
pub use routines::NAMES;
pub use types::*;

/// The declarations, as cbindgen takes them.
pub fn source() -> String {
    include_str!("types.rs").replace("#[repr(usize)]", "#[repr(C)]") + routines::SOURCE
}

/// A type that an entry point may have where the header has `C`.
///
/// `Library` is the calling crate's `entry::ThisLibrary`. It lets that crate implement this for the engine's types.
#[diagnostic::on_unimplemented(message = "an entry point has `{Self}` where omp.h has `{C}`")]
pub trait Represents<C, Library> {}

/// `represents!(Type as omp_x_t, ..)` lets this crate's entry points take a `Type` for an `omp_x_t`, of the same size.
/// With `within`, it is stored in the program's variable, which may be larger.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "each library has its own types")]
macro_rules! represents {
    (within $($type:ty as $c:ident),+ $(,)?) => {$(
        impl $crate::header::Represents<$crate::header::$c, crate::entry::ThisLibrary> for $type {}
        const _: () = assert!(size_of::<$type>() <= size_of::<$crate::header::$c>());
        const _: () = assert!(align_of::<$type>() <= align_of::<$crate::header::$c>());
    )+};
    ($($type:ty as $c:ident),+ $(,)?) => {$(
        $crate::represents!(within $type as $c);
        const _: () = assert!(size_of::<$type>() == size_of::<$crate::header::$c>());
    )+};
}

macro_rules! plain_types {
    ($($type:ty: $($c:ty),+;)+) => {$($(
        impl<Library> Represents<$c, Library> for $type {}
        const _: () = assert!(size_of::<$type>() == size_of::<$c>());
    )+)+};
}

plain_types! {
    (): ();
    f64: f64;
    c_int: c_int, omp_interop_property_t, omp_interop_rc_t;
    u32: c_int, omp_sched_t, omp_proc_bind_t, omp_sync_hint_t, omp_pause_resource_t;
    usize: usize, omp_intptr_t, omp_interop_t;
    Option<NonNull<u8>>: *mut c_void;
    // What pointers lead to.
    i8: c_char;
    u8: c_char, c_void;
    c_void: c_void;
}

// An array of these is read as clang's, which are one word each.
impl<Library> Represents<omp_depend_t, Library> for usize {}

macro_rules! pointers {
    ($($c:ty: $($type:ty),+;)+) => {$(
        // An address that is not followed here, such as a device's.
        impl<C, Library> Represents<$c, Library> for usize {}
        $(impl<T: Represents<C, Library>, C, Library> Represents<$c, Library> for $type {})+
    )+};
}

pointers! {
    *const C: *const T, &T;
    *mut C: *const T, &T, *mut T, &mut T, Option<&mut T>, NonNull<T>;
}

// A list of parameters is its first and the rest.
impl<T, Rest, C, CRest, Library> Represents<(C, CRest), Library> for (T, Rest)
where
    T: Represents<C, Library>,
    Rest: Represents<CRest, Library>,
{
}

/// Fails to compile if the header declares `name`, and with other types.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "each library has its own types")]
macro_rules! check_signature {
    ($name:tt ($site:ident $(, $kind:ident)?; $($parameters:tt)*) $result:tt) => {
        $crate::check_signature!($name ($($parameters)*) $result);
    };
    ($name:tt ($($($binding:ident)* $(_)?: $type:ty),* $(,)?) ($($result:ty)?)) => {
        const _: () = $crate::header::check::<
            ($crate::type_list!($($type),*), $crate::result_type!($($result)?)),
            $crate::header::Numbered<{ $crate::header::number($crate::symbol!($name)) }>,
            crate::entry::ThisLibrary,
        >();
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! type_list {
    () => { () };
    ($first:ty $(, $rest:ty)*) => { ($first, $crate::type_list!($($rest),*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! result_type {
    () => {
        ()
    };
    ($type:ty) => {
        $type
    };
}

#[doc(hidden)]
pub const fn check<Signature: Represents<Name::Routine, Library>, Name: Declared, Library>() {}

/// A symbol, by its [`number`]. A macro can join pieces into a string, but not into the name of a type.
#[doc(hidden)]
pub struct Numbered<const NUMBER: usize>;

#[doc(hidden)]
pub trait Declared {
    type Routine;
}

/// A symbol that the header lacks, which may have any type.
#[doc(hidden)]
pub struct Undeclared;

impl Declared for Numbered<{ NAMES.len() }> {
    type Routine = Undeclared;
}

impl<Signature, Library> Represents<Undeclared, Library> for Signature {}

/// The index of `name` in [`NAMES`], or else their number.
#[doc(hidden)]
pub const fn number(name: &str) -> usize {
    // Most symbols are the compilers' own, and searching for each would slow the build.
    let mut index = if matches!(name.as_bytes(), [b'o', .., b'a'..=b'z']) { 0 } else { NAMES.len() };
    // `==` is not `const`, and no two names differ only in case.
    while index < NAMES.len() && !NAMES[index].eq_ignore_ascii_case(name) {
        index += 1;
    }
    index
}
