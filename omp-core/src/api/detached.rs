//! Runs detached jobs where there are no threads: on the caller, one after another.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::raw::agents::DetachedJob;

thread_local! {
    /// The jobs that have yet to start, while one is running.
    static WAITING: RefCell<Option<VecDeque<DetachedJob>>> = const { RefCell::new(None) };
}

/// Runs `job`, which must not unwind. One that a job has spawned waits for that job's end, so that jobs start in order and
/// a chain of them needs no stack.
#[inline]
pub fn run_on_caller(job: DetachedJob) {
    let is_outermost = WAITING.with_borrow_mut(|waiting| {
        let is_outermost = waiting.is_none();
        waiting.get_or_insert_default().push_back(job);
        is_outermost
    });
    if is_outermost {
        while let Some(job) = WAITING.with_borrow_mut(|waiting| waiting.as_mut()?.pop_front()) {
            job();
        }
        WAITING.set(None);
    }
}
