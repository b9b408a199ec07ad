//! Cancellation. Whether `cancel-var` allows it is the caller's concern, since Rust's early exits ignore that.

use std::sync::atomic::Ordering::*;

use omp_ompt::CancelFlags;

use super::Team;
use crate::mode;
use crate::site::Site;
use crate::thread::Thread;

/// The innermost construct of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellable {
    /// A parallel region.
    Parallel,
    /// A worksharing loop.
    Loop,
    /// `sections`.
    Sections,
    /// A taskgroup.
    Taskgroup,
}

impl Cancellable {
    fn flag(self) -> CancelFlags {
        match self {
            Self::Parallel => CancelFlags::PARALLEL,
            Self::Loop => CancelFlags::LOOP,
            Self::Sections => CancelFlags::SECTIONS,
            Self::Taskgroup => CancelFlags::TASKGROUP,
        }
    }
}

impl Thread {
    /// `cancel-var`.
    #[inline(always)]
    pub fn can_cancel(&self) -> bool {
        mode::any(mode::CANCELLATION)
    }

    /// Cancels a construct. The caller then goes to its end.
    pub fn cancel(&self, construct: Cancellable, site: Site) {
        // First, so that no other thread can report that it has detected it.
        self.report_cancel(construct, CancelFlags::ACTIVATED, site);
        let team = self.team();
        match construct {
            Cancellable::Parallel => {
                team.cancelled.store(true, Release);
                team.wake_all();
            }
            Cancellable::Loop | Cancellable::Sections => {
                self.exhaust_loop();
                // The construct ends in a barrier, which starts a new phase. So this needs no reset.
                if team.cancelled_phase.swap(self.member().phase(), AcqRel) != self.member().phase() {
                    // Some may be waiting for this member's part of a reduction.
                    team.wake_all();
                }
            }
            Cancellable::Taskgroup => self.task().cancel_group(),
        }
    }

    /// A cancellation point: whether the caller must go to the end of the construct.
    #[inline]
    pub fn is_cancelled(&self, construct: Cancellable, site: Site) -> bool {
        let team = self.team();
        let cancelled = match construct {
            Cancellable::Parallel => team.is_cancelled(),
            Cancellable::Loop | Cancellable::Sections => team.has_cancelled_loop(self.member().phase()),
            Cancellable::Taskgroup => self.task().is_cancelled(),
        };
        if cancelled {
            self.report_cancel(construct, CancelFlags::DETECTED, site);
        }
        cancelled
    }

    #[inline(always)]
    pub(crate) fn report_cancel(&self, construct: Cancellable, stage: CancelFlags, site: Site) {
        emit_at!(self, site, Cancel(&self.task().data, construct.flag() | stage));
    }
}

impl Team {
    /// Whether the region has been cancelled. From then on no construct waits for other members.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Acquire)
    }

    #[inline]
    pub(super) fn has_cancelled_loop(&self, phase: u64) -> bool {
        self.cancelled_phase.load(Acquire) == phase
    }

    /// The members of a cancelled region have stopped at different points.
    #[cold]
    pub(super) fn recover_from_cancellation(&self) {
        self.reset_arrivals();
        self.shared_states.clear();
        self.cancelled.store(false, Relaxed);
    }
}
