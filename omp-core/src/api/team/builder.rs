//! The clauses of a region, and the regions whose body is the program's own.

use std::ops::Range;

use super::Member;
use super::helpers::Helpers;
use super::region::{Region, RegionClauses};
use crate::api::body::{current_thread, here};
use crate::api::{Buffers, Item, ProcBind, Schedule, Task, WaitPolicy};
use crate::icv::{MAX_ACTIVE_LEVELS, MAX_THREADS};
use crate::mutex::Mutex;
use crate::raw::Thread;
use crate::site::Site;

/// Starts to describe a region. One of [`TeamBuilder`]'s regions or loops then runs it.
///
/// ```
/// # use omp_core::*;
/// let mut squares = vec![0; 100];
/// team().num_threads(4).for_each(indexed(&mut squares), |_, (i, square)| *square = i * i);
/// assert_eq!(squares[9], 81);
/// ```
#[inline]
pub fn team() -> TeamBuilder {
    TeamBuilder { clauses: RegionClauses::default(), buffers: Unshared }
}

/// Runs `body` on every member of a team of the default size. See [`TeamBuilder::parallel`].
#[inline(always)]
#[track_caller]
pub fn parallel(body: impl Fn(&mut Member) + Sync) {
    team().parallel(body);
}

/// Runs `body` on this thread, with a team of the default size to run its tasks. See [`TeamBuilder::parallel_masked`].
#[inline(always)]
#[track_caller]
pub fn parallel_masked<R>(body: impl FnOnce(&Task) -> R) -> R {
    team().parallel_masked(body)
}

/// The number of places that threads can be bound to. `OMP_PLACES` says what they are.
pub fn num_places() -> usize {
    crate::affinity::places().len()
}

/// A region's clauses, from [`team`]. `B` is what it [shares](Self::share). Unless it shares something, it can be
/// used again.
///
/// Every region and loop returns once all members have finished. If one panics, the others leave at their next team
/// construct or wait, and the first panic reaches the caller.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing runs until a region or a loop is called on it"]
pub struct TeamBuilder<B = Unshared> {
    pub(super) clauses: RegionClauses,
    buffers: B,
}

/// Marks a [`TeamBuilder`] that shares no buffers.
#[derive(Clone, Copy, Debug)]
pub struct Unshared;

impl<B> TeamBuilder<B> {
    /// Asks for this many threads, up to 32,768. Zero is the default: `OMP_NUM_THREADS`, or one for each usable CPU.
    ///
    /// The team is smaller if it is nested too deeply, or under `OMP_THREAD_LIMIT` or `OMP_DYNAMIC`.
    #[inline]
    pub fn num_threads(mut self, count: usize) -> Self {
        self.clauses.num_threads = count.min(MAX_THREADS as usize) as u32;
        self
    }

    /// OpenMP's `if`: unless `condition` holds, the calling thread is the whole team.
    #[inline]
    pub fn when(mut self, condition: bool) -> Self {
        self.clauses.is_serial |= !condition;
        self
    }

    /// The schedule of its loop, or the default for its members' loops.
    ///
    /// # Panics
    /// If the chunk size is zero.
    #[inline]
    #[track_caller]
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.clauses.loops.set_schedule(schedule);
        self
    }

    /// Makes its reductions fold each `block` iterations on their own, and combine the blocks in index order. The bits
    /// of the result then depend on neither team size nor schedule. A schedule's chunk size counts blocks, and each
    /// block's result is kept until the end.
    ///
    /// # Panics
    /// If `block` is zero.
    #[inline]
    #[track_caller]
    pub fn reproducible(mut self, block: usize) -> Self {
        self.clauses.loops.set_block(block);
        self
    }

    /// Binds the team's threads to places, whatever `OMP_PROC_BIND` says. The caller gets its own binding back.
    #[inline]
    pub fn proc_bind(mut self, policy: ProcBind) -> Self {
        self.clauses.proc_bind = Some(policy);
        self
    }

    /// Binds the team's threads within these of the [`num_places`] places.
    ///
    /// # Panics
    /// If the range is empty, or names a place that does not exist.
    #[track_caller]
    pub fn places(mut self, places: Range<usize>) -> Self {
        let count = num_places();
        assert!(!places.is_empty() && places.end <= count, "places {places:?} were asked for, and there are {count}");
        self.clauses.places = Some((places.start as u32, places.end as u32));
        self
    }

    /// What the team's threads do while they wait, in place of `OMP_WAIT_POLICY`. Its workers keep to that until their
    /// next region.
    #[inline]
    pub fn wait_policy(mut self, policy: WaitPolicy) -> Self {
        self.clauses.wait_policy = Some(policy);
        self
    }

    /// How many nested regions may have more than one thread, in place of `OMP_MAX_ACTIVE_LEVELS`. It holds for this
    /// region and those inside it. The default is one, so a region inside a team runs on its caller alone.
    #[inline]
    pub fn max_active_levels(mut self, levels: usize) -> Self {
        self.clauses.max_active_levels = Some(levels.min(MAX_ACTIVE_LEVELS as usize) as u32);
        self
    }
}

/// The calling thread and the site. The thread comes first, since its first use attaches the tool that wants the site.
#[inline(always)]
#[track_caller]
pub(super) fn start() -> (&'static Thread, Site) {
    (current_thread(), here())
}

impl TeamBuilder {
    /// Lends buffers to the team, so that its members can take turns to write them. See [`Shared`](crate::Shared).
    ///
    /// ```
    /// # use omp_core::*;
    /// let (mut a, mut b) = ([1u64; 8], [0; 8]);
    /// team().share((&mut a[..], &mut b[..])).parallel(|cx, (mut old, mut new)| {
    ///     for _ in 0..4 {
    ///         cx.for_each(indexed(new.iter_mut()), |cx, (i, cell)| *cell = old.read(cx)[i] + old.read(cx)[(i + 1) % 8]);
    ///         (old, new) = (new, old);
    ///     }
    /// });
    /// assert_eq!(a, [16; 8]);
    /// ```
    #[inline]
    pub fn share<B: Buffers>(self, buffers: B) -> TeamBuilder<B> {
        TeamBuilder { clauses: self.clauses, buffers }
    }

    /// Runs `body` on every member. All must meet the same team constructs in the same order, or the region panics.
    ///
    /// ```
    /// # use omp_core::*;
    /// team().num_threads(3).parallel(|cx| {
    ///     let seed = cx.single(|_| 7);
    ///     assert_eq!(cx.reduce(0..10, op::Sum, |_, i| seed * i), 315);
    /// });
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn parallel(self, body: impl Fn(&mut Member) + Sync) {
        let (thread, site) = start();
        let region = Region::new(self.clauses, site);
        region.run(thread, move |task, region| Member::run(task, region, &body));
        region.finish();
    }

    /// Runs `body` on every member, and returns the first `Err`. That fails the team as a panic does: the others unwind
    /// from their next team construct, unless they leave at the same point.
    ///
    /// ```
    /// # use omp_core::*;
    /// let result = team().try_parallel(|cx| loop {
    ///     cx.try_for_each(0..100, |_, i| if i == 5 { Err("bad cell") } else { Ok(()) })?;
    /// });
    /// assert_eq!(result, Err("bad cell"));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn try_parallel<E: Send>(self, body: impl Fn(&mut Member) -> Result<(), E> + Sync) -> Result<(), E> {
        let (thread, site) = start();
        try_run(&Region::new(self.clauses, site), thread, body)
    }

    /// Runs `body` on this thread, and returns its result. The rest of the team runs the tasks that it creates.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(parallel_masked(|cx| cx.join(|_| 1, |_| 2)), (1, 2));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn parallel_masked<R>(self, body: impl FnOnce(&Task) -> R) -> R {
        let (thread, site) = start();
        let region = Region::new(self.clauses, site);
        if let Some(helpers) = Helpers::find(thread, &self.clauses) {
            return region.run_with(thread, &helpers, body);
        }
        let result = region.run_masked(thread, body);
        region.finish();
        result.expect("a region that has not failed has a result")
    }
}

impl<B: Buffers> TeamBuilder<B> {
    /// Runs `body` on every member, with a [`Shared`](crate::Shared) for each buffer.
    #[inline(always)]
    #[track_caller]
    pub fn parallel(self, body: impl for<'x> Fn(&mut Member, Item<'x, B::Shared>) + Sync) {
        let Ok(()) = self.try_parallel::<std::convert::Infallible>(|cx, shared| {
            body(cx, shared);
            Ok(())
        });
    }

    /// Like [`Self::parallel`], and returns the first `Err`.
    #[inline(always)]
    #[track_caller]
    pub fn try_parallel<E: Send>(
        self,
        body: impl for<'x> Fn(&mut Member, Item<'x, B::Shared>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let (thread, site) = start();
        let region = Region::new(self.clauses, site);
        // SAFETY: it is dropped before the region, and within this call, which the buffers' borrows outlast.
        let shared = unsafe { self.buffers.share(region.id()) };
        try_run(&region, thread, |cx| body(cx, B::lend(&shared)))
    }
}

#[inline(always)]
#[track_caller]
fn try_run<E: Send>(
    region: &Region,
    thread: &'static Thread,
    body: impl Fn(&mut Member) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let first_error = Mutex::new(None);
    region.run(thread, |task, region| {
        Member::run(task, region, |cx| {
            if let Err(error) = body(cx) {
                first_error.lock().get_or_insert(error);
                region.mark_failed();
            }
        });
    });
    region.conclude(first_error.into_inner())
}
