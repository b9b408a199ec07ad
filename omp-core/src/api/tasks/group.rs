//! What the tasks of a `taskgroup` or `taskloop` share.

use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::CancelFlags;

use super::OpenEvents;
use crate::api::Task;
use crate::api::body::{self, FirstPanic, PanicPayload, catch};
use crate::api::context::Epoch;
use crate::api::nesting::NestingLevel;
use crate::api::team::Region;
use crate::raw::{Cancellable, GroupRef, Taskgroup, Thread, cancel};
use crate::site::Site;

/// It lies on its owner's stack, in lines that are seldom written.
#[repr(align(128))]
pub struct TaskgroupState {
    /// The engine's group, which has the flag that cancels it.
    taskgroup: GroupRef,
    /// The lock of the open events orders it.
    panicked: AtomicBool,
    epoch: Epoch,
    panic: FirstPanic,
}

impl TaskgroupState {
    /// Runs `create`, waits for the tasks that it has created and their descendants, and resumes the first panic.
    #[inline(always)]
    pub fn run<R>(cx: &Task, site: Site, create: impl FnOnce(&Self) -> R) -> R {
        let level = NestingLevel::enter();
        let (taskgroup, panicked) = (Taskgroup::begin(cx.thread, site), AtomicBool::new(false));
        let mut group = Self { taskgroup, panicked, epoch: cx.epoch, panic: FirstPanic::default() };
        let result = catch(|| create(&group)).map_err(|payload| group.fail(cx.thread, payload));
        level.check();
        Taskgroup::end(cx.thread, site);
        drop(level);
        group.panic.resume();
        // A failed team skips its tasks, and the caller must not take them for done.
        if group.has_team_failed(cx.thread) {
            body::release();
        }
        result.expect("a panic has been resumed")
    }

    /// Runs the body of one of its tasks, or only drops it if that is no longer wanted.
    #[inline(always)]
    pub fn run_task(&self, thread: &'static Thread, body: impl FnOnce(Task)) {
        let run = move || {
            if !self.is_cancelled(thread) {
                body(Task::new(thread, self.epoch));
            }
        };
        body::call(thread, run).unwrap_or_else(|payload| self.fail(thread, payload));
    }

    #[cold]
    fn fail(&self, thread: &Thread, payload: PanicPayload) {
        self.panic.keep(payload);
        self.cancel(thread, Site::default());
        self.panicked.store(true, Relaxed);
        self.open_events().abandon(self);
    }

    pub fn has_panicked(&self) -> bool {
        self.panicked.load(Relaxed)
    }

    #[inline(always)]
    fn region(&self) -> &Region {
        // SAFETY: the group was made with a context of that region, and ends while that is borrowed.
        unsafe { Region::with_id(self.epoch.region) }
    }

    pub fn open_events(&self) -> &OpenEvents {
        &self.region().open_events
    }

    /// A library's construct goes on, whatever becomes of the team that it was called in.
    #[inline(always)]
    pub fn has_team_failed(&self, thread: &Thread) -> bool {
        thread.team().is_cancelled() && !self.region().is_enclosed.load(Relaxed)
    }

    pub fn cancel(&self, thread: &Thread, site: Site) {
        cancel::report(thread, Cancellable::Taskgroup, CancelFlags::ACTIVATED, site);
        self.taskgroup.cancel();
    }

    #[inline(always)]
    pub fn is_cancelled(&self, thread: &Thread) -> bool {
        self.taskgroup.is_cancelled() || self.has_team_failed(thread)
    }
}
