//! The one wait routine: run tasks where that is allowed, else spin, yield, and at last sleep.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;
use std::time::Duration;

use omp_ompt::{ThreadState, WaitId};

use super::{Patience, Thread};
use crate::mode;
use crate::sync::parker::Appetite;
use crate::task::Diet;
use crate::team::Team;

const BRIEF_SPINS: u32 = 24;
/// These take about as long in all.
const EAGER_SPINS: u32 = 768;
const LONGEST_NAP_ON_AN_ERRAND: Duration = Duration::from_millis(1);

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub state: ThreadState,
    /// The object, for tools and debuggers; zero if there is none.
    pub id: usize,
    pub waker: Waker,
}

/// What the thread does meanwhile, and who ends its sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waker {
    /// A thread that fences and then wakes this one. Meanwhile this one runs tasks.
    Exact(Appetite),
    /// [`Team::signal`] with this key. That saves the fence and so may miss a sleeper, who therefore only naps.
    Signal(u64),
}

/// How often a brief wait looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Polling {
    /// It pauses, which leaves the line with a thread that has several writes to make.
    Gentle,
    /// It does not: on recent processors one pause lasts as long as a line takes to cross.
    Eager,
}

impl Wait {
    pub const fn in_barrier(state: ThreadState) -> Self {
        Self { state, id: 0, waker: Waker::Exact(Appetite::Any) }
    }

    pub const fn for_descendants(state: ThreadState) -> Self {
        Self { state, id: 0, waker: Waker::Exact(Appetite::Descendants) }
    }

    pub const fn for_signal(state: ThreadState, id: usize, key: u64) -> Self {
        Self { state, id, waker: Waker::Signal(key) }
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
    pub fn replace(&self, wait: Option<Wait>) -> Option<ThreadState> {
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
    pub(crate) fn wait(&'static self, wait: Wait, done: impl Fn() -> bool) {
        if !self.spin_briefly(Polling::Gentle, &done) {
            self.wait_in_phase(wait, self.member().phase(), done);
        }
    }

    /// The same, where one store by one other thread ends the wait.
    #[inline(always)]
    pub(crate) fn wait_for_handover(&'static self, wait: Wait, done: impl Fn() -> bool) {
        if !self.spin_briefly(Polling::Eager, &done) {
            self.wait_in_phase(wait, self.member().phase(), done);
        }
    }

    /// Most waits are over so soon that what it takes to leave the full routine would add a good part to them.
    #[inline(always)]
    pub(super) fn spin_briefly(&self, polling: Polling, done: impl Fn() -> bool) -> bool {
        let mut spins = if polling == Polling::Eager { EAGER_SPINS } else { BRIEF_SPINS };
        while !done() {
            if spins == 0 || self.team().has_tasks() || self.habits.is_crowded() || mode::is_traced() {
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
    pub(crate) fn wait_in_phase(&'static self, wait: Wait, phase: u64, done: impl Fn() -> bool) {
        let team = self.team();
        let diet = match wait.waker {
            Waker::Exact(Appetite::Any) => Some(Diet { phase, ancestor: None }),
            Waker::Exact(Appetite::Descendants) => Some(Diet { phase, ancestor: Some(self.task()) }),
            _ => None,
        };
        let outer = self.waiting.replace(Some(wait));
        let mut patience = Patience::new(&self.habits);
        while !done() {
            let thorough = patience.has_slept();
            if team.has_tasks() && diet.is_some_and(|diet| self.run_a_task(diet, thorough)) {
                self.waiting.id.set(wait.id);
                patience.finish();
            } else if mode::any(mode::ORPHANED) && self.waits_in_vain(wait, diet) {
                break;
            } else if !patience.spin() {
                self.run_errand_or(&mut patience, |nap, limit| self.sleep(wait, diet, nap, limit, &done));
            }
        }
        patience.finish();
        self.waiting.set(outer);
    }

    /// Does a piece of the thread's errand, if it has one that has work, and otherwise calls `sleep`. That is given the
    /// length of a nap, and the limit for any sleep, since nobody wakes a thread for its errand.
    #[cold]
    pub(crate) fn run_errand_or(&self, patience: &mut Patience, sleep: impl FnOnce(Duration, Option<Duration>)) {
        // The errand might want a lock that this thread holds.
        let Some(errand) = self.habits.errand().filter(|_| self.member().tally.locks_held.get() == 0) else {
            return sleep(patience.nap(), None);
        };
        let waiting = self.waiting.take();
        let has_worked = self.run_unrecorded(errand);
        self.waiting.set(waiting);
        if !has_worked {
            let nap = patience.nap().min(LONGEST_NAP_ON_AN_ERRAND);
            sleep(nap, Some(nap));
        }
    }

    #[cold]
    fn sleep(&self, wait: Wait, diet: Option<Diet>, nap: Duration, limit: Option<Duration>, done: &dyn Fn() -> bool) {
        let team = self.team();
        match wait.waker {
            Waker::Exact(appetite) => self.bell.parker.sleep_unless(appetite, limit, || {
                let finds_a_task = |diet| {
                    team.hungry.raise();
                    team.has_tasks() && team.holds_a_task_for(diet)
                };
                done() || diet.is_some_and(finds_a_task)
            }),
            Waker::Signal(key) => {
                self.bell.awaited.store(key, Relaxed);
                self.bell.parker.sleep_unless(Appetite::None, Some(nap), || {
                    team.napping.raise();
                    done()
                });
            }
        }
    }
}

impl Team {
    /// Wakes the members that nap on `key`. With none asleep it costs one load.
    #[inline]
    pub(crate) fn signal(&self, key: u64) {
        if self.napping.is_raised() {
            self.wake_nappers(key);
        }
    }

    #[cold]
    fn wake_nappers(&self, key: u64) {
        let nappers = || self.bells().filter(|bell| bell.parker.sleeps_with(Appetite::None));
        let mut leaves_any = false;
        for bell in nappers() {
            if bell.awaited.load(Relaxed) == key { bell.parker.wake() } else { leaves_any = true }
        }
        if !leaves_any {
            self.napping.lower(nappers().map(|bell| &bell.parker));
        }
    }

    /// Wakes a member that can run a task that has just been queued.
    #[inline]
    pub(crate) fn announce_task(&self) {
        if self.hungry.is_raised() {
            self.wake_hungry();
        }
    }

    #[cold]
    fn wake_hungry(&self) {
        self.hungry.wake_for_a_task(self.bells().map(|bell| &bell.parker));
    }

    /// Wakes every member, for a rare change that any of them may be waiting for.
    #[cold]
    pub(crate) fn wake_all(&self) {
        std::sync::atomic::fence(SeqCst);
        self.bells().for_each(|bell| bell.parker.wake());
    }
}
