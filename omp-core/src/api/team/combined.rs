//! Regions that are one loop. The members run the runtime's own code on one source, so they cannot disagree.

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::builder::start;
use super::region::Region;
use super::{Member, TeamBuilder};
use crate::api::body::current_thread;
use crate::api::loops::{self, Parts, Pieces, Style};
use crate::api::op::Reduce;
use crate::api::shared::Opener;
use crate::api::source::Items;
use crate::api::{Item, Source, Task};

/// Where a region's members leave their partial results. Each two have a basket, so that a large team forms no queue.
struct Harvest<T> {
    first: Basket<T>,
    others: Box<[Basket<T>]>,
}

type Basket<T> = CachePadded<Mutex<Parts<T>>>;

impl<T> Harvest<T> {
    #[inline(always)]
    fn new(team: &TeamBuilder) -> Self {
        let size = match team.clauses.num_threads {
            _ if team.clauses.is_serial => 1,
            0 => current_thread().icvs().num_threads,
            asked => asked,
        };
        Self { first: Basket::default(), others: (1..size.div_ceil(2)).map(|_| Basket::default()).collect() }
    }

    #[inline(always)]
    fn add(&self, cx: &Task, parts: impl IntoIterator<Item = (usize, T)>) {
        let other = (cx.thread_num() / 2).checked_sub(1).and_then(|index| self.others.get(index));
        other.unwrap_or(&self.first).lock().extend(parts);
    }

    #[inline(always)]
    fn combine(self, op: &impl Reduce<T>) -> T {
        let mut parts = self.first.into_inner().into_inner();
        parts.reserve(2 * self.others.len());
        self.others.into_iter().for_each(|basket| parts.extend(basket.into_inner().into_inner()));
        loops::combine(op, loops::in_order(parts))
    }
}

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

    /// The same, until `body` returns an `Err`. Later iterations may then be skipped, but all earlier ones run. So the
    /// error is that of the earliest iteration that fails, as in a serial loop.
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

    /// Combines what `body` returns for each item. Members' results combine in thread order, so with a static schedule
    /// and one team size a floating-point result repeats bit for bit.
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
        self.reduce_pieces(source, op, move |cx, pieces| pieces.fold_parts(op, loops::combine_each(cx, op, &body)))
    }

    /// The same, but `body` updates its member's result in place. That suits a large one, such as a histogram.
    #[inline(always)]
    #[track_caller]
    pub fn fold<S: Source + Send, T: Send>(
        self,
        source: S,
        op: impl Reduce<T> + Sync,
        body: impl for<'x> Fn(&'x Task, &mut T, Item<'x, S>) + Sync,
    ) -> T {
        let op = &op;
        self.reduce_pieces(source, op, move |cx, pieces| pieces.fold_parts(op, loops::update_with_each(cx, &body)))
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
        let parts = Harvest::new(&self);
        self.parallel(|cx| {
            let part = (cx.thread_num(), body(cx));
            parts.add(cx, [part]);
        });
        parts.combine(&op)
    }

    /// Combines the parts that `member` makes of each member's pieces.
    #[inline(always)]
    #[track_caller]
    pub(in crate::api) fn reduce_pieces<S: Source + Send, T: Send>(
        self,
        source: S,
        op: &impl Reduce<T>,
        member: impl Fn(&Task, Pieces<S>) -> Parts<T> + Sync,
    ) -> T {
        let parts = Harvest::new(&self);
        let all = &parts;
        self.run_loop(source, Style::Reduction, move |cx, region, pieces| {
            let own = member(cx, pieces);
            loops::report_reduction(cx.thread, region.inner_site(), || all.add(cx, own));
        });
        parts.combine(op)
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
        let (thread, site) = start();
        let (items, plan) = (Items::open(source, &mut Opener::without_team()), self.clauses.loops.plan(thread, style));
        let region = Region::new(self.clauses, site);
        region.run(thread, move |cx, region| {
            // SAFETY: only this region can reach the items, and each of its members runs this.
            member(&cx, region, unsafe { Pieces::begin(cx.thread, &items, plan, region.inner_site()) });
        });
        region.finish();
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
