//! Scopes. The two kinds differ only in the order of their jobs.

use std::fmt;

use omp_engine::mode::here;
use omp_engine::raw::arena::{Arena, Group, SpawnOrder, in_arena};
use omp_engine::site::Site;

use crate::{BroadcastContext, global};

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident: $order:ident, $spawn:ident, $scope:ident, $in_place:ident;)+) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<'scope>(Group<'scope>);

        impl<'scope> $name<'scope> {
            #[inline(always)]
            fn of<'a>(group: &'a Group<'scope>) -> &'a Self {
                // SAFETY: the type is transparent.
                unsafe { &*std::ptr::from_ref(group).cast() }
            }

            #[inline]
            pub(crate) fn run<R>(arena: &Arena, site: Site, op: impl FnOnce(&Self) -> R) -> R {
                Group::run(arena, site, |group| op(Self::of(group)))
            }

            /// Queues a job that the scope waits for.
            #[inline]
            pub fn $spawn<BODY>(&self, body: BODY)
            where
                BODY: FnOnce(&$name<'scope>) + Send + 'scope,
            {
                self.0.spawn(SpawnOrder::$order, |group| body(Self::of(group)));
            }

            /// Queues such a job for each thread of the pool.
            pub fn spawn_broadcast<BODY>(&self, body: BODY)
            where
                BODY: Fn(&$name<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
            {
                self.0.spawn_broadcast(move |group, worker| body(Self::of(group), BroadcastContext(worker)));
            }
        }

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.debug_struct(stringify!($name)).field("pool_id", &self.0.arena().id()).finish_non_exhaustive()
            }
        }

        #[doc = concat!("Runs `op` in the caller's pool, or else in the global one, and waits for the jobs of its [`", stringify!($name), "`].")]
        ///
        /// All of them run even if one panics. The first panic then reaches the caller.
        #[inline]
        #[track_caller]
        pub fn $scope<'scope, OP, R>(op: OP) -> R
        where
            OP: FnOnce(&$name<'scope>) -> R + Send,
            R: Send,
        {
            let site = here();
            in_arena(global::arena, |worker, _| $name::run(worker.arena(), site, op))
        }

        #[doc = concat!("[`", stringify!($scope), "()`], where `op` itself always runs on the calling thread.")]
        #[inline]
        #[track_caller]
        pub fn $in_place<'scope, OP, R>(op: OP) -> R
        where
            OP: FnOnce(&$name<'scope>) -> R,
        {
            let site = here();
            global::with_current(|arena| $name::run(arena, site, op))
        }
    )+};
}

scopes! {
    /// Jobs that may borrow what outlives `'scope`. A thread starts the newest of its own first.
    ///
    /// ```
    /// let mut squares = [0; 4];
    /// rayon_core::scope(|scope| {
    ///     for (i, square) in squares.iter_mut().enumerate() {
    ///         scope.spawn(move |_| *square = i * i);
    ///     }
    /// });
    /// assert_eq!(squares, [0, 1, 4, 9]);
    /// ```
    ///
    /// A job cannot borrow from within the scope.
    ///
    /// ```compile_fail,E0597
    /// rayon_core::scope(|scope| {
    ///     let local = 7;
    ///     let borrowed = &local;
    ///     scope.spawn(move |_| assert_eq!(*borrowed, 7));
    /// });
    /// ```
    Scope: Lifo, spawn, scope, in_place_scope;
    /// Like [`Scope`], where a thread starts the oldest of its own jobs first.
    ScopeFifo: Fifo, spawn_fifo, scope_fifo, in_place_scope_fifo;
}
