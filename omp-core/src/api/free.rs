//! The constructs that need no context, and the default number of threads.

#![forbid(unsafe_code)]

use super::body::{self, current_thread};
use super::context::Epoch;
use super::team::{default_size, has_all_helpers};
use super::{Scope, Task, detached, parallel_masked};
use crate::icv::MAX_THREADS;
use crate::raw::{self, TooLate, agents};
use crate::site::Site;

/// Runs `a` and `b`, in parallel if a thread is idle, and returns both results. It can be called from anywhere.
///
/// It is [`Task::join`] with no context to pass along, which makes it a nanosecond slower.
///
/// ```
/// fn fib(n: u64) -> u64 {
///     if n < 2 { return n }
///     let (a, b) = omp_core::join(|| fib(n - 1), || fib(n - 2));
///     a + b
/// }
/// assert_eq!(fib(20), 6765);
/// ```
#[inline(always)]
#[track_caller]
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    let thread = current_thread();
    if (has_all_helpers(thread) || default_size(thread) == 1) && !thread.is_inside_tool() {
        // Neither closure sees this context.
        return Task::with_serial(thread, Epoch::first_of(0), 0).join_as::<true, _, _>(None, |_| a(), |_| b());
    }
    join_in_new_region(&mut Some((a, b)))
}

#[cold]
#[inline(never)]
#[track_caller]
fn join_in_new_region<A: Send, B: Send>(
    closures: &mut Option<(impl FnOnce() -> A + Send, impl FnOnce() -> B + Send)>,
) -> (A, B) {
    let (site, (a, b)) = (Site { cfa: 0, ..body::here() }, closures.take().expect("the caller has put them there"));
    parallel_masked(|cx| cx.join_as::<false, _, _>(Some(site), |_| a(), |_| b()))
}

/// Runs `body`, and waits for the tasks that it creates and all their descendants. It can be called from anywhere.
///
/// It is [`Task::taskgroup`] inside [`parallel_masked`].
///
/// ```
/// let mut parts = [0; 4];
/// omp_core::scope(|cx| {
///     for (i, part) in parts.iter_mut().enumerate() {
///         cx.task(move |_| *part = i * i);
///     }
/// });
/// assert_eq!(parts, [0, 1, 4, 9]);
/// ```
#[inline(always)]
#[track_caller]
pub fn scope<'s, R>(body: impl FnOnce(&Scope<'s>) -> R) -> R {
    let site = Site { cfa: 0, ..body::here() };
    parallel_masked(|cx| cx.taskgroup_at(site, body))
}

/// Has a worker run `job`, and returns at once. Jobs start in order, on up to [`default_threads`] workers.
///
/// Nothing waits for a job, not even the end of the program. If it panics, the message is printed and the worker goes on.
///
/// WebAssembly has no workers. There the job runs before `spawn` returns, or if another job has spawned it, after that one.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// omp_core::spawn(move || sender.send(6 * 7).unwrap());
/// assert_eq!(receiver.recv(), Ok(42));
/// ```
///
/// # Panics
/// If there is no worker, and the system refuses to create one.
#[inline(always)]
#[track_caller]
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    // The runtime's first use starts its tool.
    current_thread();
    let site = Site { cfa: 0, ..body::here() };
    let run = move || body::without_unwinding(|| drop(body::call_as_child(current_thread(), site, job)));
    if !raw::pool::HAS_THREADS {
        detached::run_on_caller(Box::new(run));
    } else if let Err(error) = agents::detach(Box::new(run)) {
        panic!("cannot create a thread for a spawned job: {error}");
    }
}

/// Sets how many threads a construct has by default, in place of `OMP_NUM_THREADS`. Zero keeps the usual number.
///
/// ```standalone_crate
/// omp_core::set_default_threads(3).unwrap();
/// assert_eq!(omp_core::default_threads(), 3);
/// assert!(omp_core::set_default_threads(4).is_err());
/// ```
///
/// # Errors
/// If it has been called before, or any construct or [`default_threads`] has.
pub fn set_default_threads(count: usize) -> Result<(), TooLate> {
    raw::set_default_size(count.min(MAX_THREADS as usize) as u32).then_some(()).ok_or(TooLate)
}

/// How many threads a construct that starts on this thread has by default, this one included.
pub fn default_threads() -> usize {
    default_size(current_thread()) as usize
}
