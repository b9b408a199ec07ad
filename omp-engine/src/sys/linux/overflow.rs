//! Names a worker's stack overflow in a Rust program, as `std` does for its own threads.
//!
//! `std` sets a handler for `SIGSEGV` before a Rust `main`, but it knows only the threads that it has started. Ours goes
//! in front of that one, and passes every signal on. Any other handler, or none, is left as it is, so `libomp.so` and
//! Rust libraries in other programs touch no signal.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::{mem, ptr};

use super::{image, memory, process, thread};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The flags of `std`'s handler, and the one that the C library adds.
const FLAGS: c_int = libc::SA_SIGINFO | libc::SA_ONSTACK;
const SA_RESTORER: c_int = 0x0400_0000;
/// Enough for the largest register state that a kernel saves, and for the handlers.
const SIGNAL_STACK_SIZE: usize = 64 << 10;
/// Rust touches each page of a new frame in turn, so an overflow faults no further than this from the stack pointer.
const LARGEST_PAGE: usize = 64 << 10;

/// `std`'s handler once ours is in front of it, or one of the two values below.
static NEXT_HANDLER: AtomicUsize = AtomicUsize::new(UNEXAMINED);
const UNEXAMINED: usize = 0;
const FOREIGN: usize = 1;

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });

fn current_action() -> libc::sigaction {
    // SAFETY: zero bytes are a valid action, and the call only writes one.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
        action
    }
}

/// Puts our handler in front of `std`'s, before a worker is created. Threads that race here all do the same.
pub(super) fn set_handler() {
    if !image::is_program() || NEXT_HANDLER.load(Relaxed) != UNEXAMINED {
        return;
    }
    let (mut action, ours) = (current_action(), on_fault as Handler as usize);
    let is_stds = action.sa_flags & !SA_RESTORER == FLAGS && image::is_beside_engine_in_program(action.sa_sigaction);
    if action.sa_sigaction == ours {
        return;
    }
    NEXT_HANDLER.store(if is_stds { action.sa_sigaction } else { FOREIGN }, SeqCst);
    if is_stds {
        action.sa_sigaction = ours;
        // SAFETY: the handler has the form that the flags say, and is part of the program.
        unsafe { libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut()) };
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, and a positive code says that there is a faulting address.
    let is_overflow = IS_WORKER.get()
        && unsafe {
            let is_near = |pointer: usize| pointer.abs_diff((*info).si_addr().addr()) <= LARGEST_PAGE;
            (*info).si_code > 0 && stack_pointer(&*context.cast()).is_some_and(is_near)
        };
    // First, since `std` removes the handler, and another worker may be about to overflow too.
    if is_overflow {
        report();
    }
    // SAFETY: it was this signal's handler, with the same flags.
    unsafe { mem::transmute::<usize, Handler>(NEXT_HANDLER.load(SeqCst))(signal, info, context) };
    if is_overflow && current_action().sa_sigaction == libc::SIG_DFL {
        std::process::abort();
    }
}

fn stack_pointer(_context: &libc::ucontext_t) -> Option<usize> {
    cfg_select! {
        target_arch = "x86_64" => Some(_context.uc_mcontext.gregs[libc::REG_RSP as usize] as usize),
        target_arch = "aarch64" => Some(_context.uc_mcontext.sp as usize),
        _ => None,
    }
}

/// Prints the overflow message, without allocating or locking.
fn report() {
    let mut line = std::io::Cursor::new([0; 200]);
    let id = thread::native_id().unwrap_or(0);
    let _ = writeln!(
        line,
        "\nthread 'OpenMP worker' ({id}) has overflowed its stack\nOMP: Error: stack overflow. OMP_STACKSIZE sets the size."
    );
    let _ = process::write_to_stderr(&line.get_ref()[..line.position() as usize]);
}

/// The stack on which a worker runs the handler, above a guard page.
pub(super) struct SignalStack {
    mapping: *mut c_void,
    length: usize,
}

impl SignalStack {
    /// Gives the calling worker a signal stack; `None` if the handler is not ours, or there is no memory for it.
    pub fn new() -> Option<Self> {
        if NEXT_HANDLER.load(Relaxed) <= FOREIGN {
            return None;
        }
        let (guard, kind) = (memory::page_size(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK);
        let length = guard + SIGNAL_STACK_SIZE;
        // SAFETY: the mapping is new, and stays until the thread has stopped using it as its signal stack.
        unsafe {
            let mapping = libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0);
            if mapping == libc::MAP_FAILED {
                return None;
            }
            libc::mprotect(mapping, guard, libc::PROT_NONE);
            let stack = libc::stack_t { ss_sp: mapping.byte_add(guard), ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
            libc::sigaltstack(&stack, ptr::null_mut());
            IS_WORKER.set(true);
            Some(Self { mapping, length })
        }
    }

    /// Frees the stack. A destructor would not do: `pthread_exit` may unwind only through frames that have none.
    pub fn release(self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: SIGNAL_STACK_SIZE };
        // SAFETY: the value cannot leave its thread, which is not in a handler and gives up the stack first.
        unsafe {
            libc::sigaltstack(&none, ptr::null_mut());
            libc::munmap(self.mapping, self.length);
        }
    }
}
