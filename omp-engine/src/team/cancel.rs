//! Cancellation. Whether `cancel-var` allows it is the caller's concern, since Rust's early exits ignore that.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::*;

use omp_ompt::CancelFlags;

use super::Team;
use crate::mode;
use crate::site::Site;
use crate::thread::Thread;
use crate::workshare::Dispatch;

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

/// `cancel-var`. It takes a thread, since the settings are read as the first one begins.
#[inline(always)]
pub fn is_enabled(_: &Thread) -> bool {
    mode::any(mode::CANCELLATION)
}

/// Whether it is known to be off, which takes no thread.
#[inline(always)]
pub fn is_ruled_out() -> bool {
    mode::has(mode::NO_CANCELLATION)
}

/// Cancels a construct. The caller then goes to its end.
pub fn activate(thread: &Thread, construct: Cancellable, site: Site) {
    // First, so that no other thread can report that it has detected it.
    report(thread, construct, CancelFlags::ACTIVATED, site);
    let team = thread.team();
    match construct {
        Cancellable::Parallel => {
            team.cancelled.store(true, Release);
            team.wake_all();
        }
        Cancellable::Loop | Cancellable::Sections => {
            Dispatch::exhaust(thread);
            // The construct ends in a barrier, which starts a new phase. So this needs no reset.
            if team.cancelled_phase.swap(thread.member().phase(), AcqRel) != thread.member().phase() {
                // Some may be waiting for this member's part of a reduction.
                team.wake_all();
            }
        }
        Cancellable::Taskgroup => _ = thread.task().cancellable_group().inspect(|group| group.cancel()),
    }
}

/// A cancellation point: whether the caller must go to the end of the construct.
#[inline]
pub fn point(thread: &Thread, construct: Cancellable, site: Site) -> bool {
    let team = thread.team();
    let cancelled = match construct {
        Cancellable::Parallel => team.is_cancelled(),
        Cancellable::Loop | Cancellable::Sections => team.has_cancelled_loop(thread.member().phase()),
        Cancellable::Taskgroup => thread.task().is_cancelled(),
    };
    if cancelled {
        report(thread, construct, CancelFlags::DETECTED, site);
    }
    cancelled
}

/// Tells a tool of a step in the cancellation of a construct.
#[inline(always)]
pub fn report(thread: &Thread, construct: Cancellable, stage: CancelFlags, site: Site) {
    emit_at!(thread, site, Cancel(&thread.task().data, construct.flag() | stage));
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
