//! Calls into user code, for any CPU.

pub use super::portable_tls::{set_thread_pointer, thread_pointer, thread_pointer as thread_pointer_fast, thread_pointer as thread_tag};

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
/// `function` takes exactly those arguments, `arguments` has at least `count` words,
/// and `cfa` is writable.
pub unsafe fn trampoline(function: usize, arguments: *const usize, count: usize, cfa: *mut usize) {
    macro_rules! call {
        ($($word:ident)*) => {
            // SAFETY: the caller's promise.
            unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($word: usize),*)>(function)($($word),*) }
        };
    }
    // SAFETY: the caller's promise.
    let arguments = unsafe {
        cfa.write(super::stack_position());
        std::slice::from_raw_parts(arguments, count)
    };
    match *arguments {
        [] => call!(),
        [a] => call!(a),
        [a, b] => call!(a b),
        [a, b, c] => call!(a b c),
        [a, b, c, d] => call!(a b c d),
        [a, b, c, d, e] => call!(a b c d e),
        [a, b, c, d, e, f] => call!(a b c d e f),
        _ => panic!("this CPU has no trampoline for {count} arguments"),
    }
}

pub fn is_in_trampoline(_address: usize) -> bool {
    false
}
