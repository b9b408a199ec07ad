//! Finding the threads for a combined loop, and giving each its part.

use std::sync::atomic::AtomicBool;

use omp_ompt::WorkKind;

use super::helpers::{Helpers, default_size};
use super::region::{Region, RegionClauses};
use crate::api::balance::{Balanced, Claims, Grid, LoopContext, RunStretch, Timing};
use crate::api::body::OnDrop;
use crate::api::loops::{LoopClauses, LoopPlan, Pieces, Style};
use crate::api::parts::Grouping;
use crate::api::source::Items;
use crate::api::{Source, Task};
use crate::mode;
use crate::raw::{Thread, Workshare, partition};
use crate::site::Site;

/// What a combined loop does with its items.
pub struct LoopWork<F, M, E> {
    pub style: Style,
    /// Runs some pieces. A balanced loop calls it once more for each stretch that an idle thread takes over.
    pub run: F,
    /// Joins the results of two neighbouring stretches.
    pub merge: M,
    /// Takes the result of one member's share, and is told whether the region has a team. If so, all members call it.
    pub end: E,
}

impl<F, M, E> LoopWork<F, M, E> {
    /// `thread` and `site` are the caller's.
    #[inline(always)]
    #[track_caller]
    pub fn run_on<S: Source + Send, R: Send>(
        self,
        items: Items<S>,
        clauses: RegionClauses,
        (thread, site): (&'static Thread, Site),
    ) where
        F: Fn(&Task, &Region, Pieces<S>) -> R + Sync,
        M: Fn(R, R) -> R + Sync,
        E: Fn(&Task, &Region, R, bool) + Sync,
    {
        let Self { style, run, merge, end } = self;
        let (plan, region, len) = (clauses.loops.plan(thread, style), &Region::new(clauses, site), items.len());
        let is_balanced = clauses.is_balanced(thread, style);
        let helpers = is_balanced.then(|| Helpers::find(thread, &clauses)).flatten();
        let threads = match (&helpers, clauses.num_threads) {
            (Some(helpers), _) => helpers.nominal_size(thread),
            (None, 0) => default_size(thread),
            (None, asked) => asked,
        };
        let is_enclosed = matches!(helpers, Some(Helpers::Enclosing));
        let timing = (is_balanced && style == Style::Plain).then(|| Timing::start(site, len));
        let grid = match S::IS_STREAM {
            true => Grid::exactly(1, len),
            false => LoopClauses::grid(plan, len, threads as usize, timing.as_ref().is_some_and(Timing::was_brief)),
        };
        let context = LoopContext {
            grid,
            region,
            failed: AtomicBool::new(false),
            outside: (!is_enclosed).then(|| thread.task().share()),
        };
        let shared = LoopBody { items, run, block: plan.block, grouping: clauses.grouping::<S>(thread, style) };
        let balanced = Balanced { context, run: shared, merge };
        let units = balanced.context.grid.units;
        if let Some(helpers) = &helpers {
            let seats = if is_enclosed || mode::is_traced() { 0 } else { units.min(threads as usize) as u32 };
            return region.run_with(thread, helpers, |cx| {
                let _work = (!is_enclosed).then(|| report_work(thread, len, region.inner_site()));
                end(cx, region, balanced.share(thread, 0..units, seats), false);
            });
        }
        region.run(thread, move |cx, region| {
            let result = if is_balanced {
                let _work = report_work(cx.thread, len, region.inner_site());
                let share = partition::static_share(units as u64, cx.num_threads() as u32, cx.thread_num() as u32);
                balanced.share(cx.thread, share.start as usize..share.end as usize, 0)
            } else {
                balanced.run.by_schedule(&cx, region, plan)
            };
            end(&cx, region, result, true);
        });
        region.finish();
    }
}

struct LoopBody<S: Source, F> {
    items: Items<S>,
    run: F,
    /// That of `reproducible`, or zero.
    block: usize,
    grouping: Grouping,
}

impl<S: Source + Send, F: Fn(&Task, &Region, Pieces<S>) -> R, R> LoopBody<S, F> {
    /// Each member of the region calls it.
    #[inline(always)]
    fn by_schedule(&self, cx: &Task, region: &Region, plan: LoopPlan) -> R {
        // SAFETY: only this region can reach the items, and each of its members runs this.
        (self.run)(cx, region, unsafe { Pieces::begin(cx.thread, &self.items, plan, region.inner_site()) })
    }
}

impl<S: Source + Send, F: Fn(&Task, &Region, Pieces<S>) -> R + Sync, R: Send> RunStretch for LoopBody<S, F> {
    type Output = R;

    #[inline(always)]
    fn run(&self, cx: &Task, region: &Region, claims: Claims) -> R {
        // SAFETY: only this loop can reach the items, its stretches do not overlap, and each piece is given once.
        (self.run)(cx, region, unsafe { Pieces::claimed(&self.items, claims, self.block, self.grouping) })
    }
}

/// Tells tools that this thread is in the loop, until the result is dropped.
#[inline(always)]
fn report_work(thread: &'static Thread, len: usize, site: Site) -> OnDrop<impl FnMut()> {
    Workshare::begin(thread, WorkKind::LoopOther, len as u64, site);
    OnDrop(move || Workshare::end(thread, site))
}
