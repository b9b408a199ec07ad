//! `fork` without `exec`, at any moment.
//!
//! Only the calling thread lives on in the child, so nothing there may wait for another:
//! - The runtime's global data is [`fork_safe::Published`], or in a [`fork_safe::ForkSafe`], which no thread is changing at a fork.
//! - The child forgets all workers and teams, and makes new ones.
//! - Teams that it was in at the time go on without their other members: see [`after_fork`].
//! - A task that was lost inside a critical section yields that to the first who wants it.

use crate::team::after_fork;
use crate::thread::{contend, exit, pool, registry};
use crate::{fork_safe, lock, sys};

/// Early enough, the program's own hooks run outside these, and so may use OpenMP.
pub(super) fn register_hooks() {
    sys::process::on_fork(fork_safe::lock, fork_safe::unlock, start_child);
}

extern "C" fn start_child() {
    fork_safe::start_child();
    sys::thread::use_plain_threads();
    super::abandon_tool_search();
    registry::forget_other_threads();
    // SAFETY: no other thread exists.
    unsafe {
        after_fork::recover(pool::forget_threads());
        contend::forget_waiters();
    }
    lock::free_atomic_lock();
    // This is the main thread now.
    exit::watch_thread_end();
}
