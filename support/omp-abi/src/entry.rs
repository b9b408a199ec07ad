//! `entry!`: exports C entry points under their symbol versions, and captures the [`Caller`].

/// Defines and exports `unsafe extern "C"` functions.
///
/// ```text
/// entry! {
///     fn omp_get_thread_num() -> c_int { .. }                  // The symbol is the function itself.
///     fn __kmpc_barrier(site; loc: *const Ident, _gtid: i32) { .. }  // `site` tells who called.
///     fn GOMP_loop_static_next | GOMP_loop_guided_next(site; ..) { .. }  // Names for one address.
///     fn [__kmpc_dispatch_next_ $suffix](site; ..) { .. }      // The pieces are joined into one name.
///     fn __kmpc_fork_call(site, variadic; a: A, b: B, c: C, d: D, e: E, f: F) { .. }
///     fn __kmpc_atomic_cmplx8_add(site, floats; .., value: Complex<f64>) { .. }
///     fn omp_target_alloc(site, relayed; size: usize, device: c_int) { .. }
/// }
/// ```
///
/// The site travels in the first two floating-point argument registers. So an entry that has a site and also takes
/// floating-point values must say `floats`, and may take two registers of them.
///
/// A `variadic` entry declares exactly six integers or pointers, and finds the rest on the stack. Another
/// library can take over a `relayed` one: see [`crate::relay`].
///
/// Attributes cover the whole entry, which suits docs, `cfg` and lints. The names are not Rust items: an entry point
/// never calls another.
///
/// An entry that `omp.h` declares must have the header's types: see [`crate::header`].
///
/// The calling crate supplies `entry::version!(name)`, which gives a symbol its versions, `entry::site(Caller)`, and a
/// type `entry::ThisLibrary`.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "each library has its own symbol versions")]
macro_rules! entry {
    ($(
        $(#[$attribute:meta])*
        fn $name:tt $(| $alias:tt)* ($($parameters:tt)*) $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$attribute])*
        const _: () = {
            $crate::define!($name ($($parameters)*) ($($result)?) $body);
            $crate::check_signatures!([$name $($alias)*] ($($parameters)*) ($($result)?));

            // The assembler must see these lines together with the function. It does, since rustc puts all that is
            // nested in one item in one object file.
            mod symbols {
                $($crate::alias!($alias, $name);)*
                crate::entry::version!($name);
                $(crate::entry::version!($alias);)*
            }
        };
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! check_signatures {
    ([$($name:tt)+] $parameters:tt $result:tt) => {
        $($crate::check_signature!($name $parameters $result);)+
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! symbol {
    ([$($piece:tt)+]) => { concat!($($crate::symbol!($piece)),+) };
    ($name:tt) => { stringify!($name) };
}

#[doc(hidden)]
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "each library has its own type of site")]
macro_rules! define {
    ($name:tt ($site:ident $(, $kind:ident)?; $($parameters:tt)*) ($($result:ty)?) $body:block) => {
        unsafe extern "C" fn body(return_address: f64, cfa: f64, $($parameters)*) $(-> $result)? {
            let $site = crate::entry::site($crate::entry::Caller::from_shim(return_address, cfa));
            $body
        }

        // SAFETY: the shim leaves the caller's arguments where `body` expects them, and the name is an OpenMP one.
        #[unsafe(naked)]
        #[unsafe(export_name = $crate::symbol!($name))]
        unsafe extern "C" fn shim() {
            $crate::shim_body!(body RELAY $($kind)?)
        }

        $($crate::relay!($kind RELAY $name);)?
    };
    ($name:tt ($($parameters:tt)*) ($($result:ty)?) $body:block) => {
        #[unsafe(export_name = $crate::symbol!($name))]
        unsafe extern "C" fn body($($parameters)*) $(-> $result)? $body
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! relay {
    (relayed $relay:ident $name:tt) => {
        #[used]
        #[unsafe(link_section = "omp_relays")]
        static $relay: $crate::relay::Relay = $crate::relay::Relay::new(concat!($crate::symbol!($name), "\0"));
    };
    ($($other:tt)*) => {};
}

#[doc(hidden)]
#[macro_export]
macro_rules! shim_body {
    ($body:ident $relay:ident relayed) => {
        ::core::arch::naked_asm!(".cfi_startproc", $crate::shim!(relayed), ".cfi_endproc", body = sym $body, relay = sym $relay)
    };
    ($body:ident $relay:ident $($kind:ident)?) => {
        ::core::arch::naked_asm!(".cfi_startproc", $crate::shim!($($kind)?), ".cfi_endproc", body = sym $body)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! alias {
    ($alias:tt, $name:tt) => {
        ::core::arch::global_asm!(
            concat!(".globl ", $crate::symbol!($alias)),
            concat!(".set ", $crate::symbol!($alias), ", ", $crate::symbol!($name)),
        );
    };
}

#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! shim {
    ($(variadic)?) => {
        "movq xmm0, qword ptr [rsp]
         lea rax, [rsp + 8]
         movq xmm1, rax
         jmp {body}"
    };
    (relayed) => {
        concat!("mov r11, qword ptr [rip + {relay}]\n test r11, r11\n jz 2f\n jmp r11\n 2:\n", $crate::shim!())
    };
    (floats) => {
        concat!("movaps xmm2, xmm0\n movaps xmm3, xmm1\n", $crate::shim!())
    };
}

#[cfg(target_arch = "aarch64")]
#[doc(hidden)]
#[macro_export]
macro_rules! shim {
    (@site) => {
        "fmov d0, x30
         mov x9, sp
         fmov d1, x9\n"
    };
    () => {
        concat!($crate::shim!(@site), "b {body}")
    };
    (relayed) => {
        concat!("adrp x16, {relay}\n ldr x16, [x16, :lo12:{relay}]\n cbz x16, 2f\n br x16\n 2:\n", $crate::shim!())
    };
    (floats) => {
        concat!("fmov d2, d0\n fmov d3, d1\n", $crate::shim!())
    };
    // Stores the seventh and eighth arguments just below the ninth, which takes a frame.
    (variadic) => {
        concat!(
            $crate::shim!(@site),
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

/// Where the program called an entry point.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Caller {
    /// The address that the entry point returns to.
    pub return_address: usize,
    /// The entry point's canonical frame address.
    pub cfa: usize,
}

impl Caller {
    /// Decodes the two registers that a shim filled.
    #[inline(always)]
    pub fn from_shim(return_address: f64, cfa: f64) -> Self {
        Self { return_address: return_address.to_bits() as usize, cfa: cfa.to_bits() as usize }
    }
}
