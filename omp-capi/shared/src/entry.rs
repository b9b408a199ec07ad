//! What [`omp_abi::entry!`] asks of this library, and the way to a variadic entry point's arguments.

use omp_abi::entry::Caller;
use omp_engine::site::Site;

/// Names this library in [`omp_abi::header::Represents`].
pub enum ThisLibrary {}

/// Gives a function or static its symbol versions. It must be defined in the same module.
macro_rules! version {
    ($name:tt) => {
        #[cfg(feature = "symbol-versions")]
        ::core::arch::global_asm!(
            ".set .Lversions, {versions}",
            concat!(".irp version, ", ::omp_abi::gnu_version_list!()),
            ".if .Lversions & 1",
            concat!(".symver ", ::omp_abi::symbol!($name), ", ", ::omp_abi::symbol!($name), "@\\version"),
            ".endif",
            ".set .Lversions, .Lversions >> 1",
            ".endr",
            concat!(".symver ", ::omp_abi::symbol!($name), ", ", ::omp_abi::symbol!($name), "@@@VERSION"),
            versions = const ::omp_abi::versions::gnu_versions(::omp_abi::symbol!($name)),
        );
    };
}

pub(crate) use version;

/// The caller, as the engine takes it.
#[inline(always)]
pub fn site(caller: Caller) -> Site {
    Site { return_address: caller.return_address, cfa: caller.cfa, location: None }
}

/// Like [`site`], as the offload library takes it.
pub fn caller(Site { return_address, cfa, .. }: Site) -> Caller {
    Caller { return_address, cfa }
}

/// Where the seventh and later arguments of a `variadic` entry lie, one word each, until it returns.
#[inline(always)]
pub fn stack_arguments(site: Site) -> *const usize {
    let stored_by_shim = if cfg!(target_arch = "aarch64") { 2 } else { 0 };
    std::ptr::with_exposed_provenance::<usize>(site.cfa).wrapping_sub(stored_by_shim)
}
