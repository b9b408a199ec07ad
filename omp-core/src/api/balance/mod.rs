//! Sharing a loop with whichever threads are idle.
//!
//! A thread that takes a half runs it as a stretch of its own. It leaves the result with the half's owner, and counts it
//! (Release) as its last use of that one's stack. The owner waits for the count, and merges the results in order.

mod grid;
mod history;
mod splitter;

use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::*, fence};

pub use grid::Grid;
pub use history::Timing;
use smallvec::SmallVec;
pub use splitter::Stretch;
use splitter::{BackHalf, Delegate, Splitter};

use super::Task;
use super::body::{self, PanicPayload, catch};
use super::context::Epoch;
use super::team::Region;
use crate::raw::{Half, SharedThread, TaskRef, Thread, taskwait};
use crate::site::Site;
use crate::sync::spin_lock::SpinLock;

/// What all stretches of a loop have in common.
pub struct LoopContext<'a> {
    pub grid: Grid,
    pub region: &'a Region,
    pub site: Site,
    /// For a loop that is all of its team's region: the task that has started that. The halves are its children, so a
    /// body that waits never takes one for its own work. In any other loop each stretch's pieces run in a task of their
    /// own, to the same end.
    pub outside: Option<TaskRef>,
}

impl LoopContext<'_> {
    #[inline(always)]
    fn has_failed(&self) -> bool {
        self.region.has_failed()
    }
}

/// One thread's pieces, which follow each other without a gap. If it stops early, the rest of its stretch is skipped.
pub struct Claims<'a> {
    splitter: &'a Splitter<'a>,
    /// The first unit of the latest piece.
    pub unit: usize,
}

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let units = self.splitter.next()?;
        self.unit = units.start;
        Some(self.splitter.context().grid.items(units))
    }
}

/// A loop's body, with its items.
pub trait RunStretch: Sync {
    type Output: Send;

    fn run(&self, cx: &Task, region: &Region, claims: Claims) -> Self::Output;
}

/// A loop: `run` is called once for each stretch, and `merge` joins the results of two neighbours.
pub struct Balanced<'a, F, M> {
    pub context: LoopContext<'a>,
    pub run: F,
    pub merge: M,
}

/// The results of the halves that have been taken from one stretch.
#[repr(C, align(64))]
struct Outcomes<R> {
    count: AtomicUsize,
    owner: &'static SharedThread,
    by_start: SpinLock<SmallVec<[(usize, Result<R, PanicPayload>); 1]>>,
}

impl<R: Send, F: RunStretch<Output = R>, M: Fn(R, R) -> R + Sync> Balanced<'_, F, M> {
    /// Runs a stretch, with whatever help it gets. `thread` is the caller.
    #[inline(always)]
    pub fn share(&self, thread: &'static Thread, stretch: Stretch) -> R {
        self.run_stretch(thread, stretch, false)
    }

    #[inline(never)]
    fn run_stretch(&self, thread: &'static Thread, stretch: Stretch, is_stolen: bool) -> R {
        let (context, start) = (&self.context, stretch.units.start);
        let outcomes = Outcomes::<R> { count: AtomicUsize::new(0), owner: thread, by_start: SpinLock::default() };
        let delegate =
            Delegate { run: Self::run_half, work: (&raw const *self).cast(), outcomes: (&raw const outcomes).cast() };
        let parent = context.outside.unwrap_or_else(|| thread.task().share());
        // SAFETY: the loop is `Sync` and its results are `Send`. Nothing unwinds before the wait below.
        let splitter = unsafe { Splitter::new(context, thread, stretch, is_stolen, parent, delegate) };
        let run = || {
            let cx = Task::new(thread, Epoch::first_of(context.region.id()));
            self.run.run(&cx, context.region, Claims { splitter: &splitter, unit: start })
        };
        let own = if context.outside.is_some() { catch(run) } else { body::call_as_child(thread, context.site, run) };
        if own.is_err() {
            context.region.mark_failed();
        }
        let taken = splitter.stop();
        wait_for_halves(thread, context, &outcomes.count, taken);
        if taken == 0 {
            return own.unwrap_or_else(|payload| resume_unwind(payload));
        }
        let mut later = outcomes.by_start.with(std::mem::take);
        later.sort_unstable_by_key(|&(start, _)| start);
        let merge = |left: Result<R, _>, (_, right): (usize, Result<R, _>)| Ok((self.merge)(left?, right?));
        later.into_iter().fold(own, merge).unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// # Safety
    /// `half` is one that [`Self::run_stretch`] of this type has made, and nobody else runs it.
    unsafe fn run_half(half: NonNull<Half>, thread: &'static Thread) {
        // SAFETY: its owner leaves all this alone until the count.
        unsafe {
            let BackHalf { work, outcomes, stretch, .. } = half.cast::<BackHalf>().as_ref();
            let (outcomes, start) = (outcomes.cast::<Outcomes<R>>(), stretch.units.start);
            // An offered half runs as its guest's implicit task.
            let is_stolen = thread.task().is_explicit();
            let outcome = body::call(thread, || (*work.cast::<Self>()).run_stretch(thread, stretch.clone(), is_stolen));
            (*outcomes).by_start.with(|all| all.push((start, outcome)));
            let owner = (*outcomes).owner;
            (*outcomes).count.fetch_add(1, Release);
            fence(SeqCst);
            owner.wake();
        }
    }
}

#[inline(never)]
fn wait_for_halves(thread: &'static Thread, context: &LoopContext, count: &AtomicUsize, taken: usize) {
    let is_done = || count.load(Acquire) == taken;
    if context.outside.is_some() {
        taskwait::help_team_until(thread, is_done);
        // C code in the body may have left tasks.
        taskwait::for_subtree(thread);
    } else if taken > 0 {
        taskwait::help_until(thread, is_done);
    }
    if !is_done() {
        crate::message::abort("this process was forked inside a parallel loop, and needs the work of another thread.");
    }
}
