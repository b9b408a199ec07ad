//! `join`.
//!
//! While the thread's queue is stocked it is two calls. Otherwise the second half becomes a task, and stays on the
//! caller's stack: the task takes the closure, stores the result, and sets `done` (Release) as its last use of them.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::*};

use omp_ompt::TaskFlags;

use crate::api::Task;
use crate::api::body::{self, Payload, catch, here};
use crate::api::context::Epoch;
use crate::mode;
use crate::site::Site;
use crate::sys::clock::{self, Ticks, nanos};
use crate::task::{Fate, TaskPtr};
use crate::thread::Thread;

/// In a tree whose tasks have proved too small, a half this quick is likely to have a sibling not worth dividing.
const TINY_HALF: Ticks = nanos(500);
/// The limit on trusting that.
const FREE_JOINS: u32 = 128;

struct Half<F, R> {
    body: Cell<Option<F>>,
    epoch: Epoch,
    result: Cell<Option<Result<R, Payload>>>,
    done: AtomicBool,
}

impl Task {
    /// Runs `a` and `b`, in parallel if a thread is free, and returns both results. It allocates nothing, and while the
    /// team has enough work it costs little more than the two calls. So recursion needs no cut-off.
    ///
    /// They may run one after the other, so neither may wait for the other. A panic in either reaches the caller.
    ///
    /// ```
    /// # use omp_core::*;
    /// fn fib(cx: &Task, n: u64) -> u64 {
    ///     if n < 2 { return n }
    ///     let (a, b) = cx.join(|cx| fib(cx, n - 1), |cx| fib(cx, n - 2));
    ///     a + b
    /// }
    /// assert_eq!(parallel_masked(|cx| fib(cx, 20)), 6765);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn join<A: Send, B: Send>(
        &self,
        a: impl FnOnce(&Task) -> A + Send,
        b: impl FnOnce(&Task) -> B + Send,
    ) -> (A, B) {
        if self.joins_serially() { (a(self), b(self)) } else { self.join_in_parallel(a, b, here()) }
    }

    #[cold]
    #[inline(never)]
    fn join_in_parallel<A, B, F: FnOnce(&Task) -> B>(&self, a: impl FnOnce(&Task) -> A, b: F, site: Site) -> (A, B) {
        let thread = self.thread;
        // Waiting would run other tasks, which might want the lock.
        if thread.member().tally.locks_held.get() > 0 {
            return (a(self), b(self));
        }
        let half =
            Half { body: Cell::new(Some(b)), epoch: self.epoch, result: Cell::new(None), done: AtomicBool::new(false) };
        // Tools see a taskgroup. A `taskwait` would claim to cover the caller's earlier children too.
        let is_traced = mode::is_traced();
        if is_traced {
            thread.begin_taskgroup(site);
        }
        let task = thread.new_task(TaskFlags::empty(), size_of::<&Half<F, B>>(), run_half::<F, B>);
        // SAFETY: the payload has room for the pointer. Nothing below unwinds before the task is done with it.
        unsafe { task.payload().cast::<*const Half<F, B>>().write(&half) };
        thread.submit(task, &[], site);
        let start = thread.has_tiny_tasks().then(clock::now);
        let first = catch(|| a(self));
        // Once the task is done, its record may be another's.
        let is_the_half = |newest| newest == task && !half.done.load(Acquire);
        if is_traced {
            thread.end_taskgroup(site);
        } else if thread.take_back(is_the_half) {
            let b = half.body.take().expect("the task has not run");
            let was_tiny = start.is_some_and(|start| clock::between(start, clock::now()) < TINY_HALF);
            return match first {
                Ok(a) => (a, b(&self.with_free_joins(if was_tiny { FREE_JOINS } else { 0 }))),
                Err(payload) => resume_with(payload, b),
            };
        }
        thread.help_until(|| half.done.load(Acquire));
        match (first, half.result.take().expect("the task is done")) {
            (Ok(a), Ok(b)) => (a, b),
            (Err(payload), other) => resume_with(payload, other),
            (other, Err(payload)) => resume_with(payload, other),
        }
    }
}

/// Drops what is left of the other half first, so that its destructor does not run during unwinding.
fn resume_with<T>(payload: Payload, other: T) -> ! {
    drop(other);
    resume_unwind(payload)
}

/// The caller needs the result, so this runs even in a taskgroup that has been cancelled.
unsafe fn run_half<F: FnOnce(&Task) -> R, R>(thread: &'static Thread, task: TaskPtr, _: Fate) {
    // SAFETY: `join_in_parallel` wrote the pointer, and leaves the cells alone until `done`. `join` demands `Send`.
    let Half { body, epoch, result, done } = unsafe { &*task.payload().cast::<*const Half<F, R>>().read() };
    result.set(body.take().map(|body| body::call(thread, || body(&Task::new(thread, *epoch)))));
    done.store(true, Release);
}
