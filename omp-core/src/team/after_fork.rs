//! Teams whose region was running at a `fork`, as the child sees them.
//!
//! The other members do not exist there. The survivor keeps its number and its own work, and waits for nobody. Tasks
//! that were queued at the time are left to the parent process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::ThreadState;

use super::{Member, Team, TeamKind};
use crate::lifecycle::fork::is_lost_in_fork;
use crate::sync::queues::TeamQueues;
use crate::thread::Thread;
use crate::thread::wait::WaitSpec;
use crate::{message, mode};

impl Team {
    /// Undoes what vanished threads have left half done.
    ///
    /// # Safety
    /// The process has no other thread.
    pub(crate) unsafe fn recover_from_fork(&'static self) {
        self.busy_workers.store(0, Relaxed);
        self.own.reserved.set(0);
        if self.kind != TeamKind::Active {
            return;
        }
        mode::set(mode::FORKED_IN_REGION, true);
        self.reduction_lock.unlock();
        // SAFETY: the caller's promise.
        unsafe {
            TeamQueues::abandon(self);
            self.signals.abandon();
            self.members().iter().for_each(|member| member.range.break_open());
        }
    }

    pub(crate) fn has_lost_members(&self) -> bool {
        self.members().iter().filter_map(|member| member.occupant()).any(|thread| is_lost_in_fork(thread.id()))
    }
}

impl Member {
    /// Whether fewer than `limit` of its enclosing regions have more than one thread in this process.
    #[inline(always)]
    pub(super) fn has_active_levels_below(&'static self, limit: u32) -> bool {
        self.team.active_level < limit || (mode::any(mode::FORKED_IN_REGION) && self.live_active_levels() < limit)
    }

    #[cold]
    fn live_active_levels(&'static self) -> u32 {
        let teams = self.enclosing().take(self.team.level as usize).map(|member| member.team);
        teams.filter(|team| team.kind == TeamKind::Active && !team.has_lost_members()).count() as u32
    }
}

impl Thread {
    /// It is no longer on its place.
    pub(crate) fn forget_place(&self) {
        self.place.set(None);
        self.member().enclosing().for_each(|member| member.placement.set(<_>::default()));
    }

    /// For a thread that has no task to run: whether only a vanished thread could end this wait,
    /// so that the caller must go on as if one had.
    #[cold]
    pub(crate) fn waits_in_vain(&self, wait: WaitSpec) -> bool {
        static WARNED: AtomicBool = AtomicBool::new(false);
        let team = self.team();
        if !team.has_lost_members() {
            return false;
        }
        if wait.state == ThreadState::Idle {
            // A worker has no program to go back to.
            std::process::exit(0);
        }
        if !WARNED.swap(true, Relaxed) {
            message::warn(
                "this process was forked inside a parallel region. It goes on without the other threads' work.",
            );
        }
        true
    }
}
