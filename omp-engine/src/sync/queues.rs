//! A team's queues, and the owner's side of them: pushing, popping, and telling others of new tasks.
//!
//! Invariant: no task is out of the reach of a member that would run it.
//! 1. A deque that is not both closed and empty is in `listed`, and a lane that has tasks is in its set. Each changes
//!    under that queue's lock.
//! 2. A push that takes the lock wakes a free member, as [`Idle`] says, and each member that sleeps in an ancestor of the
//!    task. A private push wakes nobody.
//! 3. So a member closes every listed deque before it sleeps, unless it can leave that to a searcher. And an owner opens
//!    its deque only when, under the lock, it has woken or found no such sleeper.
//! 4. A running task may come to let its ancestors run tasks that they had to leave. Its thread makes that change, and
//!    looks at its deque as a pop does. If that is open, any such sleeper has yet to claim it, and will see the change.
//!    Otherwise the thread fences and wakes them.
//!
//! All queued tasks are of one phase of the team, since a barrier completes them. A member closes its deque as it leaves
//! a phase, so its first push in the next takes the lock, and announces that phase.

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use super::deque::{Deque, Entry, Locked};
use super::door::Door;
use super::idle::{Idle, ParkerSlot};
use super::lane_queue::LaneQueue;
use super::member_set::MemberSet;
use super::parker::Parker;
use super::tree::Sleepers;
use crate::policy::flood::{self, Demand, Flood, PER_THREAD, Pressure};
use crate::shim::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::*, fence};
use crate::shim::clock::{self, Ticks};
use crate::shim::fence_after_rmw;

/// The queues that each member has beside its deque.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Tasks with a priority.
    Urgent,
    /// Tasks that it has stolen together, or that an event has made ready.
    Batch,
    /// Tasks that make way for all others.
    Yielded,
}

pub(super) const LANES: [Lane; 3] = [Lane::Urgent, Lane::Batch, Lane::Yielded];

/// A task wakes all that sleep together. That adds little to this many barriers.
const QUIET_PHASES: u64 = 8;

pub type Parkers = SmallVec<[&'static Parker; 2]>;

/// What the queues need to know of their team.
pub trait QueueTeam: Copy {
    /// Whether tasks may start in any order, and no flood makes their creator run them. A thief then takes at most half,
    /// into its own deque, so that no two threads take turns at one lock. And even tiny ones are shared, as on rayon.
    const HAS_LOOSE_TASKS: bool = false;

    /// How long thieves may leave a deque alone after tiny tasks.
    const LONGEST_REST: Ticks = flood::LONGEST_REST;

    fn queues(self) -> &'static TeamQueues;

    fn size(self) -> u32;

    /// `num` is below some size that the team has had.
    fn member(self, num: u32) -> &'static MemberQueues;

    /// The members that sleep in an ancestor of this queued task. None is named twice for one sleep.
    fn sleeping_ancestors(self, entry: Entry) -> Parkers;

    /// Whether the task may be moved to a thief's lane.
    fn can_move(self, entry: Entry) -> bool;

    /// Tells apart the stretches of time whose tasks have nothing to do with each other.
    fn episode(self, phase: u64) -> u64 {
        phase
    }

    /// Until when thieves leave this member's deque alone, if that is soon.
    fn head_start(self, _num: u32, _now: Ticks) -> Option<Ticks> {
        None
    }

    /// Makes the call that its [`Door`] has said is due.
    fn call_agent(self) {}

    /// Sends for a thread to take this vacant member, which counts as searching. Only an arena has such members.
    fn fill_vacancy(self, _num: u32) {}
}

#[derive(Default)]
pub struct TeamQueues {
    /// The latest phase in which a task was queued.
    pub(super) phase: AtomicU64,
    pub(super) lanes: [MemberSet; LANES.len()],
    /// The latest phase in which it may have held as many tasks as make libgomp stop queueing. It is a hint.
    flooded_phase: AtomicU64,
    /// The latest in which it certainly has.
    overflowed_phase: AtomicU64,
    pub(super) demand: CachePadded<TeamDemand>,
    /// Those that sleep together here do so only while the phase has no tasks.
    pub sleepers: CachePadded<Sleepers>,
    pub door: CachePadded<Door>,
}

#[derive(Default)]
pub(super) struct TeamDemand {
    pub idle: Idle,
    pub listed: MemberSet,
    /// How many members sleep in a wait that lets them run only some tasks.
    pub constrained_sleepers: AtomicU32,
    /// The shared tasks of all deques, each count rounded down to a multiple of [`PER_THREAD`].
    backlog: AtomicUsize,
    /// The member whose deque is emptied first, where tasks start oldest first.
    pub leader: AtomicU32,
}

/// What a deque's lock guards besides its tasks.
#[derive(Default)]
pub(super) struct DequeState {
    pub flood: Flood,
    is_listed: bool,
    /// Its part of the team's backlog.
    counted: usize,
    episode: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct MemberQueues {
    pub(super) deque: Deque<DequeState>,
    /// A [`Pressure`]. It is a hint, as are the next two.
    pub(super) pressure: CachePadded<AtomicU8>,
    /// Thieves leave the deque alone until then.
    pub(super) not_before: AtomicU64,
    has_tiny_tasks: AtomicBool,
    pub(super) lanes: [LaneQueue; LANES.len()],
    pub(super) parker_slot: ParkerSlot,
    /// Set while a worker that has left its region acts as the owner. No other thread may become that meanwhile.
    pub(super) is_lent: AtomicBool,
}

impl TeamQueues {
    #[inline(always)]
    pub fn has_tasks(&self, phase: u64) -> bool {
        self.phase.load(Acquire) == phase
    }

    pub fn phase(&self) -> u64 {
        self.phase.load(Acquire)
    }

    /// The fence pairs with a sleeper's, who would not look at the queues otherwise.
    #[inline]
    pub fn expect_tasks(&self, phase: u64) {
        if !self.has_tasks(phase) {
            self.phase.swap(phase, AcqRel);
            fence_after_rmw();
            self.sleepers.together.wake_all();
        }
    }

    /// Whether this phase has had no tasks, nor have the last few. Then the first is likely to be long in coming.
    #[inline(always)]
    pub fn is_quiet(&self, phase: u64) -> bool {
        let latest = self.phase();
        latest == 0 || latest + QUIET_PHASES < phase
    }

    /// `tasks` may be as little as half of all that the team holds.
    #[inline]
    fn note_backlog(&self, tasks: usize, size: u32, phase: u64) {
        if tasks >= PER_THREAD / 2 * size as usize && !self.has_had_flood(phase) {
            self.flooded_phase.store(phase, Relaxed);
        }
        if tasks > PER_THREAD * size as usize && !self.has_overflowed(phase) {
            self.overflowed_phase.store(phase, Relaxed);
        }
    }

    #[inline]
    pub fn has_overflowed(&self, phase: u64) -> bool {
        self.overflowed_phase.load(Relaxed) == phase
    }

    #[inline]
    pub fn has_had_flood(&self, phase: u64) -> bool {
        self.flooded_phase.load(Relaxed) == phase
    }

    /// How many members would run any task. It may count some that are busy.
    #[inline]
    pub fn idle_members(&self, size: u32) -> usize {
        self.demand.idle.searching() + self.demand.idle.sleeping(size)
    }

    /// A hint.
    pub fn may_have_tasks(&self, size: u32) -> bool {
        self.lanes.iter().chain([&self.demand.listed]).any(|set| !set.is_empty(size))
    }

    /// Forgets all tasks and sleepers, whoever was changing them.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn abandon(team: impl QueueTeam) {
        let (queues, size) = (team.queues(), team.size());
        queues.lanes.iter().chain([&queues.demand.listed]).for_each(|set| set.clear(size));
        queues.demand.idle.forget(size);
        queues.demand.backlog.store(0, Relaxed);
        queues.demand.leader.store(0, Relaxed);
        for member in (0..size).map(|num| team.member(num)) {
            member.pressure.store(Pressure::Low as u8, Relaxed);
            // SAFETY: the caller's promise.
            unsafe {
                member.deque.abandon();
                member.lanes.iter().for_each(|lane_queue| lane_queue.abandon());
            }
        }
    }
}

impl MemberQueues {
    #[inline(always)]
    pub fn has_pressure(&self, pressure: Pressure) -> bool {
        self.pressure.load(Relaxed) >= pressure as u8
    }

    /// Whether the tasks that were last stolen from it were not worth moving.
    #[inline(always)]
    pub fn has_tiny_tasks(&self) -> bool {
        self.has_tiny_tasks.load(Relaxed)
    }

    #[inline]
    pub(super) fn show_rest(&self, flood: &Flood) {
        if self.not_before.load(Relaxed) != flood.rests_until() || self.has_tiny_tasks() != flood.has_tiny_tasks() {
            self.not_before.store(flood.rests_until(), Relaxed);
            self.has_tiny_tasks.store(flood.has_tiny_tasks(), Relaxed);
        }
    }

    #[inline(always)]
    pub fn lane_len(&self, lane: Lane) -> usize {
        self.lanes[lane as usize].len()
    }

    /// Whether its deque is closed and empty.
    #[inline]
    pub fn looks_idle(&self) -> bool {
        self.deque.looks_idle()
    }

    pub fn is_lent(&self) -> bool {
        self.is_lent.load(Acquire)
    }

    /// For the child of a `fork`.
    pub fn take_back_from_lost_thread(&self) {
        self.is_lent.store(false, Relaxed);
    }

    /// Returns false if the caller must go on with [`QueueHandle::publish`], before anything else.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    #[must_use]
    pub unsafe fn push(&self, entry: Entry) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.deque.push(entry) }
    }

    /// Takes the newest task if that is private and `is_wanted`. Otherwise the caller must go on with
    /// [`QueueHandle::take_if_any`].
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    pub unsafe fn pop(&self, is_wanted: impl FnOnce(Entry) -> bool) -> Option<Entry> {
        // SAFETY: the caller's promise.
        unsafe { self.deque.pop(is_wanted) }
    }

    /// For the owner: where its next push goes.
    #[inline(always)]
    pub fn next_slot(&self) -> usize {
        self.deque.end()
    }

    /// [`Self::pop`] for one task, if that is still the newest, and in the slot that it was pushed to.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    pub unsafe fn unpush(&self, slot: usize, entry: Entry) -> bool {
        // SAFETY: the caller's promise, and the test of the slot.
        self.deque.end() == slot + 1 && unsafe { self.deque.pop_at(slot, |newest| newest == entry) }.is_some()
    }

    /// For the owner, right after a pop has failed: whether [`QueueHandle::take_shared`] could find a task.
    #[inline(always)]
    pub fn has_tasks(&self) -> bool {
        self.deque.has_tasks()
    }

    /// For the owner: whether [`QueueHandle::take_shared`] could find a task, or close the deque.
    #[inline(always)]
    pub(super) fn needs_lock(&self) -> bool {
        self.has_tasks() || !self.is_closed()
    }

    /// For the owner, after a change that calls for [`QueueHandle::wake_ancestors`]: whether it must go on with that.
    #[inline(always)]
    pub fn may_have_sleeping_ancestors(&self) -> bool {
        !self.deque.is_unclaimed()
    }

    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.deque.is_closed()
    }
}

/// One member's view of its team's queues, in one phase.
#[derive(Clone, Copy)]
pub struct QueueHandle<T> {
    pub team: T,
    pub num: u32,
    pub phase: u64,
}

/// Which end of its own deque a member takes a task from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Oldest,
    /// The newest that it may run, among this many; or else the oldest, if it may run that.
    Newest(usize),
}

impl<T: QueueTeam> QueueHandle<T> {
    #[inline(always)]
    pub(super) fn own(self) -> &'static MemberQueues {
        self.team.member(self.num)
    }

    /// # Safety
    /// The caller is the owner.
    pub(super) unsafe fn push(self, entry: Entry) {
        // SAFETY: the caller's promise.
        unsafe {
            if !self.own().push(entry) {
                self.publish();
            }
        }
    }

    /// Shares what this member has pushed, and wakes members for it.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(never)]
    pub unsafe fn publish(self) {
        let (queues, size) = (self.team.queues(), self.team.size());
        queues.expect_tasks(self.phase);
        let mut ancestors = Parkers::new();
        let update = |deque: &mut Locked<DequeState>| {
            let state = deque.state();
            let episode = self.team.episode(self.phase);
            if std::mem::replace(&mut state.episode, episode) != episode {
                state.flood = Flood::default();
            }
            state.flood.note_push(clock::now);
            if !std::mem::replace(&mut state.is_listed, true) {
                queues.demand.listed.insert(self.num);
            }
            if let Some(newest) = deque.entries().next_back().filter(|_| self.has_constrained_sleepers()) {
                ancestors = self.team.sleeping_ancestors(newest);
            }
            let idle = queues.idle_members(size);
            self.private_room(deque, idle, idle.max(1))
        };
        // SAFETY: the caller's promise.
        unsafe { self.own().deque.as_owner(update) };
        self.announce(ancestors);
    }

    /// Takes this task, wherever it lies in this member's deque. Returns false if it is not there.
    ///
    /// # Safety
    /// The caller is the owner.
    pub unsafe fn recall(self, entry: Entry) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.take_if_any(End::Newest(usize::MAX), |it| it == entry) }.is_some()
    }

    /// [`Self::take_shared`], which an empty deque is spared.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    pub unsafe fn take_if_any(self, end: End, is_wanted: impl Fn(Entry) -> bool) -> Option<Entry> {
        // SAFETY: the caller's promise.
        self.own().has_tasks().then(|| unsafe { self.take_shared(end, is_wanted) })?
    }

    /// Takes a task from this member's deque, under the lock.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(never)]
    pub(super) unsafe fn take_shared(self, end: End, is_wanted: impl Fn(Entry) -> bool) -> Option<Entry> {
        let (demand, size, mut taken, mut has_news) = (&self.team.queues().demand, self.team.size(), None, false);
        let update = |deque: &mut Locked<DequeState>| {
            has_news = deque.has_news;
            if has_news {
                return 0;
            }
            let depth = if let End::Newest(depth) = end { depth } else { 0 };
            let newest = deque.entries().rev().take(depth).position(&is_wanted).map(|age| deque.len() - 1 - age);
            let position = newest.or_else(|| deque.entries().next().is_some_and(&is_wanted).then_some(0));
            taken = position.map(|position| deque.remove_as_owner(position));
            deque.state().flood.note_pop();
            let (searching, sleeping) = (demand.idle.searching(), demand.idle.sleeping(size));
            let room = self.private_room(deque, searching + sleeping, searching + sleeping);
            let is_watched = (searching > 0 || sleeping == 0)
                && !self.has_constrained_sleepers()
                && !self.team.queues().door.is_due();
            if taken.is_some() && is_watched { room } else { 0 }
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.own().deque.as_owner(update);
            if has_news {
                self.publish();
                return self.take_shared(end, is_wanted);
            }
        }
        taken
    }

    /// Shares all of this member's tasks, as it must before it leaves a phase.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(never)]
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { self.own().deque.as_owner(|_| 0) };
    }

    /// Notes how full the deque is. Returns how many pushes may be private, given that `wanted` tasks should be shared.
    #[inline]
    fn private_room(self, deque: &mut Locked<DequeState>, idle: usize, wanted: usize) -> usize {
        let (own, len, backlog) = (self.own(), deque.len(), self.count_backlog(deque));
        let flood = &deque.state().flood;
        let pressure = flood.pressure(len, Demand { threads: self.team.size(), backlog, has_idle_threads: idle > 0 });
        if own.pressure.load(Relaxed) != pressure as u8 {
            own.pressure.store(pressure as u8, Relaxed);
        }
        own.show_rest(flood);
        // Tiny tasks may wait for a thief that is resting, but one that has to be woken could only claim them.
        let may_wait =
            || !T::HAS_LOOSE_TASKS && flood.has_tiny_tasks() && self.team.queues().demand.idle.searching() > 0;
        match len {
            _ if (pressure == Pressure::Flooded && !T::HAS_LOOSE_TASKS) || (len < wanted && !may_wait()) => 0,
            // A task that is taken back right away costs no lock, and a second one brings both within reach.
            0 => 1,
            _ => PER_THREAD - len % PER_THREAD - 1,
        }
    }

    /// Returns the team's backlog, or zero if this deque is too short for that to matter.
    #[inline]
    pub(super) fn count_backlog(self, deque: &mut Locked<DequeState>) -> usize {
        let (backlog, part) = (&self.team.queues().demand.backlog, deque.len() / PER_THREAD * PER_THREAD);
        let total = match part.wrapping_sub(std::mem::replace(&mut deque.state().counted, part)) {
            0 if part == 0 => return 0,
            0 => backlog.load(Relaxed),
            change => backlog.fetch_add(change, Relaxed).wrapping_add(change),
        };
        self.team.queues().note_backlog(total + (deque.len() - part), self.team.size(), self.phase);
        total
    }

    pub(super) fn unlist_if_idle(self, num: u32, deque: &mut Locked<DequeState>) {
        if deque.len() == 0 && deque.is_closed() && std::mem::take(&mut deque.state().is_listed) {
            self.team.queues().demand.listed.remove(num);
        }
    }

    #[inline]
    pub(super) fn has_constrained_sleepers(self) -> bool {
        self.team.queues().demand.constrained_sleepers.load(Acquire) > 0
    }

    /// Adds a task to one of this member's lanes. Any thread may.
    pub fn push_to_lane(self, lane: Lane, priority: u32, entry: Entry) {
        let queues = self.team.queues();
        queues.expect_tasks(self.phase);
        let ancestors = self.own().lanes[lane as usize].push(priority, [entry].into_iter(), |was_empty| {
            if was_empty {
                queues.lanes[lane as usize].insert(self.num);
            }
            if self.has_constrained_sleepers() { self.team.sleeping_ancestors(entry) } else { Parkers::new() }
        });
        queues.note_backlog(self.own().lane_len(lane), self.team.size(), self.phase);
        self.announce(ancestors);
    }

    /// The running task with this entry has changed so that its ancestors may run more of its descendants.
    pub fn wake_ancestors(self, entry: Entry) {
        fence(SeqCst);
        if self.has_constrained_sleepers() {
            let ancestors = self.team.sleeping_ancestors(entry);
            fence_after_rmw();
            ancestors.into_iter().for_each(Parker::wake);
        }
    }

    #[inline]
    fn announce(self, ancestors: Parkers) {
        if !ancestors.is_empty() {
            fence_after_rmw();
            ancestors.into_iter().for_each(Parker::wake);
        }
        self.wake_searcher(1);
        if self.team.queues().door.is_due() {
            self.team.call_agent();
        }
    }

    /// Wakes a free member, unless `enough` are searching.
    #[inline]
    pub(super) fn wake_searcher(self, enough: usize) {
        let (idle, parker_slot) = (&self.team.queues().demand.idle, |num| &self.team.member(num).parker_slot);
        if let Some(num) = idle.wake_one(enough, self.team.size(), self.num, parker_slot) {
            self.team.fill_vacancy(num);
        }
    }
}
