//! Calls from the runtime into the program.

use omp_ompt::FrameOwner;
use smallvec::SmallVec;

use super::Thread;
use crate::mode;
use crate::sys::{self, REGISTER_ARGUMENTS};

macro_rules! word_type {
    ($index:literal) => {
        usize
    };
}

/// An argument, or zero beyond the last.
#[inline(always)]
fn word<const N: usize>(leading: &[usize; N], rest: &[usize], index: usize) -> usize {
    if index < N { leading[index] } else { rest.get(index - N).copied().unwrap_or(0) }
}

impl Thread {
    /// Calls the body of the current task. Under a tool, that sets the task's exit frame.
    ///
    /// # Safety
    /// `function` is a C function that takes `leading` and then `rest`, each an integer or a pointer. Its result, if it
    /// has one, fits a register.
    #[inline(always)]
    pub unsafe fn call_body<const N: usize>(&self, function: usize, leading: [usize; N], rest: &[usize]) {
        let count = N + rest.len();
        if mode::is_traced() || count > 14 {
            const { assert!(N <= 2) };
            // SAFETY: the caller's promise.
            return unsafe {
                self.call_through_trampoline::<N>(function, word(&leading, &[], 0), word(&leading, &[], 1), rest)
            };
        }
        macro_rules! call {
            ($($index:literal)+) => {{
                type Function = unsafe extern "C" fn($(word_type!($index)),+);
                // SAFETY: the caller's promise. A C function ignores arguments beyond its own.
                unsafe { std::mem::transmute::<usize, Function>(function)($(word(&leading, rest, $index)),+) }
            }};
        }
        match count {
            ..=1 => call!(0),
            2 => call!(0 1),
            3..=6 => call!(0 1 2 3 4 5),
            _ => call!(0 1 2 3 4 5 6 7 8 9 10 11 12 13),
        }
    }

    /// The leading words come in registers: as an array they would be read back in one load, which stalls.
    #[inline(never)]
    unsafe fn call_through_trampoline<const N: usize>(&self, function: usize, a: usize, b: usize, rest: &[usize]) {
        let (leading, count) = (std::array::from_fn::<_, N, _>(|index| [a, b][index]), N + rest.len());
        let (few, many): ([usize; REGISTER_ARGUMENTS], SmallVec<[usize; 64]>);
        let arguments = if count <= REGISTER_ARGUMENTS {
            few = std::array::from_fn(|index| word(&leading, rest, index));
            few.as_slice()
        } else {
            many = leading.iter().chain(rest).copied().collect();
            many.as_slice()
        };
        let task = self.task();
        task.code.set(function);
        task.frame.set_exit(0, FrameOwner::Runtime);
        self.break_before_body();
        // SAFETY: the promise of `call_body`'s caller. The exit address is the first word of a frame, and atomic.
        unsafe { sys::trampoline(function, arguments.as_ptr(), count, (&raw const task.frame).cast_mut().cast()) };
        task.frame.clear_exit();
        self.break_after_body();
    }
}
