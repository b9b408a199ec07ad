//! How many threads a region gets, and which.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::*};

use super::{LocalMember, SharedMember, Team, TeamKind, after_fork};
use crate::icv::{Icvs, MAX_THREADS};
use crate::sync::spin_lock::relax_while;
use crate::thread::{SharedThread, Thread, pool};
use crate::{message, settings};

/// The value of `thread-limit-var` that sets no limit.
const UNLIMITED: u32 = i32::MAX as u32;

impl LocalMember {
    /// Readies this member's active team with up to `wanted` threads. Returns its primary member, unless only one
    /// thread is to be had.
    #[inline]
    pub(super) fn acquire_team(
        &'static self,
        thread: &Thread,
        wanted: u32,
        icvs: &Icvs,
    ) -> Option<&'static LocalMember> {
        let primary = self.active_team.get().unwrap_or_else(|| self.create_active_team(thread));
        let team = primary.team;
        if team.is_nested {
            team.claim();
        }
        let mut size = wanted;
        if icvs.dynamic || icvs.thread_limit < UNLIMITED || size > team.worker_count() + 1 {
            size = team.negotiate(thread, wanted, icvs);
        }
        if size == 1 {
            team.release_team();
            return None;
        }
        if team.size() != size {
            team.size.store(size, Relaxed);
        }
        Some(primary)
    }

    #[cold]
    fn create_active_team(&'static self, thread: &Thread) -> &'static LocalMember {
        after_fork::follow_childs_mask(thread);
        let primary = Team::create(TeamKind::Active, Some(self));
        if primary.team.is_nested {
            pool::register_nested(primary.team);
        }
        self.active_team.set(Some(primary));
        primary
    }
}

impl Team {
    #[inline(always)]
    pub(crate) fn worker_count(&self) -> u32 {
        self.own.workers.load(Relaxed)
    }

    /// Applies `dyn-var` and the thread limit, and finds workers.
    #[inline(never)]
    fn negotiate(&'static self, thread: &Thread, wanted: u32, icvs: &Icvs) -> u32 {
        let limit = settings::get().threads_reserve.structured_limit(icvs.thread_limit);
        let mut size = wanted.min(MAX_THREADS).min(limit);
        if icvs.dynamic {
            let outer = self.parent.into_iter().flat_map(SharedMember::enclosing);
            size = size.min(outer.fold(settings::get().usable_cpus, |cpus, member| cpus / member.team.size()).max(1));
        }
        if icvs.thread_limit < UNLIMITED {
            let granted = |busy: u32| (size - 1).min(limit.saturating_sub(busy + 1));
            let busy = self.contention_group().busy_workers.update(Relaxed, Relaxed, |busy| busy + granted(busy));
            self.own.reserved.store(granted(busy), Relaxed);
            size = granted(busy) + 1;
        }
        if size > self.worker_count() + 1 {
            self.add_workers(thread, size);
        }
        size.min(self.worker_count() + 1)
    }

    #[cold]
    fn add_workers(&'static self, primary: &Thread, size: u32) {
        self.remove_seats();
        // The region of its open team has ended, so a guest that is not idle yet is in a task's last steps.
        if let Some(open) = primary.member().open_team.get() {
            let guests = || open.team.members()[1..].iter().filter_map(|seat| seat.thread());
            relax_while(|| guests().any(|guest| !guest.agent.is_idle()));
        }
        let (acquired, outcome) = pool::acquire(primary, (size - 1 - self.worker_count()) as usize, self.is_nested);
        // Only for those that it has got, since memory may be what it has run out of.
        self.grow_member_list(1 + self.worker_count() + acquired.len() as u32);
        for worker in acquired {
            self.own.workers.store(self.worker_count() + 1, Relaxed);
            let member = self.member(self.worker_count());
            member.assign_thread(Some(worker));
            worker.next_member.store(std::ptr::from_ref(member).cast_mut(), Relaxed);
        }
        static WARNED: AtomicBool = AtomicBool::new(false);
        if let Err(error) = outcome
            && !WARNED.swap(true, Relaxed)
        {
            let got = self.worker_count() + 1;
            message::warn(format_args!(
                "cannot create a thread: {error}. Using {got} of the {size} threads asked for."
            ));
        }
    }

    /// Undoes [`LocalMember::acquire_team`] at the region's end. The workers stay.
    #[inline]
    pub(super) fn release_team(&'static self) {
        if self.own.reserved.load(Relaxed) > 0 {
            self.contention_group().busy_workers.fetch_sub(self.own.reserved.swap(0, Relaxed), Relaxed);
        }
        if self.is_nested {
            self.release_claim();
        }
    }

    /// Its workers, also those that the last region did not need. The team is not in use.
    pub(crate) fn workers(&self) -> impl Iterator<Item = &'static SharedThread> + Clone {
        self.member_list()[1..=self.worker_count() as usize].iter().filter_map(|member| member.thread())
    }

    /// Gives up all workers. The team is not in use.
    pub(crate) fn release_workers(&self, idle: &mut Vec<&'static SharedThread>) {
        for member in &self.member_list()[1..=self.own.workers.swap(0, Relaxed) as usize] {
            idle.extend(member.thread());
            member.assign_thread(None);
        }
    }

    pub(crate) fn try_claim(&self) -> bool {
        !self.own.claimed.swap(true, Acquire)
    }

    fn claim(&self) {
        relax_while(|| !self.try_claim());
    }

    pub(crate) fn release_claim(&self) {
        self.own.claimed.store(false, Release);
    }
}
