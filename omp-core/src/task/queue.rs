//! Queueing tasks. [`crate::sync::queues`] has the protocol.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};

use super::{Queued, Task, TaskPtr};
use crate::policy::flood::DEEP;
use crate::sync::deque::Entry;
use crate::sync::queues::{self, Lane, MemberQueues, Parkers, QueueHandle, TeamQueues};
use crate::team::{Member, Team};
use crate::thread::Thread;

/// This many ancestors take a few hundred kilobytes.
const LONG_CHAIN: u32 = 1024;
/// A prime, so that each sibling of a link has its turn.
const HELD_BACK_ONE_IN: u8 = 61;

/// The task in which a member sleeps, while it may run only that one's descendants.
#[derive(Default)]
pub(crate) struct Sleeper {
    /// It is only compared, since the task may be gone by then.
    task: AtomicPtr<Task>,
    depth: AtomicU32,
}

impl Sleeper {
    pub fn set(&self, task: Option<TaskPtr>) {
        self.depth.store(task.map_or(0, |task| task.depth.get()), Relaxed);
        self.task.store(task.map_or(null_mut(), |task| task.0.as_ptr()), Release);
    }
}

impl queues::QueueTeam for &'static Team {
    #[inline(always)]
    fn queues(self) -> &'static TeamQueues {
        &self.queues
    }

    #[inline(always)]
    fn size(self) -> u32 {
        self.members().len() as u32
    }

    #[inline(always)]
    fn member(self, num: u32) -> &'static MemberQueues {
        &Team::member(self, num).queues
    }

    /// It follows the task's ancestors or the team's members, whichever are fewer.
    fn sleeping_ancestors(self, entry: Entry) -> Parkers {
        let parent = Queued::of(entry).parent();
        let wake_if_in = |member: &Member, task: TaskPtr| {
            let (mark, task) = (&member.sleeper.task, task.0.as_ptr());
            let is_there =
                mark.load(Acquire) == task && mark.compare_exchange(task, null_mut(), Relaxed, Relaxed).is_ok();
            is_there.then(|| Some(&member.occupant()?.bell.parker))?
        };
        if parent.depth.get() <= Team::size(self) {
            let ancestors = std::iter::successors(Some(parent), |task| task.is_explicit().then(|| task.creator()));
            return ancestors.filter_map(|task| wake_if_in(task.member.get(), task)).collect();
        }
        let sleepers = self.members().iter().filter(|member| !member.sleeper.task.load(Acquire).is_null());
        sleepers
            .filter_map(|member| wake_if_in(member, parent.ancestor_at(member.sleeper.depth.load(Relaxed))))
            .collect()
    }

    #[inline(always)]
    fn can_move(self, entry: Entry) -> bool {
        matches!(Queued::of(entry), Queued::Task(_))
    }
}

impl Member {
    #[inline(always)]
    pub(super) fn queue_handle(&self) -> QueueHandle<&'static Team> {
        QueueHandle { team: self.team, num: self.num, phase: self.phase() }
    }

    /// For its own thread.
    #[inline(always)]
    pub(super) fn push(&self, entry: Entry) {
        #[cold]
        #[inline(never)]
        fn publish(member: &Member) {
            // SAFETY: only a member's own thread creates tasks as that member.
            unsafe { member.queue_handle().publish() };
        }
        // SAFETY: as above.
        if !unsafe { self.queues.push(entry) } {
            publish(self);
        }
    }

    /// For its own thread, as it leaves a phase.
    #[inline(always)]
    pub(crate) fn close_deque(&self) {
        if !self.queues.is_closed() {
            // SAFETY: the caller is the member's thread.
            unsafe { self.queue_handle().close() };
        }
    }
}

impl Thread {
    /// Queues a counted task that is ready to run. This thread is a member of its team.
    #[inline(always)]
    pub(super) fn enqueue(&self, task: TaskPtr) {
        match task.priority.get() {
            0 if task.depth.get() >= LONG_CHAIN && self.holds_back(task) => {}
            0 => self.member().push(task.entry()),
            priority => self.member().queue_handle().push_to_lane(Lane::Urgent, priority, task.entry()),
        }
    }

    /// A chain sheds its finished ancestors only when a link starts after all that was queued beside it. Nothing says
    /// which task is the link, so now and then one goes behind all others.
    #[cold]
    fn holds_back(&self, task: TaskPtr) -> bool {
        let member = self.member();
        member.counters.deep_tasks.update(|count| (count + 1) % HELD_BACK_ONE_IN);
        let is_held = member.counters.deep_tasks.get() == 0 && member.queues.lane_len(Lane::Yielded) < DEEP;
        if is_held {
            member.queue_handle().push_to_lane(Lane::Yielded, 0, task.entry());
        }
        is_held
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(super) fn entry(self) -> Entry {
        self.0.as_ptr().expose_provenance()
    }

    #[inline(always)]
    pub(super) fn from_entry(entry: Entry) -> Self {
        // SAFETY: an entry is the address of a record.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(entry)) })
    }
}
