//! The check that constructs nest.
//!
//! The engine always works on a thread's innermost construct. Calls nest, so that is the caller's, unless a stackful
//! coroutine has left one open, or has moved to another thread. So wherever the program's code returns into a
//! construct, that checks that it is the innermost again. If not, it aborts: unwinding would free what others still use.

#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::{message, sys};

thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });

/// An open construct, or a call of the program's code from the engine. Dropping it checks it.
///
/// Every end is checked, so the first that comes out of order finds a greater depth than its own.
pub struct NestingLevel {
    depth: usize,
    /// The compiler may keep the address of `DEPTH` across a call, so that would not show a change of thread.
    thread: *const (),
}

impl NestingLevel {
    /// The thread must be known to the runtime.
    #[inline(always)]
    pub fn enter() -> Self {
        let depth = DEPTH.get() + 1;
        DEPTH.set(depth);
        Self { depth, thread: sys::thread_pointer_fast() }
    }

    /// Aborts unless it is the innermost, on the thread that entered it.
    #[inline(always)]
    pub fn check(&self) {
        if sys::thread_pointer_fast() != self.thread || DEPTH.get() != self.depth {
            out_of_order();
        }
    }
}

impl Drop for NestingLevel {
    #[inline(always)]
    fn drop(&mut self) {
        self.check();
        DEPTH.set(self.depth - 1);
    }
}

#[cold]
#[inline(never)]
pub fn out_of_order() -> ! {
    message::abort(
        "a construct cannot go on, since one that began inside it is still open, or it has moved to another thread. \
         A coroutine must finish its constructs, on their own thread, before those around them go on.",
    )
}
