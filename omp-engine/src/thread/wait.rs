//! What a thread does while it waits for its team or for tasks. [`crate::sync::wait`] has the routine itself.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use omp_ompt::ThreadState;

use super::Thread;
use super::backoff::{Backoff, WaitEnd};
pub(crate) use super::wait_spec::{Runs, WaitSpec, Waiting, Waker};
use crate::mode;
use crate::sync::deque::Entry;
use crate::sync::parker::Parker;
use crate::sync::queues::QueueHandle;
use crate::sync::wait::{TaskRunner, Waiter, sleep_until_tasks, wait, wait_with_tasks};
use crate::task::{Constraint, complete, immediate, run};
use crate::team::{SharedMember, Team, after_fork};

const BRIEF_SPINS: u32 = 24;
/// These take about as long in all.
const EAGER_SPINS: u32 = 768;
const IDLE_HOOK_INTERVAL: Duration = Duration::from_millis(1);

/// How often a brief wait looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Polling {
    /// It pauses, which leaves the line with a thread that has several writes to make.
    Gentle,
    /// It does not, unless cores are shared: on recent processors one pause lasts as long as a line takes to cross.
    Eager,
}

/// Returns once `done`. After a few spins it goes on in the routine that all waits share.
#[inline(always)]
pub(crate) fn until(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    let phase = (wait.runs != Runs::Nothing).then_some(thread.member().phase());
    if !spin_briefly(thread, Polling::Gentle, phase, &done) {
        in_shared_routine(thread, wait, done);
    }
}

/// [`until`], for a caller that has done its own first looks.
#[inline(never)]
pub(crate) fn in_shared_routine(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    with_search(thread, wait, thread.member().phase(), false, &done);
}

/// Like [`until`], in a barrier or the like. While the team has no tasks it waits in a quicker routine, of which each
/// caller gets a copy.
#[inline(always)]
pub(crate) fn for_members(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    poll_then_wait(thread, Polling::Gentle, wait, done);
}

/// Like [`for_members`], where one store by one other thread ends the wait.
#[inline(always)]
pub(crate) fn for_handover(thread: &'static Thread, wait: WaitSpec, done: impl Fn() -> bool) {
    poll_then_wait(thread, Polling::Eager, wait, done);
}

#[inline(always)]
fn poll_then_wait(thread: &'static Thread, polling: Polling, wait: WaitSpec, done: impl Fn() -> bool) {
    let phase = thread.member().phase();
    if !spin_briefly(thread, polling, (wait.runs != Runs::Nothing).then_some(phase), &done) {
        in_phase(thread, wait, phase, done);
    }
}

/// Most waits are over so soon that what it takes to leave the full routine would add a good part to them.
/// `phase` is that whose tasks the thread would run.
#[inline(always)]
pub(crate) fn spin_briefly(thread: &Thread, polling: Polling, phase: Option<u64>, done: impl Fn() -> bool) -> bool {
    let mut spins = if polling == Polling::Eager { EAGER_SPINS } else { BRIEF_SPINS };
    while !done() {
        let has_tasks = phase.is_some_and(|phase| thread.team().queues.has_tasks(phase));
        if spins == 0 || has_tasks || thread.spin_policy.is_crowded() || mode::is_traced() {
            return false;
        }
        spins -= 1;
        if polling == Polling::Gentle || mode::has(mode::SHARED_CORES) {
            spins = spins.min(BRIEF_SPINS);
            std::hint::spin_loop();
        }
    }
    true
}

/// Waits, and runs only tasks of the team's `phase`. Once a worker has left a region, its member may already be
/// another thread's; so it reads none of that member's cells unless it finds a task, which shows the region alive.
#[inline(never)]
pub(crate) fn in_phase(thread: &'static Thread, what: WaitSpec, phase: u64, done: impl Fn() -> bool) {
    let (member, is_woken) = (thread.member(), Cell::new(false));
    let needs_search = || is_woken.get() || member.team.queues.phase() >= phase || !member.is_held_by(thread);
    if what.runs == Runs::Any && what.waker == Waker::Direct && may_wait_idly(thread) && !needs_search() {
        let handle = QueueHandle { team: member.team, num: member.num, phase };
        let sleep = || is_woken.set(sleep_until_tasks(handle, &thread.parker, &done));
        without_search(thread, what, || done() || needs_search(), sleep);
        if !is_woken.get() && done() {
            return;
        }
    }
    with_search(thread, what, phase, is_woken.get(), &done);
}

/// It is large, so all waits share one copy.
#[inline(never)]
fn with_search(thread: &'static Thread, what: WaitSpec, phase: u64, is_woken: bool, done: &dyn Fn() -> bool) {
    let (member, is_in_vain) = (thread.member(), Cell::new(false));
    let search = Constraint::of(thread, what.runs)
        .map(|constraint| member.search(phase, constraint, what.state == ThreadState::Idle).counted_if(is_woken));
    let outer = thread.waiting.replace(Some(what));
    let backoff = new_backoff(thread);
    let mut waiter = ThreadWaiter { thread, member, what, backoff, is_in_vain: &is_in_vain };
    wait_with_tasks(&mut waiter, search, || done() || is_in_vain.get());
    complete::flush(thread);
    waiter.backoff.finish_last(WaitEnd::Alone);
    thread.waiting.set(outer);
}

/// Waits with no search for tasks, and sleeps on the team's shared parker. Returns false where that will not do.
#[inline(always)]
pub(crate) fn together(thread: &Thread, what: WaitSpec, done: impl Fn() -> bool) -> bool {
    let (queues, phase) = (&thread.team().queues, thread.member().phase());
    if !queues.is_quiet(phase) || !may_wait_idly(thread) {
        return false;
    }
    let is_over = || done() || queues.has_tasks(phase);
    without_search(thread, what, is_over, || queues.sleepers.together.sleep_unless(is_over));
    done()
}

#[inline(always)]
fn new_backoff(thread: &Thread) -> Backoff<'_> {
    // Under a tool an idle worker is back in its team of one, but it still waits for the team that it has left.
    if !(mode::is_traced() && thread.waiting.state() == Some(ThreadState::Idle)) {
        note_teammates(thread);
    }
    Backoff::new(thread)
}

/// Makes the members of its present team those with whom it should not have to share a CPU.
#[inline(always)]
pub(crate) fn note_teammates(thread: &Thread) {
    thread.spin_policy.crowding.wait_among(std::ptr::from_ref(thread.team()).addr(), thread.team().size());
}

#[inline(always)]
fn may_wait_idly(thread: &Thread) -> bool {
    thread.spin_policy.idle_hook().is_none() && !mode::any(mode::FORKED_IN_REGION)
}

/// Only spins and sleeps. Most programs have no tasks, and the state of a search would double the cost of a wait.
#[inline(always)]
fn without_search(thread: &Thread, what: WaitSpec, is_over: impl Fn() -> bool, sleep: impl Fn()) {
    let outer = thread.waiting.replace(Some(what));
    idly(new_backoff(thread), WaitEnd::ForAll, is_over, sleep);
    thread.waiting.set(outer);
}

/// Spins for as long as `backoff` says, and then calls `sleep` until the wait is over.
#[inline(always)]
pub(crate) fn idly(backoff: Backoff, end: WaitEnd, is_over: impl Fn() -> bool, sleep: impl Fn()) {
    struct Idler<'a, S>(Backoff<'a>, S);
    impl<S: Fn()> Waiter for Idler<'_, S> {
        #[inline(always)]
        fn work(&mut self) -> bool {
            false
        }

        #[inline(always)]
        fn spin(&mut self) -> bool {
            self.0.spin()
        }

        #[inline(always)]
        fn sleep(&mut self, _: impl Fn() -> bool) {
            self.0.next_timeout();
            self.1();
        }
    }
    let mut idler = Idler(backoff, sleep);
    wait(&mut idler, is_over);
    idler.0.finish_last(end);
}

/// How long it may sleep, if it has an idle hook.
pub(crate) fn idle_hook_timeout(thread: &Thread) -> Option<Duration> {
    thread.spin_policy.idle_hook().map(|_| IDLE_HOOK_INTERVAL)
}

/// Runs the thread's idle hook, and calls `sleep` unless that has found work. `sleep` is given the timeout for a sleep
/// whose wake-up may be lost, and the limit for any sleep, since nobody wakes a thread for its hook.
#[inline(always)]
pub(crate) fn run_idle_hook_or(thread: &Thread, backoff: &mut Backoff, sleep: impl FnOnce(Duration, Option<Duration>)) {
    // The hook might want a lock that this thread holds.
    let idle_hook = thread.spin_policy.idle_hook().filter(|_| !thread.member().holds_lock());
    if !idle_hook.is_some_and(|idle_hook| run_idle_hook(thread, idle_hook)) {
        let timeout = backoff.next_timeout();
        let limit = idle_hook.map(|_| timeout.min(IDLE_HOOK_INTERVAL));
        sleep(limit.unwrap_or(timeout), limit);
    }
}

#[cold]
fn run_idle_hook(thread: &Thread, idle_hook: fn() -> bool) -> bool {
    let waiting = thread.waiting.take();
    let has_worked = immediate::run_unrecorded(thread.as_static(), idle_hook);
    thread.waiting.set(waiting);
    has_worked
}

/// The engine's part in one wait.
struct ThreadWaiter<'a> {
    thread: &'static Thread,
    member: &'static SharedMember,
    what: WaitSpec,
    backoff: Backoff<'static>,
    is_in_vain: &'a Cell<bool>,
}

impl TaskRunner for ThreadWaiter<'_> {
    #[inline(always)]
    fn parker(&self) -> &'static Parker {
        &self.thread.parker
    }

    fn is_member(&self) -> bool {
        self.member.is_held_by(self.thread)
    }

    #[inline(always)]
    fn run(&mut self, entry: Entry) -> bool {
        self.backoff.finish();
        let is_foreign = run::entry(self.thread, entry);
        self.thread.waiting.id.set(self.what.id);
        is_foreign
    }

    #[inline(always)]
    fn spin(&mut self) -> bool {
        if self.thread.pending.get().is_some() {
            complete::flush(self.thread);
            return true;
        }
        !(mode::any(mode::FORKED_IN_REGION) && self.member.team.has_lost_members()) && self.backoff.spin()
    }

    #[inline(always)]
    fn sleep(&mut self, sleep: impl FnOnce(Option<Duration>)) {
        let (thread, team, parker) = (self.thread, self.member.team, self.parker());
        // A second try to sleep follows a thorough search for tasks.
        if mode::any(mode::FORKED_IN_REGION) && team.has_lost_members() {
            self.is_in_vain.set(self.backoff.has_slept() && after_fork::waits_in_vain(thread, self.what));
            self.backoff.next_timeout();
            return;
        }
        run_idle_hook_or(thread, &mut self.backoff, |timeout, limit| {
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
