//! A team's reductions. The team's size fixes their order, so results repeat from run to run.
//!
//! No shared variable changes before all members have arrived, since clang's code may still be copying it as `omp_orig`.
//! Until then a member runs the team's tasks, as it would in a barrier.
//! - In a pair, the primary thread gives the worker the turn, the worker adds its part and gives the turn back, and the
//!   primary thread adds its own. The turn is passed with an RMW (`AcqRel`) and awaited with Acquire.
//! - In a larger team, parts are combined up the tree in thread order, and the primary thread adds the total. A child
//!   offers its part (Release). Its parent marks the offer as taken (Acquire), combines it, and clears it (Release).
//! - Members that cancel skip the reduction. So once it is cancelled a parent takes no more offers, and a child withdraws
//!   its own unless that is taken. Whoever is left with a part then adds it under a lock.
//! - The teams of a league add their parts under a lock. If all run at one time, they first wait for each other.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::*};

use omp_ompt::{Endpoint, ThreadState};

use super::{SharedMember, Team};
use crate::mode;
use crate::shim::fence_after_rmw;
use crate::site::Site;
use crate::sync::tree::Tree;
use crate::sync::word_lock::WordLock;
use crate::thread::wait::{self, WaitSpec};
use crate::thread::{Thread, contend, report};

/// Combines the second part into the first.
pub type Combine = unsafe extern "C" fn(*mut c_void, *mut c_void);

const WAIT: WaitSpec = WaitSpec::in_barrier(ThreadState::WaitBarrierImplementation);
const NO_OFFER: usize = 0;
const TAKEN: usize = 1;

enum Method {
    Alone,
    #[cfg(feature = "c-abi")]
    League,
    Pair,
    Tree,
    /// The tree, while members may cancel.
    TreeWithLock,
}

impl Team {
    #[inline]
    fn reduction_method(&self) -> Method {
        match self.size() {
            #[cfg(feature = "c-abi")]
            1 if self.shares_league() => Method::League,
            1 => Method::Alone,
            _ if mode::any(mode::FORKED_IN_REGION) && self.has_lost_members() => Method::Alone,
            _ if mode::any(mode::CANCELLATION) => Method::TreeWithLock,
            2 => Method::Pair,
            _ => Method::Tree,
        }
    }

    #[inline]
    fn lock_for(&self, method: Method) -> Option<&WordLock> {
        match method {
            #[cfg(feature = "c-abi")]
            Method::League => Some(self.league_lock()),
            Method::TreeWithLock => Some(&self.reduction_lock),
            _ => None,
        }
    }

    /// It lies in a line that crosses between the pair at the fork and the join anyway.
    #[inline]
    fn turn(&self) -> &'static AtomicU32 {
        &self.member(1).thread().expect("a member of a running team has a thread").mailbox.turn
    }
}

impl SharedMember {
    #[inline]
    fn pass_turn(&'static self, turn: u32) {
        self.team.turn().swap(turn, AcqRel);
        fence_after_rmw();
        self.wake(1 - self.num);
    }

    fn set_offer(&'static self, offer: usize, waiter: u32) {
        self.offer.swap(offer, AcqRel);
        fence_after_rmw();
        self.wake(waiter);
    }
}

/// Returns whether this member must now add `part` to the shared variables, and then call [`end`].
///
/// # Safety
/// `combine` can be called with any two members' parts.
#[inline]
pub unsafe fn begin(thread: &'static Thread, part: *mut c_void, combine: Combine, site: Site) -> bool {
    let (_entered, member, team) = (report::enter(thread, site), thread.member(), thread.team());
    match team.reduction_method() {
        Method::Alone => {}
        #[cfg(feature = "c-abi")]
        Method::League => await_league(thread),
        Method::Pair => {
            let turns = &member.counters.reduction_turns;
            let workers_turn = turns.replace(turns.get().wrapping_add(2)) + 1;
            if member.num == 0 {
                member.pass_turn(workers_turn);
            }
            let (turn, mine) = (team.turn(), workers_turn.wrapping_add(1 - member.num));
            wait::for_handover(thread, WAIT, || turn.load(Acquire) == mine);
        }
        Method::Tree | Method::TreeWithLock => {
            let absorb = |other| {
                report::reduction(thread, Endpoint::Begin, site);
                // SAFETY: the caller's promise.
                unsafe { combine(part, other) };
                report::reduction(thread, Endpoint::End, site);
            };
            if !combine_in_tree(thread, part, absorb) {
                return false;
            }
        }
    }
    team.lock_for(team.reduction_method()).inspect(|lock| contend::acquire(thread, lock, ThreadState::WaitMutex));
    report::reduction(thread, Endpoint::Begin, site);
    true
}

/// This member has added its part.
#[inline]
pub fn end(thread: &Thread, site: Site) {
    report::reduction(thread, Endpoint::End, site);
    let (member, team) = (thread.member(), thread.team());
    match team.reduction_method() {
        Method::Pair if member.num == 1 => member.pass_turn(member.counters.reduction_turns.get()),
        method => team.lock_for(method).into_iter().for_each(contend::release),
    }
}

/// Calls `absorb` with each child's part, in thread order, and then offers this member's own. A part stays valid for
/// that call. Returns whether this member is left with its part: it is the root, or the construct is cancelled.
pub fn combine_in_tree<P>(thread: &'static Thread, part: *mut P, mut absorb: impl FnMut(*mut P)) -> bool {
    let (member, team) = (thread.member(), thread.team());
    let (shape, phase) = (member.shared.shape(), member.phase());
    let is_cancelled = || team.is_cancelled() || team.has_cancelled_loop(phase);
    shape.for_each_child(member.num, true, |num| {
        let child = team.member(num);
        wait::for_members(thread, WAIT, || child.offer.load(Acquire) != NO_OFFER || is_cancelled());
        // An offer that is seen after a cancellation may be for another reduction.
        let offer = child.offer.load(Acquire);
        if offer > TAKEN && !is_cancelled() && child.offer.compare_exchange(offer, TAKEN, Acquire, Relaxed).is_ok() {
            absorb(std::ptr::with_exposed_provenance_mut(offer));
            child.set_offer(NO_OFFER, num);
        }
    });
    if member.num == 0 || is_cancelled() {
        return true;
    }
    let (offer, is_cleared) = (part.expose_provenance(), || member.offer.load(Acquire) == NO_OFFER);
    member.set_offer(offer, shape.parent(member.num));
    wait::for_members(thread, WAIT, || is_cleared() || is_cancelled());
    let is_withdrawn = !is_cleared() && member.offer.compare_exchange(offer, NO_OFFER, Relaxed, Relaxed).is_ok();
    wait::until(thread, WAIT, is_cleared);
    is_withdrawn
}

/// Counts the current team, once, as one that copies no more `omp_orig`. Returns its carrier, unless the league's
/// teams take turns: a later one then copies what an earlier one has added to.
pub(super) fn arrive_in_league(thread: &Thread) -> Option<&'static Team> {
    let (member, carrier) = (thread.member(), thread.team().parent?.team);
    (carrier.size() > 1 && carrier.size() == member.team.rank.get().of).then_some(())?;
    // A team of one has no other use for its turns, which start out even.
    if member.counters.reduction_turns.replace(1) != 1
        && carrier.arrived_teams.fetch_add(1, AcqRel) + 1 == carrier.size()
    {
        carrier.wake_all();
    }
    Some(carrier)
}

fn await_league(thread: &'static Thread) {
    if let Some(carrier) = arrive_in_league(thread) {
        let has_lost_members = || mode::any(mode::FORKED_IN_REGION) && carrier.has_lost_members();
        wait::for_members(thread, WAIT, || carrier.arrived_teams.load(Acquire) == carrier.size() || has_lost_members());
    }
}
