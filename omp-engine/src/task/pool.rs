//! Tasks that a free agent may run. They wait in their team's queues like any other, and call for a guest.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::TaskFlags;

use super::entry::Queued;
use super::{OwnedTask, SharedTask};
use crate::sync::deque::Entry;
use crate::sys;
use crate::team::guests::{self, PoolWork};
use crate::team::{UNASSIGNED_THREAD, join};
use crate::thread::Thread;

// The flags have bits that OMPT does not use, and that tools are not shown.
/// A free agent may run the task.
pub const FOR_POOL: TaskFlags = TaskFlags::from_bits_retain(1 << 16);
/// So it may all the task's descendants in the same team.
pub const WITH_DESCENDANTS: TaskFlags = TaskFlags::from_bits_retain(1 << 17);
pub(super) const BOTH: TaskFlags = FOR_POOL.union(WITH_DESCENDANTS);

/// The flag that a new child of the current task gets, if it asks for free agents.
#[inline(never)]
pub fn flag_for(thread: &Thread, work: PoolWork) -> TaskFlags {
    // A reduction has copies only for the threads that its team had when it began.
    #[cfg(feature = "c-abi")]
    if thread.task().groups().any(|group| group.copies.get().is_some()) {
        return TaskFlags::empty();
    }
    if thread.is_in_final() || thread.inside_tool.get() || !guests::admit(thread, work) {
        return TaskFlags::empty();
    }
    static IS_AWAITED: AtomicBool = AtomicBool::new(false);
    if !IS_AWAITED.load(Relaxed) && !IS_AWAITED.swap(true, Relaxed) {
        sys::process::on_exit(complete_before_exit);
    }
    FOR_POOL
}

/// The program's end is the end of its initial task, which waits for its descendants.
extern "C" fn complete_before_exit() {
    let is_initial = |thread: &&Thread| thread.is_at_top_level() && thread.waiting.state().is_none();
    if let Some(thread) = Thread::known().filter(is_initial).filter(|thread| thread.team().seats() > 1) {
        join::settle_implicit_task(thread);
    }
}

impl OwnedTask {
    #[inline(always)]
    pub(super) fn inherit_pool_flags(&self, parent: &SharedTask) {
        if parent.flags().contains(WITH_DESCENDANTS) {
            self.set_flags(self.flags() | BOTH);
        }
    }
}

impl Queued {
    #[inline(never)]
    pub(super) fn is_for_pool(self) -> bool {
        match self {
            Self::Task(task) => task.flags().contains(FOR_POOL),
            Self::Half(_) => self.parent().flags().contains(WITH_DESCENDANTS),
        }
    }
}

/// The thread numbers of a guest that has taken this entry: for tools, and for the program. A target task may fall back to
/// the host, and a Rust construct stands for a region, so C code within either expects a number that it can use.
pub(crate) fn guests_numbers(entry: Entry) -> (i32, i32) {
    match Queued::of(entry) {
        Queued::Task(task) if task.flags().contains(TaskFlags::TARGET) => (0, 0),
        Queued::Task(task) if !task.flags().contains(WITH_DESCENDANTS) => (UNASSIGNED_THREAD, UNASSIGNED_THREAD),
        _ => (UNASSIGNED_THREAD, 0),
    }
}
