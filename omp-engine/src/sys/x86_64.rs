//! Thread-local access and calls into user code, on x86-64 Linux.

use std::arch::{asm, global_asm, naked_asm};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

macro_rules! slot {
    () => {
        concat!("omp_thread_", env!("CARGO_PKG_VERSION_MAJOR"), "_", env!("CARGO_PKG_VERSION_MINOR"))
    };
}

global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    concat!(".globl ", slot!()),
    concat!(".hidden ", slot!()),
    concat!(slot!(), ": .zero 8"),
    ".popsection",
);

/// The slot's offset if that is the same in every thread, and otherwise zero. It is the same unless the library was
/// loaded so late that no static thread-local storage was left.
static FIXED_OFFSET: AtomicUsize = AtomicUsize::new(0);

#[repr(C)]
struct Slot {
    /// From the thread's base.
    offset: usize,
    /// In an executable the linker puts the offset in its place.
    descriptor: *const usize,
}

/// Asks the slot's TLS descriptor. Unlike static storage, a descriptor cannot make a late `dlopen` fail.
///
/// It is a function, not inline assembly, since older glibc's slow path needs an aligned stack and keeps no vector
/// register.
#[unsafe(naked)]
extern "C" fn find_slot() -> Slot {
    naked_asm!(
        ".cfi_startproc",
        "pushq %rax",
        ".cfi_adjust_cfa_offset 8",
        concat!("leaq ", slot!(), "@TLSDESC(%rip), %rax"),
        "movq %rax, %rdx",
        concat!("call *", slot!(), "@TLSCALL(%rax)"),
        "popq %rcx",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        options(att_syntax),
    )
}

#[inline(always)]
fn read_slot(offset: usize) -> *const () {
    let pointer;
    // SAFETY: the offset is that of this thread's slot.
    unsafe { asm!("mov {}, fs:[{}]", lateout(reg) pointer, in(reg) offset, options(pure, readonly, nostack)) };
    pointer
}

pub fn thread_pointer() -> *const () {
    read_slot(find_slot().offset)
}

/// The thread's pointer, or null if finding it would take a call.
#[inline(always)]
pub fn thread_pointer_fast() -> *const () {
    match FIXED_OFFSET.load(Relaxed) {
        0 => std::ptr::null(),
        offset => read_slot(offset),
    }
}

/// Tells the calling thread from all other live ones, in one instruction: the address of its control block.
#[inline(always)]
pub fn thread_tag() -> *const () {
    read_slot(0)
}

pub fn set_thread_pointer(pointer: *const ()) {
    let Slot { offset, descriptor } = find_slot();
    // SAFETY: a descriptor's second word is its function's argument. For static storage that is the offset itself.
    if descriptor.addr() == offset || unsafe { *descriptor.add(1) } == offset {
        FIXED_OFFSET.store(offset, Relaxed);
    }
    // SAFETY: the offset is that of this thread's slot.
    unsafe { asm!("mov fs:[{}], {}", in(reg) offset, in(reg) pointer, options(nostack)) };
}

/// The rounding, flush-to-zero and trap settings that user code inherits from the thread that starts its region.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FloatMode {
    sse: u32,
    x87: u16,
}

impl FloatMode {
    const SSE_STATUS_BITS: u32 = 0x3f;

    #[inline(always)]
    pub fn current() -> Self {
        let (mut sse, mut x87) = (0u32, 0u16);
        // SAFETY: both instructions store to the variables given.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut sse, in(reg) &mut x87, options(nostack)) };
        Self { sse: sse & !Self::SSE_STATUS_BITS, x87 }
    }

    #[cold]
    pub fn apply(self) {
        // SAFETY: the values were read from these registers. The engine itself does no floating-point arithmetic.
        unsafe { asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &self.sse, in(reg) &self.x87, options(nostack)) };
    }
}

pub const REGISTER_ARGUMENTS: usize = 6;

/// Calls `function` with `count` arguments, and first stores its canonical frame address in `cfa`. With no stack
/// arguments that is also this function's frame pointer.
///
/// # Safety
/// `function` takes those arguments, `arguments` has at least [`REGISTER_ARGUMENTS`] words, and `cfa` is writable.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline(function: usize, arguments: *const usize, count: usize, cfa: *mut usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "cmp rdx, 6",
        "jbe 3f",
        "test dl, 1", // An odd number of stack arguments needs padding.
        "jz 2f",
        "push rax",
        "2: push qword ptr [rsi + 8 * rdx - 8]",
        "dec rdx",
        "cmp rdx, 6",
        "ja 2b",
        "3: mov [rcx], rsp",
        "mov r11, rdi",
        "mov rdi, [rsi]",
        "mov rdx, [rsi + 16]",
        "mov rcx, [rsi + 24]",
        "mov r8, [rsi + 32]",
        "mov r9, [rsi + 40]",
        "mov rsi, [rsi + 8]",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Whether this is the return address of a body that ended by jumping into the runtime.
pub fn is_in_trampoline(address: usize) -> bool {
    const LENGTH: usize = 64;
    address.wrapping_sub(trampoline as *const () as usize) < LENGTH
}
