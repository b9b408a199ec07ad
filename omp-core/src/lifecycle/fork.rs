//! `fork` without `exec`, at any moment.
//!
//! Only the calling thread lives on in the child, so nothing there may wait for another:
//! - The runtime's global data is [`Published`], or in a [`fork_safe::ForkSafe`], which no thread is changing at a fork.
//! - The child forgets all workers and teams, and makes new ones.
//! - Teams that it was in at the time are orphans: see `team/after_fork.rs`.
//! - A task that has vanished inside a critical section loses that to the first who wants it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::fork_safe::{self, Published};
use crate::sync::word_lock::WordLock;
use crate::task::LiveTasks;
use crate::thread::{Thread, pool};
use crate::{affinity, message, sys};

// These are written in a new child, while that has one thread.
/// All threads with a lower id have vanished, but for the survivor.
static FIRST_NEW_ID: AtomicU32 = AtomicU32::new(0);
static SURVIVOR: AtomicU32 = AtomicU32::new(u32::MAX);
static LIVE_TASKS: Published<LiveTasks> = Published::new();
static HAS_STARTED_NO_TEAM: AtomicBool = AtomicBool::new(false);

/// Early enough, the program's own hooks run outside these, and so may use OpenMP.
pub(super) fn register_hooks() {
    sys::process::on_fork(fork_safe::lock, fork_safe::unlock, start_child);
}

extern "C" fn start_child() {
    fork_safe::start_child();
    super::abandon_tool_search();
    crate::debug::forget_other_threads();
    FIRST_NEW_ID.store(pool::forget_threads(), Relaxed);
    SURVIVOR.store(Thread::known().map_or(u32::MAX, Thread::id), Relaxed);
    LIVE_TASKS.replace(LiveTasks::take(Thread::known()));
    HAS_STARTED_NO_TEAM.store(true, Relaxed);
    if affinity::unbind_forked_child()
        && let Some(thread) = Thread::known()
    {
        thread.forget_place();
    }
    crate::lock::free_atomic_lock();
    // This is the main thread now.
    super::watch_thread_end();
    for member in Thread::known().into_iter().flat_map(|thread| thread.member().enclosing()) {
        member.forget_teams();
        // SAFETY: no other thread exists.
        unsafe { member.team.recover_from_fork() };
    }
}

/// Whether the thread with this id exists only in an ancestor of this process.
pub(crate) fn is_lost_in_fork(id: u32) -> bool {
    id < FIRST_NEW_ID.load(Relaxed) && id != SURVIVOR.load(Relaxed)
}

/// `lock` is one that only its holder would release.
#[cold]
pub(crate) fn free_if_holder_is_lost(lock: &WordLock) {
    let holder = lock.holder();
    if LIVE_TASKS.get().is_some_and(|live_tasks| live_tasks.is_lost_in_fork(holder)) && lock.take_from(holder) {
        message::warn("this process was forked while another thread was in a critical section. Entering it anyway.");
    }
}

/// For a thread that is about to make a team or take a place: a child's places follow the CPU mask that it has chosen by then.
pub(crate) fn follow_childs_mask(thread: &Thread) {
    if HAS_STARTED_NO_TEAM.load(Relaxed) && HAS_STARTED_NO_TEAM.swap(false, Relaxed) && affinity::adopt_chosen_mask() {
        thread.forget_place();
    }
}
