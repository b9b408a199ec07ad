//! What a thread waits for, and what it does meanwhile. [`crate::sync::wait`] has the routine itself.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;
use std::time::Duration;

use omp_ompt::{ThreadState, WaitId};

use super::{Backoff, Thread};
use crate::mode;
use crate::sync::deque::Entry;
use crate::sync::parker::Parker;
use crate::sync::queues::QueueHandle;
use crate::sync::steal::Search;
use crate::sync::wait::{Waiter, sleep_until_tasks, wait};
use crate::task::Constraint;
use crate::team::{Member, Team};

const BRIEF_SPINS: u32 = 24;
/// These take about as long in all.
const EAGER_SPINS: u32 = 768;
const IDLE_HOOK_INTERVAL: Duration = Duration::from_millis(1);

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(crate) struct WaitSpec {
    pub state: ThreadState,
    /// The object, for tools and debuggers; zero if there is none.
    pub id: usize,
    pub runs: Runs,
    pub waker: Waker,
}

/// Which tasks it runs meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Runs {
    /// It is not at a task scheduling point.
    Nothing,
    /// Those of its current task, as the rule for tied tasks demands.
    Descendants,
    /// The same, but of gcc's only those that a `taskwait` cannot end without: see [`crate::task`]'s `libgomp`.
    Awaited,
    /// The same, but of gcc's only children.
    Children,
    /// Those in its innermost taskgroup, and the children that they may depend on.
    Group,
    /// It is in a barrier, or the like.
    Any,
}

/// Who ends its sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waker {
    /// A thread that knows this one, fences, and wakes it.
    Direct,
    /// [`Team::signal`] with this key, after a fence.
    Turn(u64),
    /// The same with no fence. That may miss a sleeper, who therefore only naps.
    Signal(u64),
    /// It also looks again after this long.
    Timer(Duration),
}

/// How often a brief wait looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Polling {
    /// It pauses, which leaves the line with a thread that has several writes to make.
    Gentle,
    /// It does not: on recent processors one pause lasts as long as a line takes to cross.
    Eager,
}

impl WaitSpec {
    pub const fn plain(state: ThreadState) -> Self {
        Self { state, id: 0, runs: Runs::Nothing, waker: Waker::Direct }
    }

    pub const fn in_barrier(state: ThreadState) -> Self {
        Self { runs: Runs::Any, ..Self::plain(state) }
    }

    pub const fn for_children(state: ThreadState) -> Self {
        Self { runs: Runs::Children, ..Self::plain(state) }
    }

    pub const fn for_turn(state: ThreadState, id: usize, key: u64) -> Self {
        Self { id, waker: Waker::Turn(key), ..Self::plain(state) }
    }

    pub const fn for_signal(state: ThreadState, id: usize, key: u64) -> Self {
        Self { id, waker: Waker::Signal(key), ..Self::plain(state) }
    }
}

/// What tools and debuggers are told that a thread waits for. A signal handler may read it at any instruction, so it
/// changes in one store. Tools see only the id of a wait for a mutex, and no other wait nests in one of those.
#[derive(Default)]
pub(crate) struct Waiting {
    /// None while the thread runs the program.
    pub state: Cell<Option<ThreadState>>,
    pub id: Cell<usize>,
}

impl Waiting {
    #[inline(always)]
    pub fn state(&self) -> Option<ThreadState> {
        self.state.get()
    }

    pub fn id(&self) -> WaitId {
        let mutexes = ThreadState::WaitMutex..=ThreadState::WaitOrdered;
        self.state().filter(|state| mutexes.contains(state)).map_or(WaitId::NONE, |_| WaitId(self.id.get() as u64))
    }

    #[inline(always)]
    pub fn set(&self, state: Option<ThreadState>) {
        compiler_fence(SeqCst);
        self.state.set(state);
        compiler_fence(SeqCst);
    }

    /// Returns the state to go back to.
    #[inline(always)]
    pub fn replace(&self, wait: Option<WaitSpec>) -> Option<ThreadState> {
        let outer = self.state();
        wait.inspect(|wait| self.id.set(wait.id));
        self.set(wait.map(|wait| wait.state));
        outer
    }

    #[inline(always)]
    pub fn take(&self) -> Option<ThreadState> {
        self.replace(None)
    }
}

impl Thread {
    /// Returns once `done`.
    #[inline(always)]
    pub(crate) fn wait(&'static self, wait: WaitSpec, done: impl Fn() -> bool) {
        self.wait_polling(Polling::Gentle, wait, done);
    }

    /// The same, where one store by one other thread ends the wait.
    #[inline(always)]
    pub(crate) fn wait_for_handover(&'static self, wait: WaitSpec, done: impl Fn() -> bool) {
        self.wait_polling(Polling::Eager, wait, done);
    }

    #[inline(always)]
    fn wait_polling(&'static self, polling: Polling, wait: WaitSpec, done: impl Fn() -> bool) {
        let phase = self.member().phase();
        if !self.spin_briefly(polling, (wait.runs != Runs::Nothing).then_some(phase), &done) {
            self.wait_in_phase(wait, phase, done);
        }
    }

    /// Most waits are over so soon that what it takes to leave the full routine would add a good part to them.
    /// `phase` is that whose tasks the thread would run.
    #[inline(always)]
    pub(super) fn spin_briefly(&self, polling: Polling, phase: Option<u64>, done: impl Fn() -> bool) -> bool {
        let mut spins = if polling == Polling::Eager { EAGER_SPINS } else { BRIEF_SPINS };
        while !done() {
            let has_tasks = phase.is_some_and(|phase| self.team().queues.has_tasks(phase));
            if spins == 0 || has_tasks || self.spin_policy.is_crowded() || mode::is_traced() {
                return false;
            }
            spins -= 1;
            if polling == Polling::Gentle {
                std::hint::spin_loop();
            }
        }
        true
    }

    /// Waits, and runs only tasks of the team's `phase`. Once a worker has left a region, its member may already be
    /// another thread's; so it reads none of that member's cells unless it finds a task, which shows the region alive.
    #[inline(never)]
    pub(crate) fn wait_in_phase(&'static self, what: WaitSpec, phase: u64, done: impl Fn() -> bool) {
        let (member, is_woken) = (self.member(), Cell::new(false));
        let needs_search = || is_woken.get() || member.team.queues.phase() >= phase || !member.is_held_by(self);
        if what.runs == Runs::Any && what.waker == Waker::Direct && self.may_wait_idly() && !needs_search() {
            let handle = QueueHandle { team: member.team, num: member.num, phase };
            let sleep = || is_woken.set(sleep_until_tasks(handle, &self.bell.parker, &done));
            self.wait_idly(what, || done() || needs_search(), sleep);
            if !is_woken.get() && done() {
                return;
            }
        }
        self.wait_and_search(what, phase, is_woken.get(), done);
    }

    #[inline(never)]
    fn wait_and_search(&'static self, what: WaitSpec, phase: u64, is_woken: bool, done: impl Fn() -> bool) {
        let (member, is_in_vain) = (self.member(), Cell::new(false));
        let handle = QueueHandle { team: member.team, num: member.num, phase };
        let constraint = Constraint::of(self, what.runs);
        // SAFETY: this is the member's thread, or was until it became idle.
        let search = constraint.map(|scope| unsafe { Search::new(handle, scope, what.state == ThreadState::Idle) });
        let search = search.map(|search| search.counted_if(is_woken));
        let outer = self.waiting.replace(Some(what));
        let backoff = self.backoff();
        let mut waiter = ThreadWaiter { thread: self, member, what, backoff, is_in_vain: &is_in_vain };
        wait(&mut waiter, search, || done() || is_in_vain.get());
        self.flush_completions();
        waiter.backoff.finish();
        self.waiting.set(outer);
    }

    /// Waits with no search for tasks, and sleeps on the team's shared parker. Returns false where that will not do.
    #[inline(always)]
    pub(crate) fn wait_together(&self, what: WaitSpec, done: impl Fn() -> bool) -> bool {
        let (queues, phase) = (&self.team().queues, self.member().phase());
        if !queues.is_quiet(phase) || !self.may_wait_idly() {
            return false;
        }
        let is_over = || done() || queues.has_tasks(phase);
        self.wait_idly(what, is_over, || queues.sleepers.together.sleep_unless(is_over));
        done()
    }

    #[inline(always)]
    fn backoff(&self) -> Backoff<'_> {
        self.spin_policy.crowding.team.set(std::ptr::from_ref(self.team()).addr());
        Backoff::new(&self.spin_policy)
    }

    #[inline(always)]
    fn may_wait_idly(&self) -> bool {
        self.spin_policy.idle_hook().is_none() && !mode::any(mode::FORKED_IN_REGION)
    }

    /// Only spins and sleeps. Most programs have no tasks, and the state of a search would double the cost of a wait.
    #[inline(always)]
    fn wait_idly(&self, what: WaitSpec, is_over: impl Fn() -> bool, sleep: impl Fn()) {
        let (outer, mut backoff) = (self.waiting.replace(Some(what)), self.backoff());
        while !is_over() {
            if !backoff.spin() {
                backoff.next_timeout();
                sleep();
            }
        }
        backoff.finish();
        self.waiting.set(outer);
    }

    /// How long it may sleep, if it has an errand.
    pub(crate) fn idle_hook_timeout(&self) -> Option<Duration> {
        self.spin_policy.idle_hook().map(|_| IDLE_HOOK_INTERVAL)
    }

    /// Does a piece of the thread's errand, if it has one that has work, and otherwise calls `sleep`. That is given the
    /// length of a nap, and the limit for any sleep, since nobody wakes a thread for its errand.
    #[inline(always)]
    pub(crate) fn run_idle_hook_or(&self, backoff: &mut Backoff, sleep: impl FnOnce(Duration, Option<Duration>)) {
        // The errand might want a lock that this thread holds.
        let idle_hook = self.spin_policy.idle_hook().filter(|_| self.member().counters.locks_held.get() == 0);
        if !idle_hook.is_some_and(|idle_hook| self.run_idle_hook(idle_hook)) {
            let timeout = backoff.next_timeout();
            let limit = idle_hook.map(|_| timeout.min(IDLE_HOOK_INTERVAL));
            sleep(limit.unwrap_or(timeout), limit);
        }
    }

    #[cold]
    fn run_idle_hook(&self, idle_hook: fn() -> bool) -> bool {
        let waiting = self.waiting.take();
        let has_worked = self.run_unrecorded(idle_hook);
        self.waiting.set(waiting);
        has_worked
    }
}

/// The engine's part in one wait.
struct ThreadWaiter<'a> {
    thread: &'static Thread,
    member: &'static Member,
    what: WaitSpec,
    backoff: Backoff<'static>,
    is_in_vain: &'a Cell<bool>,
}

impl Waiter for ThreadWaiter<'_> {
    #[inline(always)]
    fn parker(&self) -> &'static Parker {
        &self.thread.bell.parker
    }

    fn is_member(&self) -> bool {
        self.member.is_held_by(self.thread)
    }

    #[inline(always)]
    fn run(&mut self, entry: Entry) -> bool {
        self.backoff.finish();
        let is_foreign = self.thread.run_entry(entry);
        self.thread.waiting.id.set(self.what.id);
        is_foreign
    }

    #[inline(always)]
    fn spin(&mut self) -> bool {
        if self.thread.pending.get().is_some() {
            self.thread.flush_completions();
            return true;
        }
        !(mode::any(mode::FORKED_IN_REGION) && self.member.team.has_lost_members()) && self.backoff.spin()
    }

    #[inline(always)]
    fn sleep(&mut self, sleep: impl FnOnce(Option<Duration>)) {
        let (thread, team, parker) = (self.thread, self.member.team, self.parker());
        // A second try to sleep follows a thorough search for tasks.
        if mode::any(mode::FORKED_IN_REGION) && team.has_lost_members() {
            self.is_in_vain.set(self.backoff.has_slept() && thread.waits_in_vain(self.what));
            self.backoff.next_timeout();
            return;
        }
        thread.run_idle_hook_or(&mut self.backoff, |timeout, limit| {
            let (key, limit) = match self.what.waker {
                Waker::Direct => (None, limit),
                Waker::Timer(interval) => (None, Some(limit.map_or(interval, |limit| limit.min(interval)))),
                Waker::Turn(key) => (Some(key), limit),
                Waker::Signal(key) => (Some(key), Some(timeout)),
            };
            key.inspect(|&key| team.signals.enter(key, parker, ()));
            sleep(limit);
            key.inspect(|&key| team.signals.leave(key, parker));
        });
    }

    fn mark_asleep(&self, is_asleep: bool) {
        self.member.sleeper.set(is_asleep.then(|| self.thread.task()));
    }
}

impl Team {
    /// Wakes the members that sleep on `key`. With none asleep it costs one load.
    #[inline]
    pub(crate) fn signal(&self, key: u64) {
        self.signals.wake(key);
    }

    /// Wakes every member, for a rare change that any of them may be waiting for.
    #[cold]
    pub(crate) fn wake_all(&self) {
        std::sync::atomic::fence(SeqCst);
        self.queues.sleepers.together.wake_all();
        self.parkers().for_each(Parker::wake);
    }
}
