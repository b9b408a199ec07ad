//! Regions that are one loop. The members run the runtime's own code on one source, so they cannot disagree.

use super::builder::start;
use super::one_loop::LoopWork;
use super::partials::Partials;
use super::region::Region;
use super::{Member, TeamBuilder};
use crate::api::loops::{self, Parts, Pieces, PiecesToFold, Style};
use crate::api::nesting::check_region;
use crate::api::op::Reduce;
use crate::api::parts::{Grouping, OpenRuns};
use crate::api::source::Items;
use crate::api::{Item, Source, Task};
use crate::mutex::Mutex;
use crate::raw::Thread;

impl TeamBuilder {
    /// Runs `body` on each item of `source`: OpenMP's `parallel for`.
    ///
    /// ```
    /// # use omp_core::*;
    /// let (x, mut y) = (vec![1.0; 1000], vec![0.5; 1000]);
    /// team().for_each((&mut y, &x), |_, (y, x)| *y += 2.0 * x);
    /// assert_eq!(y, [2.5; 1000]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn for_each<S: Source + Send>(self, source: S, body: impl for<'x> Fn(&'x Task, Item<'x, S>) + Sync) {
        self.for_pieces(source, move |cx, pieces| pieces.run(cx, &body));
    }

    /// Like [`Self::for_each`], until `body` returns an `Err`. Later iterations may then be skipped, but all earlier
    /// ones run. So the error is that of the earliest iteration that fails, as in a serial loop.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().try_for_each(0..1000, |_, i| if i == 77 { Err(i) } else { Ok(()) }), Err(77));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn try_for_each<S: Source + Send, E: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let earliest = Mutex::new(None);
        self.run_loop(source, Style::Plain, |cx, region, pieces| {
            if let Some(failure) = region.try_loop(cx, pieces, &body) {
                let mut earliest = earliest.lock();
                *earliest = loops::earlier(earliest.take(), Some(failure));
            }
        });
        earliest.into_inner().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Combines what `body` returns for each item. By default the results combine in iteration order, in a way that
    /// only the length and the team's size decide. So at one team size a floating-point result repeats bit for bit.
    ///
    /// ```
    /// # use omp_core::*;
    /// let (x, y) = ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
    /// assert_eq!(team().reduce((&x, &y), op::Sum, |_, (x, y)| x * y), 32.0);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn reduce<S: Source + Send, T: Send>(
        self,
        source: S,
        op: impl Reduce<T> + Sync,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> T + Sync,
    ) -> T {
        let op = &op;
        self.reduce_pieces(source, Style::Reduction, op, move |cx, pieces| {
            pieces.fold_parts(op, loops::combine_each(cx, op, &body))
        })
    }

    /// Like [`Self::reduce`], but `body` updates a partial result in place. That suits a large one, such as a
    /// histogram. There is one for each stretch that a thread takes, so a floating-point result may vary.
    #[inline(always)]
    #[track_caller]
    pub fn fold<S: Source + Send, T: Send>(
        self,
        source: S,
        op: impl Reduce<T> + Sync,
        body: impl for<'x> Fn(&'x Task, &mut T, Item<'x, S>) + Sync,
    ) -> T {
        let op = &op;
        self.reduce_pieces(source, Style::Fold, op, move |cx, pieces| {
            pieces.fold_parts(op, loops::update_with_each(cx, &body))
        })
    }

    /// Runs `body` on the items in parallel, and `in_order` on its results one at a time, in the items' order. The
    /// default schedule is `Cyclic(1)`.
    ///
    /// ```
    /// # use omp_core::*;
    /// let mut text = String::new();
    /// team().ordered(0..5, |_, i| format!("{i};"), |piece| text += &piece);
    /// assert_eq!(text, "0;1;2;3;4;");
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn ordered<S: Source + Send, R>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> R + Sync,
        in_order: impl FnMut(R) + Send,
    ) {
        let in_order = Mutex::new(in_order);
        self.run_loop(source, Style::Ordered, |cx, _, pieces| {
            pieces.run_ordered(cx, &body, |result| in_order.lock()(result));
        });
    }

    /// Runs `body` on every member, and combines the results in thread order: a `reduction` clause on `parallel`.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().num_threads(3).parallel_reduce(op::Sum, |cx| cx.thread_num()), 3);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn parallel_reduce<T: Send>(self, op: impl Reduce<T>, body: impl Fn(&mut Member) -> T + Sync) -> T {
        // The operator need not be `Sync`, so no other thread may use it.
        // SAFETY: as `collect_members` says.
        self.collect_members(body, |thread, region, own| unsafe { region.gather(thread, own, &loops::append) })
            .combine(&op, Grouping::None)
    }

    /// Like [`Self::parallel_reduce`], with an operator that all members may use.
    #[inline(always)]
    #[track_caller]
    pub(in crate::api) fn reduce_members<T: Send>(
        self,
        op: impl Reduce<T> + Sync,
        body: impl Fn(&mut Member) -> T + Sync,
    ) -> T {
        let merge = |left, right| Grouping::Free.merge(&op, left, right);
        // SAFETY: as `collect_members` says.
        self.collect_members(body, |thread, region, own| unsafe { region.gather(thread, own, &merge) })
            .combine(&op, Grouping::Free)
    }

    /// Runs `body` on every member. Each then calls `pass_on` once, with the region innermost, and leaves what it returns.
    #[inline(always)]
    #[track_caller]
    fn collect_members<T: Send>(
        self,
        body: impl Fn(&mut Member) -> T + Sync,
        pass_on: impl Fn(&'static Thread, &Region, Parts<T>) -> Option<Parts<T>> + Sync,
    ) -> Partials<T> {
        let (thread, site) = start();
        let (region, partials) = (Region::new(self.clauses, site), Partials::new());
        region.run(thread, |task, region| {
            let (thread, mut own) = (task.thread, Parts::new());
            Member::run(task, region, |cx| own.push((cx.thread_num(), body(cx))));
            if let Some(parts) = pass_on(thread, region, own) {
                partials.leave(parts);
            }
        });
        region.finish();
        partials
    }

    /// Combines the parts that `member` makes of each member's pieces.
    #[inline(always)]
    #[track_caller]
    pub(in crate::api) fn reduce_pieces<S: Source + Send, T: Send>(
        self,
        source: S,
        style: Style,
        op: &(impl Reduce<T> + Sync),
        member: impl Fn(&Task, PiecesToFold<S, T>) -> Parts<T> + Sync,
    ) -> T {
        let (partials, caller) = (Partials::new(), start());
        let (all, grouping) = (&partials, self.clauses.grouping::<S>(caller.0, style));
        let merge = move |left, right| grouping.merge(op, left, right);
        let end = move |cx: &Task, region: &Region, own: Parts<T>, has_team| {
            let thread = cx.thread;
            check_region(thread, cx.member());
            // SAFETY: the region is innermost, and all its members do this.
            if let Some(parts) = if has_team { unsafe { region.gather(thread, own, &merge) } } else { Some(own) } {
                loops::report_reduction(thread, region.inner_site(), || all.leave(parts));
            }
        };
        let all_runs = (S::IS_STREAM && grouping == Grouping::Free && !op.commutes()).then(OpenRuns::new);
        let runs = all_runs.as_ref();
        let run = move |cx: &Task, _: &Region, pieces: Pieces<S>| member(cx, PiecesToFold { pieces, runs });
        let work = LoopWork { style, run, merge, end };
        // SAFETY: the loop drops its items.
        unsafe { Items::open_for(source, |items| work.run_on(items, self.clauses, caller)) };
        all_runs.into_iter().for_each(|runs| partials.leave(runs.into_parts()));
        partials.combine(op, grouping)
    }

    /// Gives `member` each member's pieces.
    #[inline(always)]
    #[track_caller]
    pub(in crate::api) fn for_pieces<S: Source + Send>(self, source: S, member: impl Fn(&Task, Pieces<S>) + Sync) {
        self.run_loop(source, Style::Plain, move |cx, _, pieces| member(cx, pieces));
    }

    #[inline(always)]
    #[track_caller]
    fn run_loop<S: Source + Send>(self, source: S, style: Style, member: impl Fn(&Task, &Region, Pieces<S>) + Sync) {
        let work = LoopWork { style, run: member, merge: |(), ()| (), end: |_: &Task, _: &Region, (), _| () };
        let caller = start();
        // SAFETY: the loop drops its items.
        unsafe { Items::open_for(source, |items| work.run_on(items, self.clauses, caller)) };
    }
}

impl Region {
    /// A member's part of a loop that stops at the first `Err`.
    #[inline(always)]
    pub(super) fn try_loop<S: Source, E>(
        &self,
        cx: &Task,
        pieces: Pieces<S>,
        body: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> Result<(), E>,
    ) -> Option<(usize, E)> {
        let (stop, phase) = (&self.loop_stop, cx.epoch.phase);
        pieces.try_run(cx, |index| stop.skips(phase, index), |index| stop.fail(phase, index), body)
    }
}
