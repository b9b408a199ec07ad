//! How many threads a region gets, and which.

use std::sync::atomic::{AtomicBool, Ordering::*};

use super::{Member, Team, TeamKind};
use crate::icv::{Icvs, MAX_THREADS};
use crate::thread::{Thread, pool};
use crate::{message, settings};

/// The value of `thread-limit-var` that sets no limit.
const UNLIMITED: u32 = i32::MAX as u32;

impl Member {
    /// Readies this member's active team with up to `wanted` threads. Returns its primary member, unless only one
    /// thread is to be had.
    #[inline]
    pub(super) fn staff_team(&'static self, wanted: u32, icvs: &Icvs) -> Option<&'static Member> {
        let primary = self.active_team.get().unwrap_or_else(|| self.create_active_team());
        let team = primary.team;
        if team.is_nested {
            team.claim();
        }
        let mut size = wanted;
        if icvs.dynamic || icvs.thread_limit < UNLIMITED || size > team.own.workers.get() + 1 {
            size = team.negotiate(wanted, icvs);
        }
        if size == 1 {
            team.stand_down();
            return None;
        }
        if team.size() != size {
            team.size.store(size, Relaxed);
        }
        Some(primary)
    }

    #[cold]
    fn create_active_team(&'static self) -> &'static Member {
        crate::lifecycle::fork::follow_childs_mask(self.thread());
        let primary = Team::create(TeamKind::Active, Some(self));
        if primary.team.is_nested {
            pool::register_nested(primary.team);
        }
        self.active_team.set(Some(primary));
        primary
    }
}

impl Team {
    /// Applies `dyn-var` and the thread limit, and finds workers.
    #[inline(never)]
    fn negotiate(&'static self, wanted: u32, icvs: &Icvs) -> u32 {
        let mut size = wanted.min(MAX_THREADS);
        if icvs.dynamic {
            let outer = self.parent.into_iter().flat_map(Member::enclosing);
            size = size.min(outer.fold(settings::get().usable_cpus, |cpus, member| cpus / member.team.size()).max(1));
        }
        if icvs.thread_limit < UNLIMITED {
            let granted = |busy: u32| (size - 1).min(icvs.thread_limit.saturating_sub(busy + 1));
            let busy = self.contention_group().busy_workers.update(Relaxed, Relaxed, |busy| busy + granted(busy));
            self.own.reserved.set(granted(busy));
            size = self.own.reserved.get() + 1;
        }
        if size > self.own.workers.get() + 1 {
            self.hire(size);
        }
        size.min(self.own.workers.get() + 1)
    }

    #[cold]
    fn hire(&'static self, size: u32) {
        let workers = &self.own.workers;
        let primary = self.parent.expect("an active team has a parent").thread();
        let (recruits, hired) = pool::recruit(primary, (size - 1 - workers.get()) as usize, self.is_nested);
        if size > settings::get().usable_cpus {
            primary.habits.crowding.expect();
        }
        // Only for those that it has got, since memory may be what it has run out of.
        let (roster, seats) = (self.roster(), 1 + workers.get() + recruits.len() as u32);
        if roster.len() < seats as usize {
            // Old rosters stay readable. Growing by a quarter at least keeps their sum in proportion.
            let added = (roster.len() as u32..seats.max(roster.len() as u32 * 5 / 4)).map(|num| Member::new(self, num));
            self.set_roster(roster.iter().copied().chain(added).collect());
        }
        for worker in recruits {
            workers.set(workers.get() + 1);
            let member = self.member(workers.get());
            member.seat(Some(worker));
            worker.bell.seat.store(std::ptr::from_ref(member).cast_mut(), Relaxed);
        }
        static WARNED: AtomicBool = AtomicBool::new(false);
        if let Err(error) = hired
            && !WARNED.swap(true, Relaxed)
        {
            let got = workers.get() + 1;
            message::warn(format_args!(
                "cannot create a thread: {error}. Using {got} of the {size} threads asked for."
            ));
        }
    }

    /// Undoes [`Member::staff_team`] at the region's end. The workers stay.
    #[inline]
    pub(super) fn stand_down(&'static self) {
        if self.own.reserved.get() > 0 {
            self.contention_group().busy_workers.fetch_sub(self.own.reserved.take(), Relaxed);
        }
        if self.is_nested {
            self.release_claim();
        }
    }

    /// Its workers, also those that the last region did not need. The team is not in use.
    pub(crate) fn workers(&self) -> impl Iterator<Item = &'static Thread> + Clone {
        self.roster()[1..=self.own.workers.get() as usize].iter().filter_map(|member| member.occupant())
    }

    /// Gives up all workers. The team is not in use.
    pub(crate) fn unseat_workers(&self, idle: &mut Vec<&'static Thread>) {
        for member in &self.roster()[1..=self.own.workers.take() as usize] {
            idle.extend(member.occupant());
            member.seat(None);
        }
    }

    pub(crate) fn try_claim(&self) -> bool {
        !self.own.claimed.swap(true, Acquire)
    }

    fn claim(&self) {
        (0..).take_while(|_| !self.try_claim()).for_each(crate::shim::relax);
    }

    pub(crate) fn release_claim(&self) {
        self.own.claimed.store(false, Release);
    }
}
