//! Which task a waiting thread runs next: the team's shared ones, then its own newest, then another member's oldest.

use std::cell::Cell;

use omp_ompt::{SyncKind, TaskStatus, ThreadState};

use super::{Chain, TaskPtr};
use crate::mode;
use crate::site::Site;
use crate::sync::children::INCOMPLETE;
use crate::sync::queue::{Advice, Stock};
use crate::sys::clock::{self, Ticks, micros, nanos};
use crate::team::{Member, Team};
use crate::thread::Thread;
use crate::thread::wait::Wait;

/// The owner looks at the clock once in this many pops.
const POPS_PER_SAMPLE: u32 = 16;
/// Pops that come more often than this spend a noticeable share of the time on queueing.
const HASTY_POP: Ticks = micros(1);
const LEISURELY_POP: Ticks = micros(8);
/// How many queues a thief looks at before it returns to what it waits for.
const PROBES: u32 = 8;
/// Looking at a queue takes its cache line from its owner, so even a fruitless look is followed by a pause.
const GAP_AFTER_NOTHING: Ticks = nanos(400);
const SHORTEST_GAP: Ticks = micros(1);
const LONGEST_GAP: Ticks = micros(32);

/// The tasks that a waiting thread may run.
#[derive(Clone, Copy)]
pub(crate) struct Diet {
    /// A member that has not yet left a barrier, or its region, must not start what others have created since.
    pub phase: u64,
    /// Outside a barrier, only this task's descendants: any other might wait for something that this one holds.
    pub ancestor: Option<TaskPtr>,
}

impl Diet {
    #[inline]
    pub(super) fn allows(self, task: TaskPtr) -> bool {
        task.phase.get() == self.phase && self.ancestor.is_none_or(|ancestor| task.descends_from(ancestor))
    }
}

/// What a thread remembers of its pops and steals.
#[derive(Default)]
pub(crate) struct Thief {
    pops: Cell<u32>,
    sampled_at: Cell<Ticks>,
    /// Whether its pops have been hasty in this phase, and not leisurely since.
    is_hasty: Cell<bool>,
    /// The phase of its last push.
    pushed_in: Cell<u64>,
    /// Its next victim's number, exclusive-or its own. So it tries near neighbours first.
    distance: Cell<u32>,
    /// How often its last victim had pushed and popped.
    victims_steps: Cell<u32>,
    /// The pause after its last steal.
    gap: Cell<Ticks>,
    not_before: Cell<Ticks>,
}

impl Thief {
    #[inline]
    fn advice_at_pop(&self) -> Advice {
        self.pops.set(self.pops.get().wrapping_add(1));
        if !self.pops.get().is_multiple_of(POPS_PER_SAMPLE) {
            return Advice::Keep;
        }
        let now = clock::now();
        let advice = match clock::between(self.sampled_at.replace(now), now) / Ticks::from(POPS_PER_SAMPLE) {
            ..HASTY_POP => Advice::Shrink,
            LEISURELY_POP.. => Advice::Grow,
            _ => return Advice::Keep,
        };
        self.is_hasty.set(advice == Advice::Shrink);
        advice
    }

    /// A steal that cost more than it brought, from an owner who had to pay for it too, doubles the pause.
    fn note_steal(&self, was_a_nuisance: bool, now: Ticks) {
        self.gap.set(if was_a_nuisance { (2 * self.gap.get()).clamp(SHORTEST_GAP, LONGEST_GAP) } else { 0 });
        self.not_before.set(now + self.gap.get());
    }
}

impl Thread {
    /// Queues a counted task that is ready to run. This thread is a member of its team.
    #[inline]
    pub(super) fn enqueue(&self, task: TaskPtr) {
        let (member, team) = (self.member(), self.team());
        team.expect_tasks();
        if task.priority.get() > 0 {
            team.shared_tasks.push(task);
        } else {
            let is_first = self.thief.pushed_in.replace(task.phase.get()) != task.phase.get();
            if is_first {
                self.thief.is_hasty.set(false);
            }
            member.queue.push(task, if is_first { Advice::Restart } else { Advice::Keep });
        }
        team.announce_task();
    }

    /// Runs one task, if it finds any. A `thorough` search looks everywhere, and ignores the thief's pause.
    #[inline]
    pub(crate) fn run_a_task(&'static self, diet: Diet, thorough: bool) -> bool {
        let Some(task) = self.take_nearby(diet) else { return self.steal_and_run(diet, thorough) };
        self.execute(task, TaskStatus::Switch);
        true
    }

    #[inline]
    fn take_nearby(&self, diet: Diet) -> Option<TaskPtr> {
        let member = self.member();
        member.team.shared_tasks.take(diet).or_else(|| {
            member.queue.has(Stock::Low).then_some(())?;
            member.queue.pop(|| self.thief.advice_at_pop(), |task| diet.allows(task))
        })
    }

    /// Whether the tasks that it has lately queued were too small to be worth it. Ask only after queueing one.
    #[inline]
    pub(crate) fn has_tiny_tasks(&self) -> bool {
        self.thief.is_hasty.get() && !mode::is_traced()
    }

    /// Whether even an implicit task, which otherwise queues generously, is best to run its next child at once.
    #[inline]
    pub(crate) fn has_enough_tiny_tasks(&self) -> bool {
        let has_some_for_all = || self.task().children.incomplete() >= 4 * self.team().size();
        self.is_stocked() && self.has_tiny_tasks() && has_some_for_all() && self.may_run_child()
    }

    /// Frees this thread's newest queued task unrun, if that `is_wanted`, so that its creator can do the work itself. It
    /// has no dependences or event, and no tool has been told of it.
    #[inline]
    pub(crate) fn take_back(&self, is_wanted: impl FnOnce(TaskPtr) -> bool) -> bool {
        let queue = &self.member().queue;
        let task = queue.has(Stock::Low).then(|| queue.pop(|| self.thief.advice_at_pop(), is_wanted));
        task.flatten().map(|task| task.release(INCOMPLETE, Some(self))).is_some()
    }

    #[inline(never)]
    fn steal_and_run(&'static self, diet: Diet, thorough: bool) -> bool {
        let (thief, start) = (&self.thief, clock::now());
        if !thorough && clock::between(start, thief.not_before.get()).wrapping_sub(1) < LONGEST_GAP {
            return false;
        }
        let (members, num) = (self.team().members(), self.member().num);
        let distances = members.len().next_power_of_two() as u32;
        let mut has_disturbed = false;
        for _ in 0..if thorough { distances } else { distances.min(PROBES) } {
            let distance = thief.distance.get() % distances;
            // Only a thorough search includes its own queue, where a task it may run can lie under one it may not.
            let victim = members.get((num ^ distance) as usize).filter(|_| distance > 0 || thorough);
            if let Some(victim) = victim.filter(|victim| victim.queue.has(Stock::Low)) {
                if let Some(task) = victim.queue.steal(thorough, |task| diet.allows(task)) {
                    self.run_stolen(task, victim, start);
                    return true;
                }
                has_disturbed = true;
            }
            thief.distance.set(distance + 1);
        }
        if has_disturbed {
            thief.note_steal(true, start);
        } else {
            thief.not_before.set(start + GAP_AFTER_NOTHING);
        }
        false
    }

    fn run_stolen(&'static self, task: TaskPtr, victim: &Member, start: Ticks) {
        if victim.queue.has(Stock::Low) {
            victim.team.announce_task();
        }
        let stolen_at = clock::now();
        self.execute(task, TaskStatus::Switch);
        let end = clock::now();
        // Measured against the steal itself, this holds however far apart the two processors are.
        // Under a tool, starting and finishing a task moves about twice as many cache lines.
        let steals = if mode::is_traced() { 4 } else { 2 };
        let was_tiny = clock::between(stolen_at, end) < steals * clock::between(start, stolen_at);
        let steps = victim.queue.owner_steps();
        let was_busy = self.thief.victims_steps.replace(steps) != steps;
        self.thief.note_steal(was_tiny && was_busy, end);
    }

    /// Runs a counted task to the end of its body.
    #[inline]
    fn execute(&'static self, task: TaskPtr, why: TaskStatus) {
        self.execute_in(Chain::default(), task, why);
    }

    #[inline]
    pub(super) fn execute_in(&'static self, chain: Chain, task: TaskPtr, why: TaskStatus) {
        let suspended = self.task();
        let outer = self.chain.replace(chain);
        if !mode::is_traced() {
            task.shorten_ancestry(self);
        }
        task.member.set(self.member());
        task.link.set(Some(suspended));
        let waiting = self.waiting.take();
        emit!(TaskSchedule(&suspended.data, why, Some(&task.data)));
        self.switch_to(task);
        // SAFETY: whoever made the task vouches for its body.
        task.timed(|| unsafe { task.body.get()(self, task, self.fate_of(task)) });
        self.finish(task, suspended);
        self.chain.set(outer);
        self.waiting.set(waiting);
    }

    #[inline]
    pub(super) fn own_diet(&self) -> Diet {
        Diet { phase: self.member().phase(), ancestor: Some(self.task()) }
    }

    /// No barrier will come for tasks queued outside any region, so the outermost task runs them as it ends.
    pub(super) fn drain_if_outside_regions(&'static self) {
        if self.team().level == 0 && !self.task().is_explicit() {
            while !self.task().children.is_settled() && self.run_a_task(self.own_diet(), true) {}
        }
    }

    /// Whether a `taskwait` would have nothing to do.
    #[inline(always)]
    pub fn can_skip_taskwait(&self) -> bool {
        self.chain.get().is_unrecorded() || (!mode::is_traced() && self.recorded_task().children.incomplete() == 0)
    }

    /// Waits for the children of the current task.
    #[inline(always)]
    pub fn taskwait(&'static self, site: Site) {
        if self.can_skip_taskwait() {
            return;
        }
        let task = self.task();
        self.synchronize(SyncKind::Taskwait, site, || self.help_until(|| task.children.incomplete() == 0));
    }

    /// Runs descendants of the current task until `done`, which only the completion of a child may bring about.
    #[inline(always)]
    pub fn help_until(&'static self, done: impl Fn() -> bool) {
        self.wait_for_descendants(ThreadState::WaitTaskwait, done);
    }

    /// Most such waits only have the thread's own newest tasks to run.
    #[inline(always)]
    pub(super) fn wait_for_descendants(&'static self, state: ThreadState, done: impl Fn() -> bool) {
        while !done() {
            let Some(task) = self.take_nearby(self.own_diet()) else { break };
            self.execute(task, TaskStatus::Switch);
        }
        self.wait(Wait::for_descendants(state), done);
    }

    /// Runs one descendant of the current task, if one is at hand.
    pub fn taskyield(&'static self, site: Site) {
        let _entered = self.enter(site);
        match self.take_nearby(self.own_diet()) {
            Some(task) => self.execute(task, TaskStatus::Yield),
            None if self.habits.is_crowded() => std::thread::yield_now(),
            None => {}
        }
    }
}

impl Team {
    /// Looks under every queue's lock, as a thread must before it sleeps.
    pub(crate) fn holds_a_task_for(&self, diet: Diet) -> bool {
        self.shared_tasks.holds(diet)
            || self.members().iter().any(|member| member.queue.holds(|task| diet.allows(task)))
    }
}
