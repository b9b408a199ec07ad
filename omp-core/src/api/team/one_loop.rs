//! Finding the threads for a combined loop: a team of its own, or the idle members of the team that it is called in.

use std::panic::resume_unwind;

use omp_ompt::{TaskFlags, WorkKind};

use super::region::{Region, RegionClauses};
use crate::api::balance::{Balanced, Claims, parts_in};
use crate::api::body::{self, OnDrop};
use crate::api::context::Epoch;
use crate::api::loops::{Pieces, Style};
use crate::api::source::Items;
use crate::api::{Source, Task};
use crate::raw::{NewTask, Semantics, TaskSpec, Thread, Workshare, cancel, partition, spawn};
use crate::site::Site;

/// What a combined loop does with its items.
pub struct LoopWork<F, M, E> {
    pub style: Style,
    /// Runs some pieces. A balanced loop calls it once more for each range that an idle thread takes over.
    pub run: F,
    /// Joins the results of two neighbouring ranges.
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
        let (plan, is_balanced) = (clauses.loops.plan(thread, self.style), clauses.loops.is_balanced(self.style));
        let region = Region::new(clauses, site);
        if is_balanced && joins_enclosing_team(thread, &region.clauses) {
            return region.run_without_team(thread, site, |cx| {
                (self.end)(cx, &region, self.balance(cx, &region, &items, plan.block, (1, 0)), false);
            });
        }
        region.run(thread, move |cx, region| {
            let (threads, site) = (cx.num_threads(), region.inner_site());
            let result = if is_balanced && threads > 1 {
                Workshare::begin(cx.thread, WorkKind::LoopOther, items.len() as u64, site);
                let _end = OnDrop(|| Workshare::end(cx.thread, site));
                self.balance(&cx, region, &items, plan.block, (threads, cx.thread_num()))
            } else {
                // SAFETY: only this region can reach the items, and each of its members runs this.
                (self.run)(&cx, region, unsafe { Pieces::begin(cx.thread, &items, plan, site) })
            };
            (self.end)(&cx, region, result, true);
        });
        region.finish();
    }

    /// Runs one of the loop's equal shares, with the help of idle members. `block` is that of `reproducible`.
    #[inline(always)]
    fn balance<S: Source + Send, R: Send>(
        &self,
        cx: &Task,
        region: &Region,
        items: &Items<S>,
        block: usize,
        (shares, num): (usize, usize),
    ) -> R
    where
        F: Fn(&Task, &Region, Pieces<S>) -> R + Sync,
        M: Fn(R, R) -> R + Sync,
    {
        let (len, threads, is_reproducible) = (items.len(), cx.num_threads(), block > 0);
        let block = match self.style {
            // Blocks that only the length and the team's size fix give the same result whoever runs them.
            Style::Reduction if !is_reproducible => len.div_ceil(threads * parts_in(len / threads)).max(1),
            _ => block,
        };
        let units = if block == 0 { len } else { len.div_ceil(block) };
        let share = partition::static_share(units as u64, shares as u32, num as u32);
        let run = &self.run;
        let balanced = Balanced {
            run: |cx: &Task, claims: Claims| {
                // SAFETY: only this loop can reach the items, its shares do not overlap, and each is claimed once.
                run(cx, region, unsafe { Pieces::claimed(items, claims, block, is_reproducible) })
            },
            merge: &self.merge,
            unit: block.max(1),
        };
        balanced.share(cx, share.start as usize..share.end as usize)
    }
}

/// Whether a loop would get no team of its own, asks for none, and is within a team that could help it.
#[inline(always)]
fn joins_enclosing_team(thread: &Thread, clauses: &RegionClauses) -> bool {
    let team = thread.team();
    team.size() > 1
        && team.active_level >= clauses.max_active_levels.unwrap_or(thread.icvs().max_active_levels)
        && (clauses.num_threads, clauses.is_serial, clauses.proc_bind, clauses.places) == (0, false, None, None)
        // A C team that cancels must not make the loop's taskgroups unwind into it.
        && !cancel::is_enabled(thread)
}

impl Region {
    /// Runs `work` as an undeferred task of the current team. So while it waits, it runs no task but its own.
    #[inline(always)]
    fn run_without_team(&self, thread: &'static Thread, site: Site, work: impl FnOnce(&Task)) {
        let mut outcome = Ok(());
        let run = |thread, _, _| outcome = body::call(thread, || work(&Task::new(thread, Epoch::first_of(self.id()))));
        let spec = TaskSpec { clauses: TaskFlags::UNDEFERRED, semantics: Semantics::Rust };
        // SAFETY: an undeferred task runs on this thread, before `submit` returns.
        spawn::submit(thread, unsafe { NewTask::with_closure(thread, spec, run) }, &[], site);
        outcome.unwrap_or_else(|payload| resume_unwind(payload));
    }
}
