//! The functions that a debugger sets breakpoints on, and the state that the specification promises it there.
//!
//! The engine calls these only from its paths for [`mode::TRACED`].

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_layout::{ENDED, STAMPED};

use crate::mode;
use crate::site::Site;
use crate::sys::export;
use crate::task::TaskPtr;
use crate::team::Team;
use crate::thread::Thread;

macro_rules! breakpoints {
    ($($name:ident = $function:ident;)+) => {$(
        #[inline(never)]
        pub(super) extern "C" fn $function() {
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
pub(super) fn is_enabled() -> bool {
    mode::any(mode::DEBUGGED)
}

/// A new task must not keep the stamp of the last one in its record.
pub(crate) fn task_created(task: TaskPtr) {
    if is_enabled() {
        task.stamp.set(0);
    }
}

impl Thread {
    /// `team`'s region has its number, and no member has started.
    pub(crate) fn break_at_fork(&self, team: &Team) {
        self.break_in(team, parallel_begin);
    }

    /// All members of `team` have finished.
    pub(crate) fn break_at_join(&self, team: &Team) {
        self.break_in(team, parallel_end);
    }

    /// There the current region must be `team`'s, while the current task is the encountering one.
    fn break_in(&self, team: &Team, breakpoint: extern "C" fn()) {
        if is_enabled() {
            let outer = self.member.replace(team.member(0));
            std::hint::black_box(self);
            breakpoint();
            std::hint::black_box(self);
            self.member.set(outer);
        }
    }

    /// The program is about to call the body of the current task itself, after its call at `site`.
    #[inline]
    pub(crate) fn break_before_own_body(&self, site: Site) {
        if is_enabled() {
            self.task().code.set(site.return_address);
            self.break_before_body();
        }
    }

    /// The body of the current task is about to start, or an untied one to go on.
    #[inline]
    pub(crate) fn break_before_body(&self) {
        static LAST_STAMP: AtomicU64 = AtomicU64::new(STAMPED);
        if is_enabled() {
            self.task().stamp.update(|stamp| match stamp & STAMPED {
                0 => LAST_STAMP.fetch_add(2 * ENDED, Relaxed),
                _ => stamp & !ENDED,
            });
            task_begin();
        }
    }

    /// The body of the current task has returned.
    #[inline]
    pub(crate) fn break_after_body(&self) {
        if is_enabled() && self.task().stamp.get() & (STAMPED | ENDED) == STAMPED {
            task_end();
            self.task().stamp.update(|stamp| stamp | ENDED);
        }
    }
}
