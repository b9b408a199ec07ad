//! How long a waiting thread spins, when it yields, and when it gives up and sleeps.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::Duration;

use omp_ompt::ThreadState;

use super::Thread;
use super::crowding::Crowding;
use crate::policy::WAKE_UP;
use crate::settings::{self, WaitPolicy};
use crate::sys::clock::{self, Ticks, micros, nanos};

/// Spins before the clock is first read.
const QUICK_SPINS: u32 = 32;
/// A thread of another process may want this CPU, so none spins for much longer without yielding. Yielding sooner would
/// part the threads of two programs that could each have had all CPUs in turn.
const YIELD_GAP: Ticks = micros(16);
/// The gap between yields beside a thread of the runtime that is known to want this CPU. It outlasts a teammate's context switch.
const NEIGHBOURLY_GAP: Ticks = micros(6);
/// A yield that takes longer has let another thread run.
const BUSY_YIELD: Ticks = nanos(1500);
const LEAST_BUDGET: Ticks = micros(100);
/// About the processor time of a sleep and its wake-up, so a wait costs at most twice the least that it could.
const RATIONED_BUDGET: Ticks = WAKE_UP;
/// A wake-up adds about one percent to a wait this long, so spinning through it gains nothing.
const LONG_WAIT: Ticks = micros(3000);

/// What a thread has learnt from its recent waits.
#[derive(Default)]
pub(crate) struct SpinPolicy {
    /// How long to spin and yield before sleeping.
    budget: Cell<Ticks>,
    adapts: Cell<bool>,
    /// Whether its last sleep was short enough to have been worth spinning through.
    slept_briefly: Cell<bool>,
    /// The policy that its region asks for, in place of the settings'.
    imposed: Cell<Option<WaitPolicy>>,
    /// Does a piece of another scheduler's work, if there is any. It must not unwind.
    idle_hook: Cell<Option<fn() -> bool>>,
    pub crowding: Crowding,
}

impl SpinPolicy {
    pub fn new() -> Self {
        let spin_policy = Self::default();
        spin_policy.start_afresh();
        spin_policy
    }

    #[cold]
    fn start_afresh(&self) {
        let fixed = self.imposed.get().map_or_else(|| settings::get().fixed_spin_time(), WaitPolicy::spin_time);
        let fixed = fixed.map(|time| nanos(time.as_nanos().try_into().unwrap_or(u64::MAX)));
        // The hook may be what the thread is waiting for.
        let fixed = self.idle_hook.get().map_or(fixed, |_| Some(fixed.unwrap_or(Ticks::MAX).min(LEAST_BUDGET)));
        self.budget.set(fixed.unwrap_or(LEAST_BUDGET));
        self.adapts.set(fixed.is_none());
    }

    /// Replaces the wait policy, or with `None` goes back to that of the settings. Returns the one before.
    #[inline]
    pub fn impose(&self, policy: Option<WaitPolicy>) -> Option<WaitPolicy> {
        let before = self.imposed.replace(policy);
        if before != policy {
            self.start_afresh();
        }
        before
    }

    /// Gives the thread something to do in place of sleeping. Returns what it had before.
    pub fn set_idle_hook(&self, idle_hook: Option<fn() -> bool>) -> Option<fn() -> bool> {
        let before = self.idle_hook.replace(idle_hook);
        self.start_afresh();
        before
    }

    pub fn idle_hook(&self) -> Option<fn() -> bool> {
        self.idle_hook.get()
    }

    /// Whether a teammate has lately wanted this CPU, or several other threads of the runtime have.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.crowding.is_crowded()
    }

    #[inline]
    fn budget(&self, limit: Ticks) -> Ticks {
        let limit = if self.crowding.is_rationed() { RATIONED_BUDGET } else { limit };
        if self.adapts.get() { self.budget.get().min(limit) } else { self.budget.get() }
    }

    /// The gap varies, or two programs that wait for each other's CPUs would yield in step for ever.
    fn next_yield(&self, now: Ticks) -> Ticks {
        let gap = if self.crowding.has_neighbour() { NEIGHBOURLY_GAP } else { YIELD_GAP };
        if self.is_crowded() { now } else { now + gap + now.wrapping_mul(0x9e37_79b9) % (2 * gap) }
    }
}

/// The progress of one wait.
pub(crate) struct Backoff<'a> {
    thread: &'a Thread,
    /// The longest that it spins under the adaptive policy.
    limit: Ticks,
    spins: u32,
    start: Option<Ticks>,
    next_yield: Ticks,
    sleeps: u32,
    last_step: Step,
}

/// Whose waits end with a thread's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitEnd {
    Alone,
    /// All of its team's waits of this kind, as at a barrier or a fork.
    ForAll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Plain,
    /// A yield that lost a time slice. That has done harm only if the wait is over.
    LostSlice,
    /// A spin as the deputy of [its CPU's sleepers](super::residents).
    StoodIn,
}

impl<'a> Backoff<'a> {
    #[inline]
    pub fn new(thread: &'a Thread) -> Self {
        Self { thread, limit: Ticks::MAX, spins: 0, start: None, next_yield: 0, sleeps: 0, last_step: Step::Plain }
    }

    /// From now on it spins for no longer than this in a wait, unless the user has chosen a policy.
    #[inline]
    pub fn set_limit(&mut self, limit: Ticks) {
        self.limit = limit;
    }

    /// Passes a moment. Returns false, with no delay, when it is time to sleep instead.
    #[inline]
    pub fn spin(&mut self) -> bool {
        if self.spins < QUICK_SPINS && !self.thread.spin_policy.is_crowded() {
            self.spins += 1;
            spin_loop();
            return true;
        }
        let chosen = settings::chosen_spin_time();
        if chosen.unwrap_or(self.thread.spin_policy.budget.get()) == 0 {
            self.thread.spin_policy.crowding.sign_in_before_sleep();
            return false;
        }
        self.spin_by_the_clock(chosen)
    }

    fn spin_by_the_clock(&mut self, chosen: Option<Ticks>) -> bool {
        let (spin_policy, now) = (&self.thread.spin_policy, clock::now());
        let budget = chosen.unwrap_or_else(|| spin_policy.budget(self.limit));
        let start = *self.start.get_or_insert_with(|| {
            spin_policy.crowding.sign_in(false);
            self.next_yield = spin_policy.next_yield(now);
            now
        });
        let waited = clock::between(start, now);
        let hogs = spin_policy.crowding.hogs();
        self.last_step = Step::Plain;
        if self.sleeps > 0 || waited >= budget {
            hogs.note_wait(now);
            return false;
        }
        if now < self.next_yield {
            spin_loop();
            return true;
        }
        hogs.note_wait(now);
        if hogs.forbids_yield(now) {
            return waited < LEAST_BUDGET && self.spin_beside_hog(now);
        }
        std::thread::yield_now();
        let after = clock::now();
        // Of the threads that wait for their turns, the first to get the CPU back is seldom the one whose turn has come.
        let takes_turns = self.thread.waiting.state() == Some(ThreadState::WaitOrdered);
        if hogs.has_lost_slice(after) || (takes_turns && hogs.was_disturbed_after(now)) {
            self.last_step = Step::LostSlice;
        }
        spin_policy.crowding.sign_in(clock::between(now, after) >= BUSY_YIELD);
        spin_policy.crowding.try_to_move(after);
        self.next_yield = spin_policy.next_yield(after);
        true
    }

    fn spin_beside_hog(&mut self, now: Ticks) -> bool {
        let crowding = &self.thread.spin_policy.crowding;
        if crowding.is_crowded() {
            if !crowding.stand_in(self.thread, now) {
                return false;
            }
            self.last_step = Step::StoodIn;
        }
        spin_loop();
        true
    }

    /// Notes a sleep, and returns its limit if its wake-up could be lost. That grows with the time already waited.
    pub fn next_timeout(&mut self) -> Duration {
        self.sleeps += 1;
        Duration::from_micros(100 << self.sleeps.min(10))
    }

    pub fn has_slept(&self) -> bool {
        self.sleeps > 0
    }

    /// Ends this wait, so that another may begin.
    #[inline]
    pub fn finish(&mut self) {
        self.finish_last(WaitEnd::Alone);
        *self = Self { limit: self.limit, ..Self::new(self.thread) };
    }

    /// Ends this wait, if no other will follow.
    #[inline]
    pub fn finish_last(&self, end: WaitEnd) {
        if self.start.is_some() {
            self.review(end);
        }
    }

    #[inline(never)]
    fn review(&self, end: WaitEnd) {
        if self.sleeps > 0 && self.thread.spin_policy.adapts.get() && self.limit == Ticks::MAX {
            self.learn();
        }
        let crowding = &self.thread.spin_policy.crowding;
        match self.last_step {
            Step::Plain => {}
            Step::LostSlice => crowding.hogs().note_hog(clock::now()),
            Step::StoodIn => crowding.step_down(self.thread, end == WaitEnd::ForAll),
        }
    }

    #[cold]
    fn learn(&self) {
        let waited = self.start.map_or(0, |start| clock::between(start, clock::now()));
        let (budget, is_brief) = (&self.thread.spin_policy.budget, waited < LONG_WAIT);
        // One alone may be an accident, such as a thread that has lost its CPU for a moment.
        if self.thread.spin_policy.slept_briefly.replace(is_brief) && is_brief {
            budget.set(budget.get().max(2 * waited));
        } else if !is_brief {
            budget.set(LEAST_BUDGET.max(budget.get() / 4));
        }
    }
}
