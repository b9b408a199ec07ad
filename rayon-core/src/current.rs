//! What a thread can ask of the pool that it is in, or else of the global one.

#![forbid(unsafe_code)]

use omp_engine::mode::here;
use omp_engine::raw::arena::{SpawnOrder, Worker};

use crate::global;

/// Whether [`yield_now`] or [`yield_local`] has run a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// It has.
    Executed,
    /// There was none.
    Idle,
}

impl Yield {
    pub(crate) fn on(worker: &Worker, steals: bool) -> Self {
        if worker.run_one(steals) { Self::Executed } else { Self::Idle }
    }
}

/// The size of the caller's pool, or else of the global one.
#[inline]
pub fn current_num_threads() -> usize {
    Worker::with_current(|worker| worker.map_or_else(|| global::pool().size(), |it| it.arena().size())) as usize
}

/// The caller's number in its pool, if it is in one. No two threads run with the same at one time.
#[inline]
pub fn current_thread_index() -> Option<usize> {
    Worker::with_current(|worker| worker.map(Worker::index))
}

/// Whether the caller has queued jobs that have not started, if it is in a pool.
#[inline]
pub fn current_thread_has_pending_tasks() -> Option<bool> {
    Worker::with_current(|worker| worker.map(Worker::has_own_jobs))
}

/// Runs one job of the caller's pool, if it is in one.
pub fn yield_now() -> Option<Yield> {
    Worker::with_current(|worker| Some(Yield::on(worker?, true)))
}

/// [`yield_now`], which steals no job from another thread.
pub fn yield_local() -> Option<Yield> {
    Worker::with_current(|worker| Some(Yield::on(worker?, false)))
}

/// Queues a job that nobody waits for. Its panic goes to the pool's handler, or with none aborts the process.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// rayon_core::spawn(move || sender.send(7).unwrap());
/// assert_eq!(receiver.recv(), Ok(7));
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    let site = here();
    global::with_current(|arena| arena.spawn(SpawnOrder::Lifo, site, func));
}

/// [`spawn`], where the jobs from one thread start oldest first.
#[inline]
#[track_caller]
pub fn spawn_fifo<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    let site = here();
    global::with_current(|arena| arena.spawn(SpawnOrder::Fifo, site, func));
}
