//! Queueing tasks. [`crate::sync::queues`] has the protocol.

#![forbid(unsafe_code)]

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};

use super::entry::Queued;
use super::{Marks, OwnedTask, RunningTask, SharedTask, TaskRef, pool};
use crate::policy::flood::DEEP;
use crate::sync::deque::Entry;
use crate::sync::queues::{self, Lane, MemberQueues, Parkers, QueueHandle, TeamQueues};
use crate::team::{SharedMember, Team};
use crate::thread::Thread;

/// This many ancestors take a few hundred kilobytes.
const LONG_CHAIN: u32 = 1024;
/// A prime, so that each sibling of a link has its turn.
const HELD_BACK_ONE_IN: u8 = 61;

/// The task in which a member sleeps, while it may run only that one's descendants.
#[derive(Default)]
pub(crate) struct Sleeper {
    /// It is only compared, since the task may be gone by then.
    task: AtomicPtr<SharedTask>,
    depth: AtomicU32,
}

impl Sleeper {
    pub fn set(&self, task: Option<RunningTask>) {
        self.depth.store(task.map_or(0, |task| task.depth.get()), Relaxed);
        self.task.store(task.map_or(null_mut(), |task| task.share().as_raw()), Release);
    }
}

impl queues::QueueTeam for &'static Team {
    #[inline(always)]
    fn queues(self) -> &'static TeamQueues {
        &self.queues
    }

    #[inline(always)]
    fn size(self) -> u32 {
        self.members_and_guests().len() as u32
    }

    #[inline(always)]
    fn member(self, num: u32) -> &'static MemberQueues {
        &Team::member(self, num).queues
    }

    /// It follows the task's ancestors or the team's members, whichever are fewer.
    fn sleeping_ancestors(self, entry: Entry) -> Parkers {
        let parent = Queued::of(entry).parent();
        let wake_if_in = |member: &SharedMember, task: TaskRef| {
            let (mark, task) = (&member.sleeper.task, task.as_raw());
            let is_there =
                mark.load(Acquire) == task && mark.compare_exchange(task, null_mut(), Relaxed, Relaxed).is_ok();
            is_there.then(|| Some(&*member.thread()?.parker))?
        };
        if parent.depth.get() <= Team::size(self) {
            let ancestors = std::iter::successors(Some(parent), |task| task.is_explicit().then(|| task.creator()));
            return ancestors.filter_map(|task| wake_if_in(task.member.get(), task)).collect();
        }
        let sleepers = self.members_and_guests().iter().filter(|member| !member.sleeper.task.load(Acquire).is_null());
        sleepers
            .filter_map(|member| wake_if_in(member, parent.ancestor_at(member.sleeper.depth.load(Relaxed))))
            .collect()
    }

    #[inline(always)]
    fn can_move(self, entry: Entry) -> bool {
        let Queued::Task(task) = Queued::of(entry) else { return false };
        // A batch would break libgomp's order. Dependences have done so already.
        let is_in_order = || task.has(Marks::AS_LIBGOMP) && task.group_and_node().1.is_none();
        self.queues.has_overflowed(self.queues.phase()) || !is_in_order()
    }

    /// All regions of an open team have one phase.
    #[inline(always)]
    fn episode(self, phase: u64) -> u64 {
        if self.is_open() { self.own.region.load(Relaxed) } else { phase }
    }

    fn call_agent(self) {
        Team::call_agent(self);
    }
}

/// Queues a counted task that is ready to run. This thread is a member of its team.
#[inline(always)]
pub(super) fn push(thread: &Thread, task: OwnedTask) {
    let (member, priority, depth) = (thread.member(), task.priority().get(), task.depth.get());
    let is_for_pool = task.flags().contains(pool::FOR_POOL);
    let entry = task.into_entry();
    match priority {
        0 if depth >= LONG_CHAIN && holds_back(thread, entry) => {}
        0 => member.push(entry),
        _ => member.queue_handle().push_to_lane(Lane::Urgent, priority, entry),
    }
    if is_for_pool {
        member.team.call_agent_for_task();
    }
}

/// Queues such a task from a thread that need not be in its team. It goes to the member that created it.
pub(super) fn push_from_outside(task: OwnedTask) {
    // The task keeps its team in its phase, which its creator has announced.
    let (member, priority) = (task.member.get(), task.priority().get());
    let handle = QueueHandle { team: member.team, num: member.num, phase: member.team.queues.phase() };
    let is_for_pool = task.flags().contains(pool::FOR_POOL);
    handle.push_to_lane(if priority > 0 { Lane::Urgent } else { Lane::Batch }, priority, task.into_entry());
    if is_for_pool {
        member.team.call_agent_for_task();
    }
}

/// A chain sheds its finished ancestors only when a link starts after all that was queued beside it. Nothing says
/// which task is the link, so now and then one goes behind all others.
#[cold]
fn holds_back(thread: &Thread, entry: Entry) -> bool {
    let member = thread.member();
    member.counters.deep_tasks.update(|count| (count + 1) % HELD_BACK_ONE_IN);
    let is_held = member.counters.deep_tasks.get() == 0 && member.queues.lane_len(Lane::Yielded) < DEEP;
    if is_held {
        member.queue_handle().push_to_lane(Lane::Yielded, 0, entry);
    }
    is_held
}
