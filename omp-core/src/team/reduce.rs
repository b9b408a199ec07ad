//! Reductions whose code the compiler supplies. The team's size fixes their order, so results repeat from run to run.
//!
//! No shared variable changes before all members have arrived, since clang's code may still be copying it as `omp_orig`.
//! - In a pair, the primary thread gives the worker the turn, the worker adds its part and gives the turn back, and the
//!   primary thread adds its own. The turn is passed with Release and awaited with Acquire.
//! - In a larger team, parts are combined up the tree in thread order, and the primary thread adds the total. A child
//!   offers its part (Release), and waits until its parent has taken it and cleared the offer (Release).

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::*, fence};

use omp_ompt::{Endpoint, ThreadState};

use super::Team;
use super::shape::Shape;
use crate::mode;
use crate::site::Site;
use crate::sync::parker::Appetite;
use crate::thread::Thread;
use crate::thread::wait::{Wait, Waker};

/// Combines the second part into the first.
pub type Combine = unsafe extern "C" fn(*mut c_void, *mut c_void);

const IN_TREE: Wait =
    Wait { state: ThreadState::WaitBarrierImplementation, id: 0, waker: Waker::Exact(Appetite::None) };

enum Method {
    Alone,
    /// Members that cancel may skip the reduction, so none can wait for another.
    Lock,
    /// The teams of a league need not run at the same time.
    League,
    Pair,
    Tree,
}

impl Team {
    #[inline]
    fn reduction_method(&self) -> Method {
        match self.size() {
            1 if self.has_rivals() => Method::League,
            1 => Method::Alone,
            _ if mode::any(mode::CANCELLATION) => Method::Lock,
            _ if mode::any(mode::ORPHANED) && self.is_orphan() => Method::Alone,
            2 => Method::Pair,
            _ => Method::Tree,
        }
    }

    /// It lies in a line that crosses between the pair at the fork and the join anyway.
    #[inline]
    fn turn(&self) -> &'static AtomicU32 {
        &self.member(1).thread().mailbox.turn
    }

    #[inline]
    fn pass_turn(&self, turn: u32) {
        self.turn().store(turn, Release);
        self.signal(turn.into());
    }
}

impl Thread {
    /// Returns whether this member must now add `part` to the shared variables, and then call [`Self::end_reduction`].
    ///
    /// # Safety
    /// `combine` can be called with any two members' parts.
    #[inline]
    pub unsafe fn begin_reduction(&'static self, part: *mut c_void, combine: Combine, site: Site) -> bool {
        let (_entered, member, team) = (self.enter(site), self.member(), self.team());
        match team.reduction_method() {
            Method::Alone => {}
            Method::Lock => self.acquire(&team.reduction_lock, ThreadState::WaitMutex),
            Method::League => self.acquire(team.league_lock(), ThreadState::WaitMutex),
            Method::Pair => {
                let workers_turn =
                    member.tally.reduction_turns.replace(member.tally.reduction_turns.get().wrapping_add(2)) + 1;
                if member.num == 0 {
                    team.pass_turn(workers_turn);
                }
                let (turn, mine) = (team.turn(), workers_turn.wrapping_add(1 - member.num));
                self.wait_for_handover(Wait::for_signal(IN_TREE.state, 0, mine.into()), || turn.load(Acquire) == mine);
            }
            Method::Tree => {
                // SAFETY: the caller's promise.
                if !unsafe { self.combine_subtree(part, combine, site) } {
                    return false;
                }
            }
        }
        self.report_reduction(Endpoint::Begin, site);
        true
    }

    /// This member has added its part.
    #[inline]
    pub fn end_reduction(&self, site: Site) {
        self.report_reduction(Endpoint::End, site);
        let (member, team) = (self.member(), self.team());
        match team.reduction_method() {
            Method::Alone | Method::Tree => {}
            Method::Lock => team.reduction_lock.unlock(),
            Method::League => team.league_lock().unlock(),
            Method::Pair if member.num == 0 => {}
            Method::Pair => team.pass_turn(member.tally.reduction_turns.get()),
        }
    }

    /// Returns whether this member is the root.
    unsafe fn combine_subtree(&'static self, part: *mut c_void, combine: Combine, site: Site) -> bool {
        let (member, team) = (self.member(), self.team());
        let shape = Shape::of(team.size());
        shape.for_each_child(member.num, true, |child| {
            let child = team.member(child);
            self.wait(IN_TREE, || child.offer.load(Acquire) != 0);
            self.report_reduction(Endpoint::Begin, site);
            // SAFETY: the child keeps its part alive until its offer is cleared.
            unsafe { combine(part, child.offer.load(Relaxed) as *mut c_void) };
            self.report_reduction(Endpoint::End, site);
            child.offer.store(0, Release);
            fence(SeqCst);
            child.thread().bell.parker.wake();
        });
        if member.num > 0 {
            member.offer.store(part as usize, Release);
            fence(SeqCst);
            team.member(shape.parent(member.num)).thread().bell.parker.wake();
            self.wait(IN_TREE, || member.offer.load(Acquire) == 0);
        }
        member.num == 0
    }
}
