//! Taskgroups. A group counts only its owner's children, since each of those counts until its whole subtree has ended.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::{Endpoint, SyncKind, ThreadState};

use super::{LocalTask, TaskRef, libgomp, taskwait};
use crate::site::Site;
use crate::sync::children::Children;
use crate::thread::wait::{Runs, WaitSpec};
use crate::thread::{Thread, report};
use crate::workshare::{OpenWork, Workshare};

/// A `taskgroup` construct. Its tasks, on any thread, know it by a [`GroupRef`].
#[repr(C)]
pub struct Taskgroup {
    owner: TaskRef,
    outer: Option<GroupRef>,
    cancelled: AtomicBool,
    /// Whether it exists only for a reduction, so that `cancel taskgroup` means the group around it.
    is_unwritten: bool,
    /// Whether its owner had no incomplete child when it began.
    has_all_children: bool,
    /// Set before the group's first task is created.
    #[cfg(feature = "c-abi")]
    pub(super) copies: super::copies::CopiesSlot,
    pub(super) children: Children,
    /// Under a tool, the worksharing construct that was open when it began.
    outer_work: Option<OpenWork>,
}

/// A taskgroup that has not ended. It cannot end before the tasks within it, so any of those may keep this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GroupRef(NonNull<Taskgroup>);

// SAFETY: it stands for a `&Taskgroup`, and that type is `Sync`.
unsafe impl Send for GroupRef {}
// SAFETY: as above.
unsafe impl Sync for GroupRef {}

const _: fn(&Taskgroup) -> &dyn Sync = |group| group;

impl Deref for GroupRef {
    type Target = Taskgroup;

    #[inline(always)]
    fn deref(&self) -> &Taskgroup {
        // SAFETY: the group has not ended.
        unsafe { self.0.as_ref() }
    }
}

impl GroupRef {
    /// This group, and those around it.
    #[inline]
    pub(super) fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |group| group.outer)
    }
}

impl LocalTask {
    /// Its taskgroups, from the innermost outwards.
    #[inline]
    pub(super) fn groups(&self) -> impl Iterator<Item = GroupRef> + use<> {
        std::iter::successors(self.group().get(), |group| group.outer)
    }

    /// The group, if any, that counts this task.
    #[inline]
    pub(super) fn counting_group(&self) -> Option<GroupRef> {
        self.group().get().filter(|group| group.counts_children_of(self.creator()))
    }

    /// The group that `cancel taskgroup` means in this task.
    #[inline]
    pub(crate) fn cancellable_group(&self) -> Option<GroupRef> {
        self.groups().find(|group| !group.is_unwritten || group.outer.is_none())
    }

    #[inline]
    pub(super) fn is_in_cancelled_group(&self) -> bool {
        self.cancellable_group().is_some_and(|group| group.is_cancelled())
    }

    /// Whether its innermost taskgroup or its region has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.is_in_cancelled_group() || self.member.get().team.is_cancelled()
    }
}

impl Taskgroup {
    #[inline(always)]
    pub(super) fn counts_children_of(&self, parent: TaskRef) -> bool {
        self.owner == parent
    }

    /// Has its tasks discarded, unless they have started.
    pub fn cancel(&self) {
        self.cancelled.store(true, Release);
    }

    /// Whether it has been cancelled.
    #[inline(always)]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Acquire)
    }

    /// Starts a taskgroup in the current task.
    pub fn begin(thread: &Thread, site: Site) -> GroupRef {
        Taskgroup::open(thread, false, site)
    }

    /// Starts the taskgroup that a worksharing construct's task reduction implies.
    #[cfg(feature = "c-abi")]
    pub fn begin_for_reduction(thread: &Thread, site: Site) {
        Taskgroup::open(thread, true, site);
    }

    #[inline]
    fn open(thread: &Thread, is_unwritten: bool, site: Site) -> GroupRef {
        let task = thread.task();
        let group = Taskgroup {
            owner: task.share(),
            outer: task.group().get(),
            cancelled: AtomicBool::new(false),
            is_unwritten,
            has_all_children: task.children.incomplete() == 0,
            #[cfg(feature = "c-abi")]
            copies: Default::default(),
            children: Children::default(),
            outer_work: Workshare::suspend(thread),
        };
        let group = GroupRef(NonNull::from(Box::leak(Box::new(group))));
        task.group().set(Some(group));
        report::sync(thread, SyncKind::Taskgroup, Endpoint::Begin, site);
        group
    }

    /// Waits for all tasks of the current task's innermost taskgroup, completes its reductions, and ends it.
    #[inline]
    pub fn end(thread: &'static Thread, site: Site) {
        Self::end_running(thread, false, site);
    }

    /// [`Self::end`]. With `is_narrow` the thread runs only the group's own tasks meanwhile.
    pub fn end_running(thread: &'static Thread, is_narrow: bool, site: Site) {
        let (_entered, task) = (report::enter(thread, site), thread.task());
        let Some(group) = task.group().get().filter(|group| group.owner == task.share()) else { return };
        let outer_work = group.outer_work;
        if !task.is_explicit() {
            Workshare::close(thread);
        }
        report::sync_wait(thread, SyncKind::Taskgroup, Endpoint::Begin, site);
        // An earlier descendant might want a lock that this thread holds. libgomp never runs one here.
        let is_narrow = is_narrow || thread.member().holds_lock() || thread.member().counters.follows_libgomp.get();
        let runs = if is_narrow { Runs::Group } else { Runs::Descendants };
        let wait = WaitSpec { runs, ..WaitSpec::plain(ThreadState::WaitTaskgroup) };
        let shows = group.has_all_children && libgomp::begin_awaiting_all(thread, task);
        taskwait::for_descendants(thread, wait, || group.children.is_settled());
        if shows {
            task.end_awaiting_all();
        }
        report::sync_wait(thread, SyncKind::Taskgroup, Endpoint::End, site);
        #[cfg(feature = "c-abi")]
        if let Some(copies) = group.copies.get() {
            report::reduction(thread, Endpoint::Begin, site);
            copies.combine();
            report::reduction(thread, Endpoint::End, site);
        }
        task.group().set(group.outer);
        // SAFETY: `open` boxed it, and no task is left that refers to it.
        drop(unsafe { Box::from_raw(group.0.as_ptr()) });
        report::sync(thread, SyncKind::Taskgroup, Endpoint::End, site);
        if let Some(work) = outer_work {
            Workshare::resume(thread, work);
        }
    }
}
