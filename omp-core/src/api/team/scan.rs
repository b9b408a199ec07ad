//! Scans: loops in which each iteration sees the reduction of those before it.
//!
//! The loop runs in rounds of one tile for each member. A member scans its tile into a buffer, the team exchanges the
//! tiles' totals, and the member goes over its tile again while that is still in its cache.

use omp_ompt::WorkKind;

use super::member::Kind;
use super::{Member, TeamBuilder, Wait};
use crate::api::body::{OnDrop, here};
use crate::api::op::Reduce;
use crate::api::shared::{Division, Opener};
use crate::api::source::{Items, demand_repeatable};
use crate::api::{Item, Source, Task};
use crate::raw::Workshare;
use crate::site::Site;

const LARGEST_TILE: usize = 8192;

impl TeamBuilder {
    /// Calls `input` on each item, and then `output` with the item and the combination of all inputs up to and
    /// including its own: OpenMP's `scan inclusive`. The operator need not commute.
    ///
    /// ```
    /// # use omp_core::*;
    /// let mut numbers = [1, 2, 3, 4];
    /// team().inclusive_scan(&mut numbers, op::Sum, |_, x| *x, |_, x, sum| *x = sum);
    /// assert_eq!(numbers, [1, 3, 6, 10]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn inclusive_scan<S: Source + Send, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        op: impl Reduce<T> + Sync,
        input: impl for<'x> Fn(&'x Task, Item<'x, S>) -> T + Sync,
        output: impl for<'x> Fn(&'x Task, Item<'x, S>, T) + Sync,
    ) {
        self.scan(source, Scan { is_inclusive: true, op, input, output });
    }

    /// Like [`Self::inclusive_scan`], with the combination of the inputs before its own: `scan exclusive`.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan<S: Source + Send, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        op: impl Reduce<T> + Sync,
        input: impl for<'x> Fn(&'x Task, Item<'x, S>) -> T + Sync,
        output: impl for<'x> Fn(&'x Task, Item<'x, S>, T) + Sync,
    ) {
        self.scan(source, Scan { is_inclusive: false, op, input, output });
    }

    #[inline(always)]
    #[track_caller]
    fn scan<S: Source + Send, T: Clone + Send + Sync + 'static>(
        self,
        source: S,
        Scan { is_inclusive, op, input, output }: Scan<
            impl Reduce<T> + Sync,
            impl for<'x> Fn(&'x Task, Item<'x, S>) -> T + Sync,
            impl for<'x> Fn(&'x Task, Item<'x, S>, T) + Sync,
        >,
    ) {
        let items = Items::open(source, &mut Opener::without_team());
        self.parallel(|cx| {
            let (scan, site) = (Scan { is_inclusive, op: &op, input: &input, output: &output }, cx.region.inner_site());
            // SAFETY: only this region can reach the items, and each of its members runs this.
            unsafe { scan.run(cx, &items, site) };
        });
    }
}

impl Member<'_> {
    /// A team's [`inclusive_scan`](TeamBuilder::inclusive_scan). It ends in a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn inclusive_scan<S: Source, T: Clone + Send + Sync + 'static>(
        &mut self,
        source: S,
        op: impl Reduce<T>,
        input: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
        output: impl for<'x> FnMut(&'x Task, Item<'x, S>, T),
    ) {
        Scan { is_inclusive: true, op, input, output }.run_as_construct(self, source, here());
    }

    /// A team's [`exclusive_scan`](TeamBuilder::exclusive_scan). It ends in a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive_scan<S: Source, T: Clone + Send + Sync + 'static>(
        &mut self,
        source: S,
        op: impl Reduce<T>,
        input: impl for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
        output: impl for<'x> FnMut(&'x Task, Item<'x, S>, T),
    ) {
        Scan { is_inclusive: false, op, input, output }.run_as_construct(self, source, here());
    }
}

struct Scan<O, I, P> {
    is_inclusive: bool,
    op: O,
    input: I,
    output: P,
}

impl<O, I, P> Scan<O, I, P> {
    #[track_caller]
    fn run_as_construct<S: Source, T: Clone + Send + Sync + 'static>(self, cx: &mut Member, source: S, site: Site)
    where
        O: Reduce<T>,
        I: for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
        P: for<'x> FnMut(&'x Task, Item<'x, S>, T),
    {
        cx.construct(Kind::Scan, site, |cx| {
            let items = Items::open(source, &mut cx.opener(Division::Scan));
            cx.hash_word(items.len() as u64);
            // SAFETY: mutable items are this member's own, or a buffer's whose borrow state has found only this scan.
            unsafe { self.run(cx, &items, site) };
            cx.end::<Wait>(site);
        });
    }

    /// # Safety
    /// All threads that can reach the same mutable items are members of this team, and run a scan over them.
    unsafe fn run<S: Source, T: Clone + Send + Sync + 'static>(mut self, cx: &mut Member, items: &Items<S>, site: Site)
    where
        O: Reduce<T>,
        I: for<'x> FnMut(&'x Task, Item<'x, S>) -> T,
        P: for<'x> FnMut(&'x Task, Item<'x, S>, T),
    {
        const { demand_repeatable::<S>() };
        let (thread, size, num, op) = (cx.thread, cx.num_threads(), cx.thread_num(), &self.op);
        let tile = items.len().div_ceil(size).clamp(1, LARGEST_TILE);
        let (mut prefixes, mut earlier_rounds) = (Vec::with_capacity(tile + 1), op.identity());
        for round in (0..items.len()).step_by(tile * size) {
            let start = round.saturating_add(num * tile);
            // SAFETY: no other member has this tile, and the source does not move its items.
            let piece = || unsafe { items.piece(start..start.saturating_add(tile)) };
            let work = || {
                Workshare::begin(thread, WorkKind::LoopStatic, (items.len() - round).min(tile * size) as u64, site);
                OnDrop(|| Workshare::end(thread, site))
            };

            let end = work();
            let total = piece().fold(cx, op.identity(), |before, cx, item| {
                let after = op.combine(before.clone(), (self.input)(cx, item));
                prefixes.push(if self.is_inclusive { after.clone() } else { before });
                after
            });
            drop(end);

            let base;
            (base, earlier_rounds) = cx.scan_parts(earlier_rounds, total, op, site);

            let (_end, mut prefixes) = (work(), prefixes.drain(..));
            piece().for_each(cx, |cx, item| {
                let prefix = prefixes.next().expect("each item has had an input");
                (self.output)(cx, item, op.combine(base.clone(), prefix));
            });
        }
    }
}
