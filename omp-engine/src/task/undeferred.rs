//! An undeferred task whose body the program calls itself, between two calls of the runtime. clang's `if(0)` does that.

use omp_ompt::{FrameOwner, TaskFlags, TaskStatus};

use super::{Marks, NewTask, OwnedTask, Start, TaskRef, TaskSpec, complete, immediate, spawn};
use crate::mode;
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::thread::{Thread, debugger};

/// Does what [`begin`] does, unless the task needs its record.
#[inline(always)]
pub fn begin_fast(thread: &Thread, task: &NewTask) -> Option<()> {
    let spec = TaskSpec { clauses: task.flags() | TaskFlags::UNDEFERRED, ..TaskSpec::PLAIN };
    (!task.is_detached() && spawn::choose(thread, spec) == Start::Unrecorded).then(|| {
        if thread.chain.replace(thread.chain.get().unrecorded()).is_unrecorded() {
            task.mark(Marks::IN_UNRECORDED);
        }
    })
}

/// Makes the task the current one, until [`end`].
pub fn begin(thread: &'static Thread, task: NewTask, site: Site) {
    let task = task.bind(thread);
    if mode::is_traced() {
        report_begin(thread, &task, site);
    }
    if task.is_detached() {
        task.count_in_parent(INCOMPLETE + ALIVE);
    }
    immediate::enter(thread, &task);
    debugger::before_own_body(thread, site);
}

#[inline(never)]
fn report_begin(thread: &'static Thread, task: &OwnedTask, site: Site) {
    task.set_flags(task.flags() | TaskFlags::UNDEFERRED);
    thread.task().frame.set_enter(site.cfa, FrameOwner::Application);
    task.frame.set_exit(site.cfa, FrameOwner::Application);
    task.code().set(site.return_address);
    spawn::report_creation(thread, task, &[], site);
    emit!(TaskSchedule(&thread.task().data, TaskStatus::Switch, Some(&task.data)));
}

/// Ends the task, and frees it.
///
/// # Safety
/// It is the innermost one that this thread has begun, and the caller has kept no handle to it.
#[inline(always)]
pub unsafe fn end(thread: &'static Thread, task: TaskRef) {
    // SAFETY: the caller's promise; and neither `begin` nor `begin_fast` keeps one.
    let task = unsafe { task.assume_owned() };
    if thread.recorded_task().share() == task.share() {
        return end_recorded(thread, task);
    }
    let chain = thread.chain.get();
    let outer = if task.has(Marks::IN_UNRECORDED) { chain.unrecorded() } else { chain.recorded() };
    task.free(Some(thread));
    immediate::end_unrecorded(thread, outer);
}

#[inline(never)]
fn end_recorded(thread: &'static Thread, task: OwnedTask) {
    let parent = task.creator();
    task.frame.clear_exit();
    debugger::after_body(thread);
    if task.is_detached() {
        complete::finish(thread, task);
    } else {
        emit!(TaskSchedule(&task.data, task.final_status(), Some(&parent.data)));
        immediate::leave(thread, task);
    }
    parent.frame.clear_enter();
}
