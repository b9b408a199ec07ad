//! Thread-local access and calls into user code, on 64-bit Arm Linux.

use std::arch::{asm, naked_asm};

// The compiler already uses TLS descriptors here.
pub use super::portable_tls::{set_thread_pointer, thread_pointer, thread_pointer as thread_pointer_fast, thread_pointer as thread_tag};

/// The rounding, flush-to-zero and trap settings that user code inherits from the thread that starts its region.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FloatMode(u64);

impl FloatMode {
    #[inline(always)]
    pub fn current() -> Self {
        let control;
        // SAFETY: user code may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nomem, nostack)) };
        Self(control)
    }

    #[cold]
    pub fn apply(self) {
        // SAFETY: the value was read from this register. The engine itself does no floating-point arithmetic.
        unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nomem, nostack)) };
    }
}

pub const REGISTER_ARGUMENTS: usize = 8;

/// Calls `function` with `count` arguments, and first stores its canonical frame address in `cfa`. With no stack
/// arguments that is also this function's frame pointer.
///
/// # Safety
/// `function` takes those arguments, `arguments` has at least [`REGISTER_ARGUMENTS`] words, and `cfa` is writable.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline(function: usize, arguments: *const usize, count: usize, cfa: *mut usize) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "subs x9, x2, #8",
        "b.ls 3f",
        "add x10, x9, #1", // The stack moves in pairs of words.
        "and x10, x10, #~1",
        "sub sp, sp, x10, lsl #3",
        "add x11, x1, #64",
        "2: subs x9, x9, #1",
        "ldr x10, [x11, x9, lsl #3]",
        "str x10, [sp, x9, lsl #3]",
        "b.ne 2b",
        "3: mov x9, sp",
        "str x9, [x3]",
        "mov x16, x0",
        "ldp x6, x7, [x1, #48]",
        "ldp x4, x5, [x1, #32]",
        "ldp x2, x3, [x1, #16]",
        "ldp x0, x1, [x1]",
        "blr x16",
        "mov sp, x29",
        ".cfi_def_cfa_register sp",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Whether this is the return address of a body that ended by jumping into the runtime.
pub fn is_in_trampoline(address: usize) -> bool {
    const LENGTH: usize = 23 * 4;
    address.wrapping_sub(trampoline as *const () as usize) < LENGTH
}
