//! The functions that a debugger sets breakpoints on, and the state that the specification promises it there.
//!
//! The engine calls these only from its paths for [`mode::TRACED`].

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_layout::{ENDED, STAMPED};

use super::Thread;
use crate::mode;
use crate::site::Site;
use crate::sys::export;
use crate::task::LocalTask;
use crate::team::LocalMember;

macro_rules! breakpoints {
    ($($name:ident = $function:ident;)+) => {$(
        #[inline(never)]
        pub(crate) extern "C" fn $function() {
            // Without a body of its own, the compiler would drop the call and the linker would merge the functions.
            std::hint::black_box(stringify!($name));
        }

        export!($name = $function);
    )+};
}

breakpoints! {
    ompd_dll_locations_valid = dll_locations_valid;
    ompd_bp_thread_begin = thread_begin;
    ompd_bp_thread_end = thread_end;
    ompd_bp_parallel_begin = parallel_begin;
    ompd_bp_parallel_end = parallel_end;
    ompd_bp_task_begin = task_begin;
    ompd_bp_task_end = task_end;
    ompd_bp_device_begin = device_begin;
    ompd_bp_device_end = device_end;
}

/// The engine has no device, and a Rust program must keep these names all the same.
#[used]
static FOR_DEVICES: [extern "C" fn(); 2] = [device_begin, device_end];

#[inline]
pub(crate) fn is_enabled() -> bool {
    mode::any(mode::DEBUGGED)
}

pub(super) fn at_thread_begin() {
    if is_enabled() {
        thread_begin();
    }
}

pub(super) fn at_thread_end() {
    if is_enabled() {
        thread_end();
    }
}

/// A new task must not keep the stamp of the last one in its record.
pub(crate) fn task_created(task: &LocalTask) {
    if is_enabled() {
        task.stamp().set(0);
    }
}

/// The region of this primary member has its number, and no member has started.
pub(crate) fn at_fork(thread: &Thread, primary: &'static LocalMember) {
    break_in(thread, primary, parallel_begin);
}

/// All members of this primary member's team have finished.
pub(crate) fn at_join(thread: &Thread, primary: &'static LocalMember) {
    break_in(thread, primary, parallel_end);
}

/// There the current region must be that member's, while the current task is the encountering one.
fn break_in(thread: &Thread, primary: &'static LocalMember, breakpoint: extern "C" fn()) {
    if is_enabled() {
        let outer = thread.member.replace(primary);
        std::hint::black_box(thread);
        breakpoint();
        std::hint::black_box(thread);
        thread.member.set(outer);
    }
}

/// The program is about to call the body of the current task itself, after its call at `site`.
#[inline]
pub(crate) fn before_own_body(thread: &Thread, site: Site) {
    if is_enabled() {
        thread.task().code().set(site.return_address);
        before_body(thread);
    }
}

/// The body of the current task is about to start, or an untied one to go on.
#[inline]
pub(crate) fn before_body(thread: &Thread) {
    static LAST_STAMP: AtomicU64 = AtomicU64::new(STAMPED);
    if is_enabled() {
        thread.task().stamp().update(|stamp| match stamp & STAMPED {
            0 => LAST_STAMP.fetch_add(2 * ENDED, Relaxed),
            _ => stamp & !ENDED,
        });
        task_begin();
    }
}

/// The body of the current task has returned.
#[inline]
pub(crate) fn after_body(thread: &Thread) {
    if is_enabled() && thread.task().stamp().get() & (STAMPED | ENDED) == STAMPED {
        task_end();
        thread.task().stamp().update(|stamp| stamp | ENDED);
    }
}
