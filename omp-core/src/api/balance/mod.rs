//! Sharing a loop with whichever threads are idle.
//!
//! A loop starts as one share, or as one for each member. In an open team a thread offers the back of its share to the
//! guests that wait at their seats. It runs the rest as a stretch, from the front, and queues a ticket for that as `join`
//! would a closure. Whoever takes the ticket steals the back half, queues the ticket again, and runs that half as a stretch
//! of its own. A stretch's thread waits only until its ticket has been given up (Release), so it is soon free to steal again.
//!
//! All helpers leave their results with the share's owner. Their last use of its stack is a Release: of a seat, or of the
//! count of thieves. A thief adds to that count while it holds a ticket, so while the share cannot have ended.

mod grid;
mod history;
mod offers;
mod portion;
mod ticket;

use std::cell::Cell;
use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::{NonNull, with_exposed_provenance};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*, fence};

pub use grid::Grid;
pub use history::Timing;
use offers::{Offers, offer_shares};
pub use portion::Claims;
use portion::Portion;
use smallvec::SmallVec;
use ticket::StretchTicket;

use super::Task;
use super::body::{self, PanicPayload, catch};
use super::context::Epoch;
use super::nesting::{NestingLevel, check_region};
use super::team::Region;
use crate::raw::parts;
use crate::raw::parts::SpinLock;
use crate::raw::{Half, SharedThread, SitedHalf, TaskRef, Thread, open, taskwait};

/// What all stretches of a loop have in common.
pub struct LoopContext<'a> {
    pub grid: Grid,
    pub region: &'a Region,
    /// For a loop that is all of its team's region: the task that has started that. The tickets are its children, so a
    /// body that waits never takes one for its own work. In any other loop each stretch's pieces run in a task of their
    /// own, to the same end.
    pub outside: Option<TaskRef>,
    /// Whether a body has panicked. It only lets pieces be skipped.
    pub failed: AtomicBool,
}

impl LoopContext<'_> {
    #[inline(always)]
    fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}

/// A loop's body, with its items.
pub trait RunStretch: Sync {
    type Output: Send;

    fn run(&self, cx: &Task, region: &Region, claims: Claims) -> Self::Output;
}

/// A loop: `run` is called once for each stretch, and `merge` joins the results of two neighbours. A helper fetches all
/// of it at once.
#[repr(C, align(128))]
pub struct Balanced<'a, F, M> {
    pub context: LoopContext<'a>,
    pub run: F,
    pub merge: M,
}

/// What the helpers of one share have in common.
#[repr(C, align(128))]
struct ShareState<R> {
    thieves: AtomicUsize,
    owner: &'static SharedThread,
    outcomes: SpinLock<Outcomes<R>>,
}

/// Each with its first unit.
type Outcomes<R> = SmallVec<[(usize, StretchResult<R>); 1]>;
type StretchResult<R> = Result<R, PanicPayload>;

impl<R> ShareState<R> {
    /// Leaves the outcome of the units from `start` on.
    #[inline(always)]
    fn leave(&self, start: usize, outcome: StretchResult<R>) {
        if size_of::<R>() > 0 || outcome.is_err() {
            self.outcomes.with(|all| all.push((start, outcome)));
        }
    }
}

impl<R: Send, F: RunStretch<Output = R>, M: Fn(R, R) -> R + Sync> Balanced<'_, F, M> {
    /// Runs a share, with whatever help it gets. `thread` is the caller. In an open team, the members up to `seats` from
    /// its own are meant to divide it. There are no more of those than there are units.
    #[inline(never)]
    pub fn share(&self, thread: &'static Thread, mut units: Range<usize>, seats: u32) -> R {
        let (context, member, mut offers) = (&self.context, thread.member(), Offers::new());
        let mut share = ShareState::<R> { thieves: AtomicUsize::new(0), owner: thread, outcomes: SpinLock::default() };
        if seats > 1 {
            let words = [(&raw const *self).expose_provenance(), (&raw const share).expose_provenance()];
            // SAFETY: the loop is `Sync` and its results are `Send`. Nothing unwinds before the wait below.
            unsafe { offer_shares(member, &context.grid, &mut units, seats, (Self::run_offered, words), &mut offers) };
        }
        let (own, is_robbed) = self.run_stretch(thread, units, &share, false);
        let is_helped = is_robbed || !offers.is_empty();
        if is_helped {
            offers.reverse();
            offers.retain(|(seat, units)| {
                let is_back = open::take_back(member, *seat);
                if is_back {
                    share.leave(units.start, catch(|| self.share(thread, units.clone(), 0)));
                }
                !is_back
            });
            let has_finished = |&(seat, _): &(u32, _)| open::has_finished(member.team, seat);
            wait(thread, context, &|| {
                offers.iter().all(has_finished) && (!is_robbed || share.thieves.load(Acquire) == 0)
            });
        }
        // C code in the body may have left tasks.
        context.outside.inspect(|_| taskwait::for_subtree(thread));
        if !is_helped {
            return own.unwrap_or_else(|payload| resume_unwind(payload));
        }
        let later = share.outcomes.get_mut();
        if later.len() > 1 {
            later.sort_unstable_by_key(|&(start, _)| start);
        }
        let merge = |left: StretchResult<R>, (_, right): (usize, StretchResult<R>)| Ok((self.merge)(left?, right?));
        later.drain(..).fold(own, merge).unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Runs what thieves leave of these units. Returns whether any has had the ticket, and may still be at work.
    #[inline(never)]
    fn run_stretch(
        &self,
        thread: &'static Thread,
        units: Range<usize>,
        share: &ShareState<R>,
        is_stolen: bool,
    ) -> (StretchResult<R>, bool) {
        let (context, member) = (&self.context, thread.member());
        let cuts = context.grid.cut(units, is_stolen);
        // Under a lock, waiting for a thief would run tasks that might want it.
        let is_shared = cuts.count > 1 && member.team.size() > 1 && !member.holds_lock() && !thread.is_in_final();
        let half = Half { run: Self::use_ticket, parent: NonNull::dangling() };
        let mut ticket = StretchTicket {
            half: SitedHalf { half, site: NonNull::dangling() },
            parent: context.outside.unwrap_or_else(|| thread.task().share()),
            site: context.region.inner_site(),
            is_given_up: AtomicBool::new(false),
            owner: thread,
            work: (&raw const *self).cast(),
            share: (&raw const *share).cast(),
            portion: Portion::new(cuts, member.team.size()),
        };
        let ticket = ticket.pin();
        // SAFETY: the loop is `Sync` and its results are `Send`. Nothing unwinds before the wait below.
        let slot = is_shared.then(|| unsafe { Half::push(ticket.as_half(), member) });
        let run = || {
            let (_level, cx) = (NestingLevel::enter(), Task::new(thread, Epoch::first_of(context.region.id())));
            let holder = slot.and(Some(member)).filter(|member| !member.is_wanted_by_thief());
            self.run.run(&cx, context.region, Claims::new(&ticket.portion, context, holder, &Cell::new(None)))
        };
        let outcome =
            if context.outside.is_some() { catch(run) } else { body::call_as_child(thread, ticket.site, run) };
        check_region(thread, member);
        if outcome.is_err() {
            context.failed.store(true, Relaxed);
        }
        let is_robbed = slot.is_some_and(|slot| !ticket.take_back(member, slot));
        if is_robbed {
            wait(thread, context, &|| ticket.is_given_up.load(Acquire));
        }
        (outcome, is_robbed)
    }

    /// # Safety
    /// The words are those that [`Self::share`] of this type has offered.
    unsafe fn run_offered(thread: &'static Thread, words: &[usize]) {
        if size_of::<R>() > 0 {
            parts::prefetch(with_exposed_provenance(words[1]), 2);
        }
        // SAFETY: their owner leaves them alone until the seat is released.
        let (work, share) = unsafe {
            (&*with_exposed_provenance::<Self>(words[0]), &*with_exposed_provenance::<ShareState<R>>(words[1]))
        };
        body::without_unwinding(|| {
            share.leave(words[2], catch(|| work.share(thread, words[2]..words[3], words[4] as u32)))
        });
    }

    /// # Safety
    /// `half` starts a ticket that [`Self::run_stretch`] of this type has made, and the caller has taken it from a queue.
    unsafe fn use_ticket(half: NonNull<Half>, thread: &'static Thread) {
        let (ticket, member) = (half.cast::<StretchTicket>().as_ptr(), thread.member());
        // SAFETY: the ticket stays while this thread holds it or it is queued, and the rest while this thread is counted.
        unsafe {
            let (work, share) = ((*ticket).work.cast::<Self>(), (*ticket).share.cast::<ShareState<R>>());
            (*share).thieves.fetch_add(1, Relaxed);
            let steal_and_run = || {
                while let Some(units) = (*ticket).portion.steal() {
                    Half::push(half, member);
                    (*share).leave(units.start, (*work).run_stretch(thread, units, &*share, true).0);
                    if !Half::recall(half, member) {
                        return;
                    }
                }
                let owner = (*ticket).owner;
                (*ticket).is_given_up.store(true, Release);
                fence(SeqCst);
                owner.wake();
            };
            body::without_unwinding(|| drop(body::call(thread, steal_and_run)));
            let owner = (*share).owner;
            (*share).thieves.fetch_sub(1, Release);
            fence(SeqCst);
            owner.wake();
        }
    }
}

#[inline(never)]
fn wait(thread: &'static Thread, context: &LoopContext, is_done: &dyn Fn() -> bool) {
    taskwait::as_taskgroup(thread, context.region.inner_site(), || match context.outside {
        Some(_) => taskwait::help_team_until(thread, is_done),
        None => taskwait::help_until(thread, is_done),
    });
    if !is_done() {
        crate::message::abort("this process was forked inside a parallel loop, and needs the work of another thread.");
    }
}
