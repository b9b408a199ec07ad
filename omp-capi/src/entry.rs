//! `entry!`: exports C entry points under their symbol versions, and captures the caller's [`Site`].

use omp_core::site::Site;

/// Defines and exports `unsafe extern "C"` functions. It is in scope throughout the crate.
///
/// ```text
/// entry! {
///     fn omp_get_thread_num() -> c_int { .. }                  // The symbol is the function itself.
///     fn __kmpc_barrier(site; loc: *const Ident, _gtid: i32) { .. }  // `site` is the caller's `Site`.
///     fn GOMP_loop_static_next | GOMP_loop_guided_next(site; ..) { .. }  // Names for one address.
///     fn [__kmpc_dispatch_next_ $suffix](site; ..) { .. }      // The pieces are joined into one name.
///     fn __kmpc_fork_call(site, variadic; a: A, b: B, c: C, d: D, e: E, f: F) { .. }
///     fn __kmpc_atomic_cmplx8_add(site, floats; .., value: Complex<f64>) { .. }
/// }
/// ```
///
/// The site travels in the first two floating-point argument registers. So an entry that has a site and also takes
/// floating-point values must say `floats`, and may take two registers of them.
///
/// A `variadic` entry declares exactly six integers or pointers, and finds the rest at [`stack_arguments`].
///
/// Attributes cover the whole entry, which suits docs, `cfg` and lints. The names are not Rust items: an entry point
/// never calls another. Symbol versions come from [`crate::versions`].
macro_rules! entry {
    ($(
        $(#[$attribute:meta])*
        fn $name:tt $(| $alias:tt)* ($($parameters:tt)*) $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$attribute])*
        const _: () = {
            $crate::entry::define!($name ($($parameters)*) ($($result)?) $body);

            // The assembler must see these lines together with the function. It does, since rustc puts all that is
            // nested in one item in one object file.
            mod symbols {
                $($crate::entry::alias!($alias, $name);)*
                $crate::entry::version!($name);
                $($crate::entry::version!($alias);)*
            }
        };
    )*};
}

macro_rules! symbol {
    ([$($piece:tt)+]) => { concat!($($crate::entry::symbol!($piece)),+) };
    ($name:tt) => { stringify!($name) };
}

macro_rules! define {
    ($name:tt ($site:ident $(, $kind:ident)?; $($parameters:tt)*) ($($result:ty)?) $body:block) => {
        unsafe extern "C" fn body(return_address: f64, cfa: f64, $($parameters)*) $(-> $result)? {
            let $site = $crate::entry::site(return_address, cfa);
            $body
        }

        // SAFETY: the shim leaves the caller's arguments where `body` expects them, and the name is an OpenMP one.
        #[unsafe(naked)]
        #[unsafe(export_name = $crate::entry::symbol!($name))]
        unsafe extern "C" fn shim() {
            ::core::arch::naked_asm!(".cfi_startproc", $crate::entry::shim!($($kind)?), ".cfi_endproc", body = sym body)
        }
    };
    ($name:tt ($($parameters:tt)*) ($($result:ty)?) $body:block) => {
        #[unsafe(export_name = $crate::entry::symbol!($name))]
        unsafe extern "C" fn body($($parameters)*) $(-> $result)? $body
    };
}

macro_rules! alias {
    ($alias:tt, $name:tt) => {
        ::core::arch::global_asm!(
            concat!(".globl ", $crate::entry::symbol!($alias)),
            concat!(".set ", $crate::entry::symbol!($alias), ", ", $crate::entry::symbol!($name)),
        );
    };
}

/// Gives a function or static its symbol versions. It must be defined in the same module.
macro_rules! version {
    ($name:tt) => {
        #[cfg(omp_symbol_versions)]
        ::core::arch::global_asm!(
            ".set .Lversions, {versions}",
            concat!(".irp version, ", gnu_version_list!()),
            ".if .Lversions & 1",
            concat!(".symver ", $crate::entry::symbol!($name), ", ", $crate::entry::symbol!($name), "@\\version"),
            ".endif",
            ".set .Lversions, .Lversions >> 1",
            ".endr",
            concat!(".symver ", $crate::entry::symbol!($name), ", ", $crate::entry::symbol!($name), "@@@VERSION"),
            versions = const $crate::versions::gnu_versions($crate::entry::symbol!($name)),
        );
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! shim {
    ($(variadic)?) => {
        "movq xmm0, qword ptr [rsp]
         lea rax, [rsp + 8]
         movq xmm1, rax
         jmp {body}"
    };
    (floats) => {
        concat!("movaps xmm2, xmm0\n movaps xmm3, xmm1\n", $crate::entry::shim!())
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! shim {
    (@site) => {
        "fmov d0, x30
         mov x9, sp
         fmov d1, x9\n"
    };
    () => {
        concat!($crate::entry::shim!(@site), "b {body}")
    };
    (floats) => {
        concat!("fmov d2, d0\n fmov d3, d1\n", $crate::entry::shim!())
    };
    // Stores the seventh and eighth arguments just below the ninth, which takes a frame.
    (variadic) => {
        concat!(
            $crate::entry::shim!(@site),
            "stp x29, x30, [sp, #-32]!
             .cfi_def_cfa_offset 32
             .cfi_offset x29, -32
             .cfi_offset x30, -24
             mov x29, sp
             stp x6, x7, [sp, #16]
             bl {body}
             ldp x29, x30, [sp], #32
             .cfi_def_cfa_offset 0
             .cfi_restore x29
             .cfi_restore x30
             ret"
        )
    };
}

pub(crate) use {alias, define, shim, symbol, version};

/// Decodes the two registers that a shim filled.
#[inline(always)]
pub fn site(return_address: f64, cfa: f64) -> Site {
    Site { return_address: return_address.to_bits() as usize, cfa: cfa.to_bits() as usize, location: None }
}

/// Where the seventh and later arguments of a `variadic` entry lie, one word each, until it returns.
#[inline(always)]
pub fn stack_arguments(site: Site) -> *const usize {
    let stored_by_shim = if cfg!(target_arch = "aarch64") { 2 } else { 0 };
    std::ptr::with_exposed_provenance::<usize>(site.cfa).wrapping_sub(stored_by_shim)
}
