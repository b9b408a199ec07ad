//! Which task a waiting member runs next, and the last look that lets it sleep. [`super::queues`] has the protocol.
//!
//! Tasks with a priority come first, then the member's own, then those of others, and last those that have yielded.
//!
//! libgomp has one queue for a team, so there a thread's tasks all start before those of a thread that came later. To the
//! same end, members that start the oldest first empty one deque together, the leader's, before they turn to the next.
//! The lead passes on under that deque's lock, so never while its owner starts a task; or to the leader's victim.

use smallvec::SmallVec;

use super::claim::Claim;
use super::deque::{Entry, Locked};
use super::queues::{DequeState, End, LANES, Lane, QueueHandle, QueueTeam};
use crate::policy::flood::{Pressure, SUSTAINED};
use crate::policy::returned::Returned;
use crate::policy::thief::{PROBES, Thief, most_batches};
use crate::policy::{self, flood::LONGEST_REST};
use crate::shim::atomic::Ordering::*;
use crate::shim::clock::{self, Ticks, between};

/// The tasks that a waiting member may run.
pub trait TaskFilter: Copy {
    /// Whether that is any task, as in a barrier.
    fn is_free(self) -> bool;

    /// Whether it takes its own tasks in the order of their creation.
    fn takes_oldest(self) -> bool;

    /// Tells the code of a queued task from other code.
    fn function(self, entry: Entry) -> usize;

    /// Whether a queued task is nested too deeply to be one of a producer's series.
    fn is_in_tree(self, _entry: Entry) -> bool {
        false
    }

    fn allows(self, entry: Entry) -> bool;
}

/// One steal, and the tasks that it has led to.
struct LastSteal {
    victim: u32,
    started: Ticks,
    steal_time: Ticks,
    tasks: u64,
    took_all: bool,
    was_resting: bool,
}

/// The state of one wait's search for tasks.
pub struct Search<T: QueueTeam, S> {
    pub(super) handle: QueueHandle<T>,
    pub(super) filter: S,
    /// Whether the team counts it as searching.
    pub(super) is_counted: bool,
    /// Whether the member's deque is this thread's. A worker that has left the region knows that only from a task.
    is_owner: bool,
    has_left: bool,
    next_victim: u32,
    thief: Thief,
    last_steal: Option<LastSteal>,
    returned: Returned,
    /// Whether its last task was one of a tree whose code is known to return. It then leaves batches to their thieves.
    is_in_tree: bool,
}

impl<T: QueueTeam, S: TaskFilter> Search<T, S> {
    /// # Safety
    /// The caller is the member's thread. With `has_left`, it was that until it left the region of the handle's phase.
    #[inline]
    pub unsafe fn new(handle: QueueHandle<T>, filter: S, has_left: bool) -> Self {
        let (next_victim, thief) = (handle.num + 1, Thief::default());
        let (is_owner, returned) = (!has_left, Returned::default());
        Self {
            handle,
            filter,
            is_counted: false,
            is_owner,
            has_left,
            next_victim,
            thief,
            last_steal: None,
            returned,
            is_in_tree: false,
        }
    }

    /// Its thread has been woken to search: see [`super::wait::sleep_until_tasks`].
    #[inline]
    #[must_use]
    pub fn counted_if(self, is_counted: bool) -> Self {
        Self { is_counted, ..self }
    }

    /// The phase whose tasks it looks for.
    #[inline]
    pub fn phase(&self) -> u64 {
        self.handle.phase
    }

    /// A `thorough` search looks at every queue that has tasks, right now, and to the bottom.
    #[inline]
    pub fn find(&mut self, thorough: bool) -> Option<Entry> {
        if !self.handle.team.queues().has_tasks(self.handle.phase) {
            // Another phase's pushers must not rely on it.
            self.leave_search();
            // A worker that has left may sleep next, and nobody can take its member until it has.
            self.give_up_deque();
            return None;
        }
        let entry = self.is_owner.then(|| self.take_nearby(thorough)).flatten().or_else(|| self.steal(thorough))?;
        self.leave_search();
        if !self.is_owner {
            // The region lasts at least until this task has completed.
            self.handle.own().is_lent.store(true, Relaxed);
            self.is_owner = true;
        }
        Some(entry)
    }

    /// It has run a task that another thread had made.
    #[inline]
    pub fn note_foreign_task(&mut self) {
        if let Some(last_steal) = &mut self.last_steal {
            last_steal.tasks += 1;
        }
    }

    #[inline]
    fn take_nearby(&mut self, thorough: bool) -> Option<Entry> {
        let (handle, filter, own) = (self.handle, self.filter, self.handle.own());
        let (lanes, size) = (&handle.team.queues().lanes, handle.team.size());
        let depth = if thorough || self.thief.must_dig() { usize::MAX } else { 1 };
        let from_own = |lane| (own.lane_len(lane) > 0).then(|| self.take_from_lane(lane, handle.num, depth))?;
        let from_any =
            |lane: Lane| (!lanes[lane as usize].is_empty(size)).then(|| self.take_from_lanes(lane, depth))?;
        let from_deque = |end| {
            // SAFETY: `is_owner` holds.
            unsafe {
                let shared = || own.needs_lock().then(|| handle.take_shared(end, |it| filter.allows(it)))?;
                own.pop(|entry| filter.allows(entry)).or_else(shared)
            }
        };
        if !filter.is_free() {
            from_own(Lane::Urgent).or_else(|| from_deque(End::Newest(depth))).or_else(|| from_own(Lane::Batch))
        } else if own.lane_len(Lane::Yielded) >= SUSTAINED {
            // In a flood it would otherwise start tasks without end, and finish none.
            from_own(Lane::Yielded).or_else(|| from_deque(End::Newest(1)))
        } else if filter.takes_oldest() {
            let others_batches = || (!self.is_in_tree).then(|| from_any(Lane::Batch))?;
            let older = from_any(Lane::Urgent).or_else(|| from_own(Lane::Batch)).or_else(others_batches);
            older.or_else(|| own.needs_lock().then(|| self.take_oldest())?)
        } else {
            from_any(Lane::Urgent).or_else(|| from_own(Lane::Batch)).or_else(|| from_deque(End::Newest(1)))
        }
    }

    /// The leader's oldest task, or this member's own if libgomp would not have kept its order either.
    fn take_oldest(&mut self) -> Option<Entry> {
        let (handle, filter, leader) = (self.handle, self.filter, &self.handle.team.queues().demand.leader);
        let has_overflowed = handle.team.queues().has_overflowed(handle.phase);
        let may_go_first = |returned: &Returned, it| returned.may_go_first(filter.function(it), has_overflowed);
        let entry = loop {
            let may_start = |it| may_go_first(&self.returned, it) || leader.load(Relaxed) == handle.num;
            // SAFETY: `is_owner` holds.
            let own = unsafe { handle.take_shared(End::Oldest, |it| filter.allows(it) && may_start(it)) };
            if own.is_some() || !handle.own().has_tasks() {
                break own?;
            }
            let first = leader.load(Relaxed);
            if let Some(entry) = self.steal_from(first, true, false, clock::now(), &mut false) {
                break entry;
            }
            handle.team.member(first).deque.as_thief(|deque| {
                if deque.len() == 0 {
                    _ = leader.compare_exchange(first, handle.num, Relaxed, Relaxed);
                }
            });
        };
        self.is_in_tree = may_go_first(&self.returned, entry) && filter.is_in_tree(entry);
        // By the time that this counts, the task has returned.
        self.returned.note(filter.function(entry));
        Some(entry)
    }

    /// A queued task shows that the team's phase is still that task's, and the queue's lock orders the two.
    #[inline]
    fn allows(&self, entry: Entry) -> bool {
        self.handle.team.queues().has_tasks(self.handle.phase) && self.filter.allows(entry)
    }

    fn take_from_lane(&self, lane: Lane, num: u32, depth: usize) -> Option<Entry> {
        let team = self.handle.team;
        let unlist = || team.queues().lanes[lane as usize].remove(num);
        let entry = team.member(num).lanes[lane as usize].take(depth, |entry| self.allows(entry), unlist)?;
        // The deque was opened for other tasks, and a member may sleep in an ancestor of this one's children.
        if self.is_owner && !self.handle.own().is_closed() && self.handle.has_constrained_sleepers() {
            // SAFETY: `is_owner` holds.
            unsafe { self.handle.close() };
        }
        Some(entry)
    }

    #[inline(never)]
    fn take_from_lanes(&self, lane: Lane, depth: usize) -> Option<Entry> {
        let QueueHandle { team, num, .. } = self.handle;
        let holders = || team.queues().lanes[lane as usize].iter(team.size(), num).take(depth.max(PROBES));
        let priority = |&holder: &u32| std::cmp::Reverse(team.member(holder).lanes[lane as usize].top_priority());
        let best = (lane == Lane::Urgent).then(|| holders().min_by_key(priority)).flatten();
        let others = holders().filter(|&holder| Some(holder) != best);
        best.into_iter().chain(others).find_map(|holder| self.take_from_lane(lane, holder, depth))
    }

    #[inline(never)]
    fn steal(&mut self, thorough: bool) -> Option<Entry> {
        let now = clock::now();
        self.review_steal(now);
        if !thorough && !self.thief.may_look(now) {
            return None;
        }
        let (queues, size) = (self.handle.team.queues(), self.handle.team.size());
        let digs = thorough || self.thief.must_dig();
        let depth = if digs { usize::MAX } else { 1 };
        let mut has_disturbed = false;
        let has_tasks = |lane: Lane| !queues.lanes[lane as usize].is_empty(size);
        let mut from_lanes = |search: &Self, lane: Lane| {
            has_disturbed = true;
            search.take_from_lanes(lane, depth).inspect(|_| search.wake_more(has_tasks(lane).into()))
        };
        let wants_batch = self.thief.batch(usize::MAX, size, false) > 1 && self.may_hold_batch();
        let mut is_deque_disturbed = false;
        let entry = (has_tasks(Lane::Urgent).then(|| from_lanes(self, Lane::Urgent)).flatten())
            .or_else(|| (!wants_batch && has_tasks(Lane::Batch)).then(|| from_lanes(self, Lane::Batch))?)
            .or_else(|| {
                (!queues.demand.listed.is_empty(size)).then_some(())?;
                let victims = queues.demand.listed.iter(size, self.next_victim % size).take(depth.max(PROBES));
                victims.into_iter().find_map(|num| self.steal_from(num, thorough, digs, now, &mut is_deque_disturbed))
            })
            .or_else(|| (wants_batch && has_tasks(Lane::Batch)).then(|| from_lanes(self, Lane::Batch))?)
            .or_else(|| has_tasks(Lane::Yielded).then(|| from_lanes(self, Lane::Yielded))?);
        if let Some(entry) = entry {
            self.returned.note(self.filter.function(entry));
        } else {
            self.thief.note_failure(has_disturbed || is_deque_disturbed, now);
            if self.filter.is_free() && !std::mem::replace(&mut self.is_counted, true) {
                queues.demand.idle.start_searching();
            }
        }
        entry
    }

    fn may_hold_batch(&self) -> bool {
        let size = self.handle.team.size();
        self.handle.team.queues().lanes[Lane::Batch as usize].count(size) < most_batches(size)
    }

    fn steal_from(&mut self, num: u32, thorough: bool, digs: bool, now: Ticks, disturbs: &mut bool) -> Option<Entry> {
        let (handle, victim, size) = (self.handle, self.handle.team.member(num), self.handle.team.size());
        self.next_victim = num + 1;
        if let Some(until) = handle.team.head_start(num, now).filter(|_| !thorough) {
            self.thief.expect_none_until(until);
            return None;
        }
        let is_spared =
            || (1..=LONGEST_REST.max(policy::grace(size))).contains(&between(now, victim.not_before.load(Relaxed)));
        // In a small team it costs less to pass an idle deque over than for its owner to list it again.
        if (victim.deque.looks_idle() && size as usize <= PROBES) || (!thorough && is_spared()) {
            return None;
        }
        let (mut overdue, mut left, mut loose) = (None, 0, Vec::new());
        let entry = victim.deque.as_thief(|deque| {
            if deque.len() == 0 || digs {
                overdue =
                    deque.claim(size, now).filter(|claim| now >= claim.due && deque.seems_to_have_private_tasks());
            }
            let newest = || deque.entries().next_back().is_some_and(|entry| self.allows(entry));
            let is_promising = digs || deque.entries().next().is_some_and(|entry| self.allows(entry)) || newest();
            let Some(position) = is_promising.then(|| deque.entries().position(|it| self.allows(it))).flatten() else {
                *disturbs |= deque.len() > 0;
                if deque.len() == 0 && !deque.is_closed() {
                    victim.not_before.store(now + policy::grace(size), Relaxed);
                }
                handle.unlist_if_idle(num, deque);
                return None;
            };
            let entry = deque.remove(position);
            left = self.take_more(num, deque, &mut loose, now);
            Some(entry)
        });
        // Its own later tasks must not start before the rest of the victim's.
        let leader = &handle.team.queues().demand.leader;
        if entry.is_some() && self.filter.is_free() && leader.load(Relaxed) == handle.num {
            _ = leader.compare_exchange(handle.num, num, Relaxed, Relaxed);
        }
        for entry in loose {
            // SAFETY: only an owner takes loose tasks.
            unsafe { handle.push(entry) };
        }
        match (entry, overdue) {
            (Some(_), _) => self.wake_more(left),
            (None, Some(claim)) => {
                claim.press(now);
                victim.not_before.store(0, Relaxed);
            }
            (None, None) => {}
        }
        if let Some(last_steal) = self.last_steal.as_mut().filter(|_| entry.is_some()) {
            last_steal.started = clock::now();
            last_steal.steal_time = between(now, last_steal.started);
        }
        entry
    }

    /// The rest of a steal that has found its first task. Returns how many more the victim may have.
    fn take_more(&mut self, num: u32, deque: &mut Locked<DequeState>, loose: &mut Vec<Entry>, now: Ticks) -> usize {
        let (QueueHandle { team, num: own_num, .. }, victim) = (self.handle, self.handle.team.member(num));
        let was_resting = deque.state().flood.has_tiny_tasks();
        let wanted = self.thief.batch(deque.len() + 1, team.size(), was_resting) - 1;
        let wanted = if T::HAS_LOOSE_TASKS { wanted.min(deque.len() / 2) } else { wanted };
        let mut count = 0;
        if wanted > 0 && num != own_num && self.may_hold_batch() {
            count = deque.entries().take(wanted).take_while(|&it| team.can_move(it) && self.filter.allows(it)).count();
        }
        if T::HAS_LOOSE_TASKS && self.is_owner {
            loose.extend((0..count).map(|_| deque.remove(0)));
        } else if count > 0 {
            // Under both locks, so that a member that is about to sleep finds them in one place or the other.
            let list = |was_empty: bool| was_empty.then(|| team.queues().lanes[Lane::Batch as usize].insert(own_num));
            self.handle.own().lanes[Lane::Batch as usize].push(0, deque.entries().take(count), list);
            (0..count).for_each(|_| _ = deque.remove(0));
        }
        let ends_flood = victim.has_pressure(Pressure::Flooded);
        if victim.has_pressure(Pressure::Deep) {
            victim.pressure.store(Pressure::Low as u8, Relaxed);
        }
        deque.state().flood.note_steal(1 + count, ends_flood, now);
        self.handle.count_backlog(deque);
        let took_all = deque.len() == 0;
        let may_have_more = took_all && deque.claim(team.size(), now).is_some();
        self.next_victim = num;
        self.last_steal = Some(LastSteal { victim: num, started: now, steal_time: 0, tasks: 0, took_all, was_resting });
        if was_resting { 0 } else { deque.len() + count + usize::from(may_have_more) }
    }

    /// A thief that leaves tasks behind wakes two more, so that a sleeping team fills up in a few steps.
    fn wake_more(&self, tasks: usize) {
        if !self.thief.had_tiny_tasks() {
            (0..tasks.min(2)).for_each(|_| self.handle.wake_searcher(tasks + usize::from(self.is_counted)));
        }
    }

    /// This member has run out of tasks of its own.
    fn review_steal(&mut self, now: Ticks) {
        self.give_up_deque();
        let Some(LastSteal { victim, started, steal_time, tasks, took_all, was_resting }) = self.last_steal.take()
        else {
            return;
        };
        let task_time = between(started, now) / tasks.max(1);
        let were_tiny = self.thief.note_tasks(task_time, steal_time);
        if T::HAS_LOOSE_TASKS && were_tiny && took_all {
            // They may be a chain, which has moved on to another deque by now.
            self.thief.expect_none_until(now + T::LONGEST_REST / 2);
        }
        if if were_tiny { took_all } else { was_resting } {
            let victim = self.handle.team.member(victim);
            victim.deque.as_thief(|deque| {
                let flood = &mut deque.state().flood;
                if were_tiny {
                    flood.note_tiny_tasks(started, T::LONGEST_REST)
                } else {
                    flood.note_real_work(task_time, now)
                }
                victim.show_rest(flood);
            });
        }
    }

    fn give_up_deque(&mut self) {
        if self.has_left && std::mem::take(&mut self.is_owner) {
            // SAFETY: it was the owner until now.
            unsafe { self.handle.close() };
            self.handle.own().is_lent.store(false, Release);
        }
    }

    #[inline]
    pub(super) fn leave_search(&mut self) {
        if self.is_counted {
            self.stop_searching();
        }
    }

    /// Pushers may have relied on this member, so the last searcher wakes another if any task may be left.
    #[inline(never)]
    fn stop_searching(&mut self) {
        let (QueueHandle { team, num, .. }, size) = (self.handle, self.handle.team.size());
        let (queues, demand) = (team.queues(), &team.queues().demand);
        self.is_counted = false;
        if !demand.idle.stop_searching() || demand.idle.sleeping(size) == 0 {
            return;
        }
        let may_have_tasks = |num| {
            team.member(num).deque.as_thief(|deque| {
                self.handle.unlist_if_idle(num, deque);
                deque.len() > 0 || !deque.is_closed()
            })
        };
        if demand.listed.iter(size, num).any(may_have_tasks) || queues.lanes.iter().any(|set| !set.is_empty(size)) {
            self.handle.wake_searcher(1);
        }
    }

    /// The wait is over.
    #[inline]
    pub fn finish(&mut self) {
        self.leave_search();
        if self.last_steal.is_some() {
            self.review_steal(clock::now());
        }
        self.give_up_deque();
    }

    /// Whether any queue has a task that this member may run. It closes all deques, so that the answer is exact.
    #[inline(never)]
    pub fn has_task(&self) -> bool {
        let (QueueHandle { team, num, .. }, size) = (self.handle, self.handle.team.size());
        let queues = team.queues();
        let allows = |entry| self.allows(entry);
        let mut claims = SmallVec::<[(u32, Claim); 4]>::new();
        let look = |num, claims: &mut SmallVec<_>| {
            team.member(num).deque.as_thief(|deque| {
                claims.extend(deque.claim(size, clock::now()).map(|claim| (num, claim)));
                self.handle.unlist_if_idle(num, deque);
                deque.entries().any(allows)
            })
        };
        // An owner that opens its deque again has seen that this member sleeps, so a second claim is not needed.
        let look_again = |(num, claim): (u32, Claim)| {
            claim.enforce();
            look(num, &mut SmallVec::new())
        };
        let in_lane = |lane: Lane| {
            queues.lanes[lane as usize].iter(size, num).any(|num| team.member(num).lanes[lane as usize].holds(allows))
        };
        // Tasks move only from deques to lanes.
        queues.demand.listed.iter(size, num).any(|num| look(num, &mut claims))
            || claims.into_iter().any(look_again)
            || LANES.into_iter().any(in_lane)
    }

    /// For a guest whose search has finished. Returns whether it must call another, as [`super::door`] says.
    pub fn leave_seat(&self) -> bool {
        let queues = self.handle.team.queues();
        queues.door.add_vacancies(1);
        !queues.has_tasks(self.handle.phase) || self.has_task()
    }

    /// One task from this member's own queues.
    pub fn take_own(mut self) -> Option<Entry> {
        self.take_nearby(true).or_else(|| self.take_from_lane(Lane::Yielded, self.handle.num, usize::MAX))
    }

    /// One task from any queue, if one look finds any.
    pub fn take_any(mut self, thorough: bool) -> Option<Entry> {
        let entry = self.find(thorough);
        self.leave_search();
        entry
    }
}
