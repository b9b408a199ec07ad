//! A pool that the program has built.

#![forbid(unsafe_code)]

use std::fmt;

use omp_engine::mode::here;
use omp_engine::raw::arena::{OwnedArena, SpawnOrder, Worker};
use omp_engine::site::Site;

use crate::{BroadcastContext, Scope, ScopeFifo, Yield};

/// A pool with threads of its own. They end once it is dropped and its spawned jobs have run.
///
/// ```
/// let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
/// assert_eq!(pool.install(rayon_core::current_num_threads), 3);
/// ```
pub struct ThreadPool(pub(crate) OwnedArena);

/// The site of a construct that another thread starts on the caller's behalf.
#[inline(always)]
#[track_caller]
fn here_for_worker() -> Site {
    Site { cfa: 0, ..here() }
}

impl ThreadPool {
    /// Runs `op` on one of its threads, so that rayon's calls within that use this pool. A caller that is in another pool
    /// runs that one's jobs meanwhile.
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        self.0.arena().install(op)
    }

    /// [`broadcast`](crate::broadcast()) in this pool.
    pub fn broadcast<OP, R>(&self, op: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        self.0.arena().broadcast(|worker| op(BroadcastContext(worker)))
    }

    /// Its size.
    #[inline]
    pub fn current_num_threads(&self) -> usize {
        self.0.size() as usize
    }

    #[inline]
    fn with_own_worker<R>(&self, access: impl FnOnce(&Worker) -> R) -> Option<R> {
        self.0.arena_if_any()?.with_own_worker(|worker| worker.map(access))
    }

    /// The caller's number, if it is in this pool.
    #[inline]
    pub fn current_thread_index(&self) -> Option<usize> {
        self.with_own_worker(Worker::index)
    }

    /// Whether the caller has queued jobs that have not started, if it is in this pool.
    #[inline]
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        self.with_own_worker(Worker::has_own_jobs)
    }

    /// [`join`](crate::join()) within [`Self::install`].
    pub fn join<A, B, RA, RB>(&self, oper_a: A, oper_b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        self.install(|| crate::join(oper_a, oper_b))
    }

    /// [`scope`](crate::scope()) within [`Self::install`].
    #[inline]
    #[track_caller]
    pub fn scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        let (arena, site) = (self.0.arena(), here_for_worker());
        arena.install(|| Scope::run(arena, site, op))
    }

    /// [`scope_fifo`](crate::scope_fifo) within [`Self::install`].
    #[inline]
    #[track_caller]
    pub fn scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        let (arena, site) = (self.0.arena(), here_for_worker());
        arena.install(|| ScopeFifo::run(arena, site, op))
    }

    /// [`in_place_scope`](crate::in_place_scope), whose jobs run in this pool.
    #[inline]
    #[track_caller]
    pub fn in_place_scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        Scope::run(self.0.arena(), here(), op)
    }

    /// [`in_place_scope_fifo`](crate::in_place_scope_fifo), whose jobs run in this pool.
    #[inline]
    #[track_caller]
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        ScopeFifo::run(self.0.arena(), here(), op)
    }

    /// [`spawn`](crate::spawn) in this pool.
    #[inline]
    #[track_caller]
    pub fn spawn<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        self.0.arena().spawn(SpawnOrder::Lifo, here(), op);
    }

    /// [`spawn_fifo`](crate::spawn_fifo) in this pool.
    #[inline]
    #[track_caller]
    pub fn spawn_fifo<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        self.0.arena().spawn(SpawnOrder::Fifo, here(), op);
    }

    /// [`spawn_broadcast`](crate::spawn_broadcast) in this pool.
    #[inline]
    #[track_caller]
    pub fn spawn_broadcast<OP>(&self, op: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        self.0.arena().spawn_broadcast(here(), move |worker| op(BroadcastContext(worker)));
    }

    /// [`yield_now`](crate::yield_now), if the caller is in this pool.
    pub fn yield_now(&self) -> Option<Yield> {
        self.with_own_worker(|worker| Yield::on(worker, true))
    }

    /// [`yield_local`](crate::yield_local), if the caller is in this pool.
    pub fn yield_local(&self) -> Option<Yield> {
        self.with_own_worker(|worker| Yield::on(worker, false))
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("ThreadPool");
        fields.field("num_threads", &self.current_num_threads()).field("id", &self.0.arena().id()).finish()
    }
}
