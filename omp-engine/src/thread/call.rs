//! Calls from the runtime into the body of the current task, one for each type of body.
//!
//! Under a tool a call goes through the trampoline, whose frame is the task's exit frame.

use std::ffi::c_void;

use omp_ompt::FrameOwner;
use smallvec::SmallVec;

use super::{Thread, debugger};
use crate::mode;
use crate::sys::{self, REGISTER_ARGUMENTS};

/// A body as gcc outlines it, which takes its block of data.
pub type BlockFunction = unsafe extern "C" fn(*mut c_void);
/// A task's body or destructor as clang outlines it, which takes its thread's id and its task.
pub type TaskRoutine = unsafe extern "C" fn(u32, *mut c_void) -> i32;

/// # Safety
/// `function` takes this block.
#[inline(always)]
pub unsafe fn with_block(thread: &Thread, function: BlockFunction, block: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe {
        if mode::is_traced() { traced::<1>(thread, function as usize, block as usize, 0, &[]) } else { function(block) }
    }
}

/// # Safety
/// `routine` takes this task.
#[inline(always)]
pub unsafe fn task_routine(thread: &Thread, routine: TaskRoutine, task: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe {
        match mode::is_traced() {
            true => traced::<2>(thread, routine as usize, thread.id as usize, task as usize, &[]),
            false => _ = routine(thread.id, task),
        }
    }
}

/// Calls a closure, which must not unwind.
#[inline(always)]
pub fn closure<F: FnMut()>(thread: &Thread, mut body: F) {
    extern "C" fn enter<F: FnMut()>(body: *mut c_void) {
        // SAFETY: it is the closure below.
        unsafe { (*body.cast::<F>())() }
    }
    // SAFETY: `enter` takes this pointer.
    unsafe { with_block(thread, enter::<F>, (&raw mut body).cast()) }
}

/// Calls a function whose parameters are all pointers: clang's body of a region, or a kernel.
///
/// # Safety
/// `function` takes exactly `leading` and then `rest`, and returns nothing.
#[inline(always)]
pub unsafe fn with_pointers<const N: usize>(thread: &Thread, function: usize, leading: [usize; N], rest: &[usize]) {
    const { assert!(N <= 2) };
    macro_rules! call {
        ($($count:literal: $($index:literal)*;)+) => {
            match N + rest.len() {
                $($count if !mode::is_traced() => {
                    type Function = unsafe extern "C" fn($(call!(@pointer $index)),*);
                    // SAFETY: the caller's promise.
                    unsafe { std::mem::transmute::<usize, Function>(function)($(word(&leading, rest, $index) as *mut c_void),*) }
                })+
                // SAFETY: the caller's promise.
                _ => unsafe { traced::<N>(thread, function, word(&leading, &[], 0), word(&leading, &[], 1), rest) },
            }
        };
        (@pointer $index:literal) => { *mut c_void };
    }
    call! {
        1: 0; 2: 0 1; 3: 0 1 2; 4: 0 1 2 3; 5: 0 1 2 3 4; 6: 0 1 2 3 4 5; 7: 0 1 2 3 4 5 6; 8: 0 1 2 3 4 5 6 7;
        9: 0 1 2 3 4 5 6 7 8; 10: 0 1 2 3 4 5 6 7 8 9; 11: 0 1 2 3 4 5 6 7 8 9 10; 12: 0 1 2 3 4 5 6 7 8 9 10 11;
        13: 0 1 2 3 4 5 6 7 8 9 10 11 12; 14: 0 1 2 3 4 5 6 7 8 9 10 11 12 13;
    }
}

/// An argument, or zero beyond the last.
#[inline(always)]
fn word<const N: usize>(leading: &[usize; N], rest: &[usize], index: usize) -> usize {
    if index < N { leading[index] } else { rest.get(index - N).copied().unwrap_or(0) }
}

/// Calls through the trampoline, which takes any number of arguments. The `N` leading ones come in registers: as an
/// array they would be read back in one load, which stalls.
///
/// # Safety
/// `function` takes those and then `rest`, each an integer or a pointer. Its result, if it has one, fits a register.
#[inline(never)]
unsafe fn traced<const N: usize>(thread: &Thread, function: usize, a: usize, b: usize, rest: &[usize]) {
    let (leading, count) = (std::array::from_fn::<_, N, _>(|index| [a, b][index]), N + rest.len());
    let (few, many): ([usize; REGISTER_ARGUMENTS], SmallVec<[usize; 64]>);
    let arguments = if count <= REGISTER_ARGUMENTS {
        few = std::array::from_fn(|index| word(&leading, rest, index));
        few.as_slice()
    } else {
        many = leading.iter().chain(rest).copied().collect();
        many.as_slice()
    };
    let task = thread.task();
    task.code().set(function);
    task.frame.set_exit(0, FrameOwner::Runtime);
    debugger::before_body(thread);
    // SAFETY: the caller's promise. The exit address is the first word of a frame, and atomic.
    unsafe { sys::trampoline(function, arguments.as_ptr(), count, (&raw const task.frame).cast_mut().cast()) };
    task.frame.clear_exit();
    debugger::after_body(thread);
}
