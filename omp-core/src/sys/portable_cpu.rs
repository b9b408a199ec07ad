//! Calls into user code, for any CPU.

pub use super::portable_tls::{set_thread_pointer, thread_pointer, thread_pointer as thread_pointer_fast};

/// Portable Rust cannot change floating-point modes, so there are none to pass on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FloatMode;

impl FloatMode {
    pub fn current() -> Self {
        Self
    }

    pub fn apply(self) {}
}

pub const REGISTER_ARGUMENTS: usize = 6;

/// Calls `function` with `count` arguments, and first stores an address near its frame in `cfa`.
///
/// # Safety
/// `function` takes those arguments, `arguments` has at least [`REGISTER_ARGUMENTS`] words, and `cfa` is writable.
pub unsafe fn trampoline(function: usize, arguments: *const usize, count: usize, cfa: *mut usize) {
    assert!(count <= REGISTER_ARGUMENTS, "this CPU has no trampoline for {count} arguments");
    type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize);
    // SAFETY: the caller's promises. A C function ignores arguments beyond its own.
    unsafe {
        cfa.write(super::stack_position());
        let [a, b, c, d, e, f] = arguments.cast::<[usize; REGISTER_ARGUMENTS]>().read();
        std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f);
    }
}

pub fn is_in_trampoline(_address: usize) -> bool {
    false
}
