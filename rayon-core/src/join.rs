//! `join`.

#![forbid(unsafe_code)]

use std::marker::PhantomData;

use omp_engine::raw::arena;

use crate::global;

/// What [`join_context`] tells each closure.
#[derive(Debug)]
pub struct FnContext {
    migrated: bool,
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl FnContext {
    #[inline(always)]
    fn new(migrated: bool) -> Self {
        Self { migrated, stays_on_its_thread: PhantomData }
    }

    /// Whether the closure has been stolen, or has come from outside the pool.
    #[inline]
    pub fn migrated(&self) -> bool {
        self.migrated
    }
}

/// Runs both closures, in parallel if a worker is idle, and returns their results.
///
/// Both run even if one panics. The panic then reaches the caller, and if both panic, the first one's does.
///
/// ```
/// assert_eq!(rayon_core::join(|| 1, || 2), (1, 2));
/// ```
#[inline]
#[track_caller]
pub fn join<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    arena::join(global::arena, |_| oper_a(), |_| oper_b())
}

/// [`join()`], where each closure learns whether it has moved.
#[inline]
#[track_caller]
pub fn join_context<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    arena::join(global::arena, |moved| oper_a(FnContext::new(moved)), |moved| oper_b(FnContext::new(moved)))
}
