//! Reductions whose code the compiler supplies. Parts combine in thread order, so results repeat from run to run.
//!
//! In a small team, each member in turn adds its part to the shared variable: the turn is passed with Release and
//! awaited with Acquire. In a large one, parts are combined up the team's tree, and the primary thread adds the total:
//! a child offers its part (Release) and waits until its parent has taken it and cleared the offer (Release).

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::*, fence};

use omp_ompt::{Endpoint, ThreadState};

use super::Team;
use super::shape::{FLAT, Shape};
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
    Turns,
    Tree,
}

impl Team {
    #[inline]
    fn reduction_method(&self) -> Method {
        match self.size() {
            1 if self.has_rivals() => Method::League,
            1 => Method::Alone,
            _ if mode::any(mode::CANCELLATION) => Method::Lock,
            ..=FLAT => Method::Turns,
            _ => Method::Tree,
        }
    }

    /// It lies in a line that crosses between the first two threads at the fork and the join anyway.
    #[inline]
    fn turn(&self) -> &'static AtomicU32 {
        &self.member(1).thread().mailbox.turn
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
            Method::Turns => {
                let (turn, mine) = (team.turn(), member.tally.reduction_turns.get().wrapping_add(member.num));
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
            Method::Turns => {
                let first = member.tally.reduction_turns.get();
                member.tally.reduction_turns.set(first.wrapping_add(team.size()));
                let next = first.wrapping_add(member.num + 1);
                team.turn().store(next, Release);
                team.signal(next.into());
            }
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
