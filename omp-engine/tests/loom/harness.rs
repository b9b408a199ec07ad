//! What the models share.

use std::rc::Rc;

use crate::shim::atomic::{Ordering::SeqCst, fence};
use crate::shim::{UnsafeCell, World};
use crate::sync::deque::Entry;
use crate::sync::parker::Parker;
use crate::sync::wait::{TaskRunner, wait_with_tasks};
use crate::team::{Allowed, Team};

const DEFAULT_PREEMPTIONS: usize = 2;
const MOST_STEPS: usize = 5000;

/// Which executions to explore.
#[derive(Clone, Copy)]
pub struct Model {
    threads: usize,
    worlds: &'static [World],
    spared_preemptions: usize,
    lags: bool,
}

pub fn threads(threads: usize) -> Model {
    Model { threads, worlds: &[World::USUAL], spared_preemptions: 0, lags: false }
}

impl Model {
    pub fn in_worlds(self, worlds: &'static [World]) -> Self {
        Self { worlds, ..self }
    }

    /// Allows one preemption less, for a model whose threads take many steps.
    pub fn long(self) -> Self {
        Self { spared_preemptions: self.spared_preemptions + 1, ..self }
    }

    /// Stays one preemption behind in a search that is deeper than usual, since the next would take a minute.
    pub fn lagging(self) -> Self {
        Self { lags: true, ..self }
    }

    /// Each thread calls `run` with its number and one shared `T`. Then `check` sees the result.
    pub fn explore<T: 'static>(self, make: fn() -> T, run: fn(usize, &'static T), check: fn(&T)) {
        let mut builder = loom::model::Builder::new();
        let preemptions = builder.preemption_bound.unwrap_or(DEFAULT_PREEMPTIONS);
        let lag = usize::from(self.lags && preemptions > DEFAULT_PREEMPTIONS);
        builder.preemption_bound = Some(preemptions.saturating_sub(self.spared_preemptions + lag));
        builder.max_branches = MOST_STEPS;
        for &world in self.worlds {
            println!("{world:?}");
            builder.check(move || {
                world.enter();
                let owner = Rc::new(make());
                // SAFETY: nothing keeps a reference beyond the threads, and those are joined first.
                let shared = unsafe { &*Rc::as_ptr(&owner) };
                let others: Vec<_> =
                    (1..self.threads).map(|num| loom::thread::spawn(move || run(num, shared))).collect();
                run(0, shared);
                others.into_iter().for_each(|thread| thread.join().unwrap());
                check(shared);
            });
        }
    }
}

/// The program's own memory. loom fails the model if two accesses, one of them a write, are not ordered.
#[derive(Default)]
pub struct Plain(UnsafeCell<usize>);

impl Plain {
    pub fn get(&self) -> usize {
        // SAFETY: loom runs one thread at a time.
        self.0.with(|value| unsafe { *value })
    }

    pub fn add(&self, amount: usize) {
        // SAFETY: loom runs one thread at a time.
        self.0.with_mut(|value| unsafe { *value += amount });
    }
}

#[track_caller]
pub fn assert_all(values: &[Plain], expected: usize) {
    assert_eq!(values.iter().map(Plain::get).collect::<Vec<_>>(), vec![expected; values.len()]);
}

/// A thread that runs no tasks, and never spins.
struct Sleeper(&'static Parker);

impl TaskRunner for Sleeper {
    fn parker(&self) -> &'static Parker {
        self.0
    }

    fn is_member(&self) -> bool {
        true
    }

    fn run(&mut self, _: Entry) -> bool {
        unreachable!("it has no search")
    }

    fn spin(&mut self) -> bool {
        false
    }

    fn sleep(&mut self, sleep: impl FnOnce(Option<std::time::Duration>)) {
        sleep(None);
    }

    fn mark_asleep(&self, _: bool) {
        unreachable!("it has no search")
    }
}

pub fn sleep_until(parker: &'static Parker, done: impl Fn() -> bool) {
    wait_with_tasks::<&Team, Allowed>(&mut Sleeper(parker), None, done);
}

pub fn fence_and_wake(parker: &Parker) {
    fence(SeqCst);
    parker.wake();
}
