//! The symbols of LLVM's `libomptarget.so.22.1`. All are relayed, so that [`crate::handover`] can pass them on.

/// Like `entry!`, for entry points that are all relayed. One that takes no `site` can leave it out.
macro_rules! relayed {
    ($($(#[$attribute:meta])* fn $name:tt $(| $alias:tt)* ($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        relayed!(@each [$name $($alias)*] [$(#[$attribute])*] ($($parameters)*) [$($result)?] $body);
    )*};
    // Each name needs a relay of its own.
    (@each [$($name:tt)*] $attributes:tt $parameters:tt $result:tt $body:block) => {
        $(relayed!(@one $name $attributes $parameters $result $body);)*
    };
    (@one $name:tt [$($attribute:tt)*] ($site:ident; $($parameters:tt)*) [$($result:ty)?] $body:block) => {
        entry! {
            $($attribute)*
            fn $name($site, relayed; $($parameters)*) $(-> $result)? $body
        }
    };
    (@one $name:tt $attributes:tt ($($parameters:tt)*) $($rest:tt)*) => {
        relayed!(@one $name $attributes (_site; $($parameters)*) $($rest)*);
    };
}

mod constructs;
mod devices;
mod interop;
mod libraries;
mod memory;

use omp_abi::entry::Caller;

/// Names this library in [`omp_abi::header::Represents`].
pub enum ThisLibrary {}

/// Gives a symbol LLVM's one version.
macro_rules! version {
    ($name:tt) => {
        ::core::arch::global_asm!(concat!(
            ".symver ",
            ::omp_abi::symbol!($name),
            ", ",
            ::omp_abi::symbol!($name),
            "@@@VERS1.0"
        ));
    };
}
pub(crate) use version;

#[inline(always)]
pub fn site(caller: Caller) -> Caller {
    caller
}
