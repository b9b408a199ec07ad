//! Where a Rust construct is, in the code and on the stack.

/// The point just after a call, and the canonical frame address of any function that is called from there.
#[repr(C)]
pub struct Caller {
    pub return_address: usize,
    pub cfa: usize,
}

cfg_select! {
    all(target_os = "linux", target_arch = "x86_64", not(omp_portable)) => {
        #[unsafe(naked)]
        pub extern "C" fn caller() -> Caller {
            std::arch::naked_asm!(".cfi_startproc", "mov rax, [rsp]", "lea rdx, [rsp + 8]", "ret", ".cfi_endproc")
        }
    }
    all(target_os = "linux", target_arch = "aarch64", not(omp_portable)) => {
        #[unsafe(naked)]
        pub extern "C" fn caller() -> Caller {
            std::arch::naked_asm!(".cfi_startproc", "mov x0, x30", "mov x1, sp", "ret", ".cfi_endproc")
        }
    }
    _ => {
        /// Portable Rust has no return addresses.
        #[inline(never)]
        pub fn caller() -> Caller {
            Caller { return_address: 0, cfa: super::stack_position() }
        }
    }
}
