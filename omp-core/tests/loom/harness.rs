//! What the models share.

use std::rc::Rc;

use crate::shim::atomic::{Ordering::SeqCst, fence};
use crate::shim::{UnsafeCell, futex};
use crate::sync::parker::{Appetite, Parker};

const DEFAULT_PREEMPTIONS: usize = 2;

/// Explores `threads` threads that each call `run` with their number and one shared `T`. Then `check` sees the result.
pub fn explore<T: 'static>(threads: usize, make: fn() -> T, run: fn(usize, &T), check: fn(&T)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(DEFAULT_PREEMPTIONS);
    builder.check(move || {
        futex::forget_words();
        let shared = Rc::new(make());
        let spawn = |num| {
            let shared = shared.clone();
            loom::thread::spawn(move || run(num, &shared))
        };
        let others: Vec<_> = (1..threads).map(spawn).collect();
        run(0, &shared);
        others.into_iter().for_each(|thread| thread.join().unwrap());
        check(&shared);
    });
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

/// The engine's wait routine, with no patience at all.
pub fn sleep_until(parker: &Parker, done: impl Fn() -> bool) {
    while !done() {
        parker.sleep_unless(Appetite::None, None, &done);
    }
}

pub fn fence_and_wake(parker: &Parker) {
    fence(SeqCst);
    parker.wake();
}
