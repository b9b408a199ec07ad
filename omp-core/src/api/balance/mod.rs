//! Sharing a loop with whichever threads are idle.
//!
//! A thread runs a stretch of the loop from its front, and queues a ticket for it as `join` would a closure. Whoever takes
//! the ticket steals the back half, queues the ticket again, and runs that half as a stretch of its own. In an open team a
//! thread first offers equal shares to the guests that wait at their seats.
//!
//! A helper leaves its result with the stretch's owner. Its last use of that one's stack is a Release: of its seat, or of
//! the count of the ticket's users. The owner waits for both, and merges the results in order.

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
use crate::raw::{Half, SitedHalf, TaskRef, Thread, open, taskwait};
use crate::sync::spin_lock::SpinLock;
use crate::sys;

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

/// The results of the stretches that have been taken from one, each with its first unit.
#[repr(align(128))]
struct Outcomes<R>(SpinLock<SmallVec<[Outcome<R>; 1]>>);

type Outcome<R> = (usize, Result<R, PanicPayload>);

impl<R: Send, F: RunStretch<Output = R>, M: Fn(R, R) -> R + Sync> Balanced<'_, F, M> {
    /// Runs a stretch, with whatever help it gets. `thread` is the caller. In an open team, the members up to `seats`
    /// from its own are meant to share it. There are no more of those than there are units.
    #[inline(never)]
    pub fn share(&self, thread: &'static Thread, mut units: Range<usize>, seats: u32, is_stolen: bool) -> R {
        let (context, member, mut outcomes) = (&self.context, thread.member(), Outcomes::<R>(SpinLock::default()));
        let (work, results) = ((&raw const *self).cast::<()>(), (&raw const outcomes).cast::<()>());
        let mut offers = Offers::new();
        if seats > 1 {
            let words = [work.expose_provenance(), results.expose_provenance()];
            // SAFETY: the loop is `Sync` and its results are `Send`. Nothing unwinds before the wait below.
            unsafe { offer_shares(member, &context.grid, &mut units, seats, (Self::run_offered, words), &mut offers) };
        }
        let cuts = context.grid.cut(units, is_stolen);
        // Under a lock, waiting for a thief would run tasks that might want it.
        let is_shared = cuts.count > 1 && member.team.size() > 1 && !member.holds_lock() && !thread.is_in_final();
        let mut ticket = StretchTicket {
            half: SitedHalf {
                half: Half { run: Self::use_ticket, parent: NonNull::dangling() },
                site: NonNull::dangling(),
            },
            parent: context.outside.unwrap_or_else(|| thread.task().share()),
            site: context.region.inner_site(),
            users: AtomicUsize::new(1),
            owner: thread,
            work,
            outcomes: results,
            portion: Portion::new(cuts, member.team.size()),
        };
        let ticket = StretchTicket::pin(&mut ticket);
        // SAFETY: as for the offers.
        let slot = is_shared.then(|| unsafe { Half::push(ticket.as_half(), member) });
        let run = || {
            let _level = NestingLevel::enter();
            let cx = Task::new(thread, Epoch::first_of(context.region.id()));
            self.run.run(
                &cx,
                context.region,
                Claims::new(
                    &ticket.portion,
                    context,
                    slot.and(Some(member)).filter(|member| !member.is_wanted_by_thief()),
                    &Cell::new(None),
                ),
            )
        };
        let own = if context.outside.is_some() { catch(run) } else { body::call_as_child(thread, ticket.site, run) };
        check_region(thread, member);
        if own.is_err() {
            context.failed.store(true, Relaxed);
        }
        let is_robbed = slot.is_some_and(|slot| !ticket.take_back(member, slot));
        if !is_robbed && offers.is_empty() {
            // C code in the body may have left tasks.
            context.outside.inspect(|_| taskwait::for_subtree(thread));
            return own.unwrap_or_else(|payload| resume_unwind(payload));
        }
        offers.reverse();
        offers.retain(|(seat, units)| {
            let is_back = open::take_back(member, *seat);
            if is_back {
                self.run_for(&outcomes, thread, units.clone(), 0, false);
            }
            !is_back
        });
        wait_for_helpers(thread, context, is_robbed.then_some(&ticket.users), &offers);
        let later = outcomes.0.get_mut();
        if later.len() > 1 {
            later.sort_unstable_by_key(|&(start, _)| start);
        }
        let merge = |left: Result<R, _>, (_, right): (usize, Result<R, _>)| Ok((self.merge)(left?, right?));
        later.drain(..).fold(own, merge).unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Runs a stretch that has been taken from the one with these outcomes.
    #[inline(always)]
    fn run_for(
        &self,
        outcomes: &Outcomes<R>,
        thread: &'static Thread,
        units: Range<usize>,
        seats: u32,
        is_stolen: bool,
    ) {
        let start = units.start;
        let outcome = catch(|| self.share(thread, units, seats, is_stolen));
        if size_of::<R>() > 0 || outcome.is_err() {
            outcomes.0.with(|all| all.push((start, outcome)));
        }
    }

    /// # Safety
    /// The words are those that [`Self::share`] of this type has offered.
    unsafe fn run_offered(thread: &'static Thread, words: &[usize]) {
        if size_of::<R>() > 0 {
            sys::prefetch(with_exposed_provenance(words[1]), size_of::<Outcomes<R>>().min(128) / 64);
        }
        // SAFETY: their owner leaves them alone until the seat is released.
        let (work, outcomes) =
            unsafe { (&*with_exposed_provenance::<Self>(words[0]), &*with_exposed_provenance(words[1])) };
        body::without_unwinding(|| work.run_for(outcomes, thread, words[2]..words[3], words[4] as u32, false));
    }

    /// # Safety
    /// `half` starts a ticket that [`Self::share`] of this type has made, and the caller has taken it from a queue.
    unsafe fn use_ticket(half: NonNull<Half>, thread: &'static Thread) {
        let (ticket, member, mut uses) = (half.cast::<StretchTicket>().as_ptr(), thread.member(), 1);
        // SAFETY: its owner leaves all this alone while it has users, and the push makes one more.
        unsafe {
            let (work, outcomes) = (&*(*ticket).work.cast::<Self>(), &*(*ticket).outcomes.cast());
            let steal_and_run = || {
                while let Some(units) = (*ticket).portion.steal() {
                    (*ticket).users.fetch_add(1, Relaxed);
                    Half::push(half, member);
                    work.run_for(outcomes, thread, units, 0, true);
                    if !Half::recall(half, member) {
                        break;
                    }
                    uses += 1;
                }
            };
            body::without_unwinding(|| drop(body::call(thread, steal_and_run)));
            let owner = (*ticket).owner;
            (*ticket).users.fetch_sub(uses, Release);
            fence(SeqCst);
            owner.wake();
        }
    }
}

#[inline(never)]
fn wait_for_helpers(thread: &'static Thread, context: &LoopContext, users: Option<&AtomicUsize>, offers: &Offers) {
    let team = thread.team();
    let is_done = || {
        offers.iter().all(|&(seat, _)| open::has_finished(team, seat)) && users.is_none_or(|it| it.load(Acquire) == 0)
    };
    taskwait::as_taskgroup(thread, context.region.inner_site(), || {
        if context.outside.is_some() {
            taskwait::help_team_until(thread, is_done);
            taskwait::for_subtree(thread);
        } else {
            taskwait::help_until(thread, is_done);
        }
    });
    if !is_done() {
        crate::message::abort("this process was forked inside a parallel loop, and needs the work of another thread.");
    }
}
