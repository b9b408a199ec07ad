//! Jobs for every thread of a pool.

#![forbid(unsafe_code)]

use std::fmt;

use omp_engine::mode::here;
use omp_engine::raw::arena::Worker;

use crate::global;

/// Tells a broadcast's job which thread it is on.
pub struct BroadcastContext<'a>(pub(crate) &'a Worker);

impl BroadcastContext<'_> {
    /// The thread's number in the pool.
    #[inline]
    pub fn index(&self) -> usize {
        self.0.index()
    }

    /// The size of the pool.
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.0.arena().size() as usize
    }
}

impl fmt::Debug for BroadcastContext<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("BroadcastContext");
        fields.field("index", &self.index()).field("num_threads", &self.num_threads());
        fields.field("pool_id", &self.0.arena().id()).finish()
    }
}

/// Runs `op` on each thread of the caller's pool, or else of the global one, and returns the results in their order.
///
/// ```
/// let indices = rayon_core::broadcast(|thread| thread.index());
/// assert!(indices.into_iter().eq(0..rayon_core::current_num_threads()));
/// ```
pub fn broadcast<OP, R>(op: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    global::with_current(|arena| arena.broadcast(|worker| op(BroadcastContext(worker))))
}

/// [`broadcast()`] that returns at once, as [`spawn`](crate::spawn) does.
#[inline]
#[track_caller]
pub fn spawn_broadcast<OP>(op: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    let site = here();
    global::with_current(|arena| arena.spawn_broadcast(site, move |worker| op(BroadcastContext(worker))));
}
