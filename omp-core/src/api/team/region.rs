//! Starting a region, and ending it whatever its members do.

use std::sync::atomic::{AtomicBool, Ordering::*};

use super::helpers::default_size;
use super::stop::LoopStop;
use crate::api::body::{self, FirstPanic, OnDrop};
use crate::api::context::Epoch;
use crate::api::loops::{LoopClauses, Style};
use crate::api::nesting::NestingLevel;
use crate::api::parts::Grouping;
use crate::api::tasks::OpenEvents;
use crate::api::{Source, Task};
use crate::icv::ProcBind;
use crate::mode;
use crate::raw::{Cancellable, Thread, WorkerClosure, cancel, placement, single};
use crate::settings::WaitPolicy;
use crate::site::Site;

/// What the program has asked of a region.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegionClauses {
    /// Zero for the default.
    pub num_threads: u32,
    pub is_serial: bool,
    pub wait_policy: Option<WaitPolicy>,
    pub proc_bind: Option<ProcBind>,
    /// The first, and the one after the last.
    pub places: Option<(u32, u32)>,
    pub max_active_levels: Option<u32>,
    pub loops: LoopClauses,
}

impl RegionClauses {
    /// Whether they ask nothing of its threads, so that any may run it.
    #[inline(always)]
    pub fn are_default(&self) -> bool {
        (self.num_threads, self.is_serial, self.wait_policy) == (0, false, None)
            && (self.proc_bind, self.places, self.max_active_levels) == (None, None, None)
    }

    /// Whether a combined loop is shared with idle threads, and not by one of the engine's schedules.
    #[inline(always)]
    pub fn is_balanced(&self, thread: &Thread, style: Style) -> bool {
        let size =
            if self.num_threads == 0 { default_size(thread).max(thread.team().size()) } else { self.num_threads };
        !self.is_serial && size > 1 && self.loops.can_balance(thread, style, self.are_default())
    }

    #[inline(always)]
    pub fn grouping<S: Source>(&self, thread: &Thread, style: Style) -> Grouping {
        match style {
            _ if self.loops.is_in_blocks() => Grouping::None,
            Style::Reduction if !S::IS_STREAM && self.is_balanced(thread, style) => Grouping::Tree,
            _ => Grouping::Free,
        }
    }
}

/// What a region's members share. It lies on the primary thread's stack, in lines that are seldom written.
#[repr(align(128))]
pub struct Region {
    /// Set, with Release, before the team is cancelled or a member leaves with an error.
    failed: AtomicBool,
    /// Whether it runs within another's team, whose failure is then not its own. It is set before it has any task.
    pub is_enclosed: AtomicBool,
    pub(super) loop_stop: LoopStop,
    panic: FirstPanic,
    pub clauses: RegionClauses,
    pub(super) site: Site,
    pub open_events: OpenEvents,
}

impl Region {
    #[inline(always)]
    pub fn new(clauses: RegionClauses, site: Site) -> Self {
        Self {
            failed: AtomicBool::new(false),
            is_enclosed: AtomicBool::new(false),
            loop_stop: LoopStop::default(),
            panic: FirstPanic::default(),
            clauses,
            site,
            open_events: OpenEvents::default(),
        }
    }

    #[inline(always)]
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// # Safety
    /// The region with this [`id`](Self::id) runs for all of `'a`.
    pub unsafe fn with_id<'a>(id: usize) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(id) }
    }

    /// The site of a construct that is combined with the region. Its frame is not one of the implicit tasks'.
    #[inline(always)]
    pub fn inner_site(&self) -> Site {
        // Without a tool, this saves a worker the fetch.
        if mode::is_traced() { Site { cfa: 0, ..self.site } } else { Site::default() }
    }

    /// Runs `body` on every member. It should own what it captures, since each reference costs a worker a cache miss.
    #[inline(always)]
    pub fn run<F: Fn(Task, &Self) + Sync>(&self, thread: &'static Thread, body: F) {
        let serve = move |thread, region: &Self| _ = region.take_part(thread, |cx| body(cx, region));
        self.launch(thread, &WorkerClosure::new(self, &serve), &mut || serve(thread, self));
    }

    /// Runs `body` on the primary thread. The others only run tasks, as they do between regions.
    #[inline(always)]
    pub fn run_masked<R>(&self, thread: &'static Thread, body: impl FnOnce(&Task) -> R) -> Option<R> {
        let masked = |cx: Task| {
            single::begin_masked(thread, 0, self.inner_site());
            let _end = OnDrop(|| single::end_masked(thread, self.inner_site()));
            body(&cx)
        };
        let (mut masked, mut result) = (Some(masked), None);
        self.launch(thread, &WorkerClosure::NONE, &mut || {
            result = masked.take().and_then(|it| self.take_part(thread, it))
        });
        result
    }

    fn launch(&self, thread: &'static Thread, workers: &WorkerClosure, primary: &mut dyn FnMut()) {
        let clauses = &self.clauses;
        let num_threads = if clauses.is_serial { 1 } else { clauses.num_threads };
        #[cfg(feature = "rayon")]
        let (_rayon_primary, num_threads) = crate::api::rayon::RayonPrimary::arrive(thread, num_threads);
        let mut region = || {
            let outer = NestingLevel::enter();
            let mut joining = None;
            workers.run_region(thread, num_threads, clauses.wait_policy, self.site, || {
                primary();
                outer.check();
                // A failed team may hold results that no member has collected, and the join drops them.
                joining = Some(NestingLevel::enter());
            });
        };
        match (clauses.proc_bind, &clauses.places, clauses.max_active_levels) {
            (None, None, None) => region(),
            _ => self.with_settings(thread, &mut region),
        }
    }

    /// Changes the settings of the encountering task for as long as `region` runs.
    #[cold]
    fn with_settings(&self, thread: &'static Thread, region: &mut dyn FnMut()) {
        let (clauses, outer) = (&self.clauses, thread.icvs());
        let implied = (clauses.places.is_some() && outer.proc_bind == ProcBind::False).then_some(ProcBind::True);
        thread.update_icvs(|icvs| {
            icvs.proc_bind = clauses.proc_bind.or(implied).unwrap_or(icvs.proc_bind);
            icvs.max_active_levels = clauses.max_active_levels.unwrap_or(icvs.max_active_levels);
        });
        placement::within_places(thread, clauses.places.map(|(start, end)| start..end), region);
        thread.update_icvs(|icvs| *icvs = outer);
    }

    #[inline(always)]
    fn take_part<R>(&self, thread: &'static Thread, body: impl FnOnce(Task) -> R) -> Option<R> {
        let outcome = body::call(thread, || body(Task::new(thread, Epoch::first_of(self.id()))));
        let fail = |payload| {
            self.panic.keep(payload);
            self.fail(thread);
        };
        outcome.map_err(fail).ok()
    }

    /// No later construct runs a body. Members that wait go on waiting until they learn of it at a barrier.
    pub fn mark_failed(&self) {
        self.failed.store(true, Release);
    }

    /// Also releases the members that wait. `thread` is a member, and in no region further in.
    #[cold]
    pub fn fail(&self, thread: &Thread) {
        self.mark_failed();
        if !thread.team().is_cancelled() {
            cancel::activate(thread, Cancellable::Parallel, self.inner_site());
        }
        self.open_events.abandon(thread.team());
    }

    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.failed.load(Acquire)
    }

    /// After the region: passes its failure on. `error` is that of a member that has left with one.
    #[inline(always)]
    #[track_caller]
    pub fn conclude<E>(&self, error: Option<E>) -> Result<(), E> {
        if !self.has_failed() {
            return Ok(());
        }
        self.panic.resume_cause();
        Err(error.expect("a team construct has panicked and so failed its team, though the panic was caught"))
    }

    /// Like [`Self::conclude`], where no member can leave with an error.
    #[inline(always)]
    #[track_caller]
    pub fn finish(&self) {
        let Ok(()) = self.conclude::<std::convert::Infallible>(None);
    }
}
