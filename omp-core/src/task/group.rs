//! Taskgroups. A group counts only its owner's children, since each of those counts until its whole subtree has ended.

use std::cell::OnceCell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::{Endpoint, SyncKind, ThreadState};

use super::{Copies, Task, TaskPtr};
use crate::site::Site;
use crate::sync::children::Children;
use crate::thread::Thread;
use crate::thread::wait::{Runs, WaitSpec};
use crate::workshare::OpenWork;

#[repr(C)]
pub(crate) struct Taskgroup {
    owner: TaskPtr,
    outer: Option<NonNull<Taskgroup>>,
    cancelled: AtomicBool,
    /// Whether it exists only for a reduction, so that `cancel taskgroup` means the group around it.
    is_unwritten: bool,
    /// Whether its owner had no incomplete child when it began.
    has_all_children: bool,
    /// Set before the group's first task is created.
    pub copies: OnceCell<Arc<Copies>>,
    pub children: Children,
    /// Under a tool, the worksharing construct that was open when it began.
    outer_work: Option<OpenWork>,
}

impl Taskgroup {
    /// The group, if any, that counts a live child of `parent` whose innermost group is `group`.
    #[inline]
    pub fn counting<'a>(group: Option<NonNull<Self>>, parent: TaskPtr) -> Option<&'a Self> {
        // SAFETY: a group ends only after all tasks within it have been subtracted.
        group.map(|group| unsafe { group.as_ref() }).filter(|group| group.owner == parent)
    }
}

impl Task {
    /// Its taskgroups, from the innermost outwards.
    #[inline]
    pub(super) fn groups(&self) -> impl Iterator<Item = &Taskgroup> {
        // SAFETY: a group ends only after all tasks within it.
        let follow = |group: Option<NonNull<Taskgroup>>| group.map(|group| unsafe { group.as_ref() });
        std::iter::successors(follow(self.group.get()), move |group| follow(group.outer))
    }

    /// The group, if any, that counts this task.
    #[inline]
    pub(super) fn counting_group(&self) -> Option<&Taskgroup> {
        Taskgroup::counting(self.group.get(), self.parent.get()?)
    }

    #[inline]
    fn cancellable_group(&self) -> Option<&Taskgroup> {
        self.groups().find(|group| !group.is_unwritten || group.outer.is_none())
    }

    #[inline]
    pub(super) fn is_in_cancelled_group(&self) -> bool {
        self.cancellable_group().is_some_and(|group| group.cancelled.load(Acquire))
    }

    /// Whether its innermost taskgroup or its region has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.is_in_cancelled_group() || self.member.get().team.is_cancelled()
    }

    pub(crate) fn cancel_group(&self) {
        if let Some(group) = self.cancellable_group() {
            group.cancelled.store(true, Release);
        }
    }
}

impl Thread {
    /// Starts a taskgroup in the current task.
    pub fn begin_taskgroup(&self, site: Site) {
        self.begin_group(false, site);
    }

    /// Starts the taskgroup that a worksharing construct's task reduction implies.
    pub fn begin_reduction_group(&self, site: Site) {
        self.begin_group(true, site);
    }

    #[inline]
    fn begin_group(&self, is_unwritten: bool, site: Site) {
        let task = self.task();
        let group = Taskgroup {
            owner: task,
            outer: task.group.get(),
            cancelled: AtomicBool::new(false),
            is_unwritten,
            has_all_children: task.children.incomplete() == 0,
            copies: OnceCell::new(),
            children: Children::default(),
            outer_work: self.suspend_work(),
        };
        task.group.set(Some(NonNull::from(Box::leak(Box::new(group)))));
        self.report_sync(SyncKind::Taskgroup, Endpoint::Begin, site);
    }

    /// Waits for all tasks of the current task's innermost taskgroup, completes its reductions, and ends it.
    pub fn end_taskgroup(&'static self, site: Site) {
        let (_entered, task) = (self.enter(site), self.task());
        let Some(group) = task.groups().next().filter(|group| group.owner == task) else { return };
        let outer_work = group.outer_work;
        if !task.is_explicit() {
            self.close_open_work();
        }
        self.report_wait(SyncKind::Taskgroup, Endpoint::Begin, site);
        // An earlier descendant might want a lock that this thread holds. libgomp never runs one here.
        let counters = &self.member().counters;
        let is_narrow = counters.locks_held.get() > 0 || counters.follows_libgomp.get();
        let runs = if is_narrow { Runs::Group } else { Runs::Descendants };
        let wait = WaitSpec { runs, ..WaitSpec::plain(ThreadState::WaitTaskgroup) };
        let shows = group.has_all_children && self.begin_awaiting_all(task);
        self.wait_for_descendants(wait, || group.children.is_settled());
        if shows {
            task.end_awaiting_all();
        }
        self.report_wait(SyncKind::Taskgroup, Endpoint::End, site);
        if let Some(copies) = group.copies.get() {
            self.report_reduction(Endpoint::Begin, site);
            copies.combine();
            self.report_reduction(Endpoint::End, site);
        }
        if let Some(group) = task.group.replace(group.outer) {
            // SAFETY: `begin_taskgroup` boxed it, and no task is left that refers to it.
            drop(unsafe { Box::from_raw(group.as_ptr()) });
        }
        self.report_sync(SyncKind::Taskgroup, Endpoint::End, site);
        if let Some(work) = outer_work {
            self.resume_work(work);
        }
    }
}
