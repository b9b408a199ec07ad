//! `teams` regions.
//!
//! A league is carried by an ordinary team, whose members each run some of the league's teams, one after another.
//! Each of those is a nested initial team (`initial.rs`).
//!
//! Tools see the carrier as the league, and a member's task as the initial task of the team that it is running.

#[cfg(feature = "c-abi")]
pub(super) mod run;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{SharedMember, Team, TeamKind};
use crate::icv::Icvs;
use crate::settings;
use crate::sync::word_lock::WordLock;
use crate::thread::Thread;

/// An ICV that the whole host shares. It follows the settings until the program sets it.
pub struct HostIcv {
    chosen: AtomicU32,
    initial: fn() -> u32,
}

/// `nteams-var`.
pub static NUM_TEAMS: HostIcv = HostIcv { chosen: AtomicU32::new(0), initial: || settings::get().num_teams };
/// `teams-thread-limit-var`.
pub static TEAMS_THREAD_LIMIT: HostIcv =
    HostIcv { chosen: AtomicU32::new(0), initial: || settings::get().teams_thread_limit };

impl HostIcv {
    /// Zero if nothing has set it.
    pub fn get(&self) -> u32 {
        positive(self.chosen.load(Relaxed)).unwrap_or_else(self.initial)
    }

    /// Zero changes nothing.
    pub fn set(&self, value: u32) {
        if value > 0 {
            self.chosen.store(value, Relaxed);
            settings::announce_change();
        }
    }
}

fn positive(value: u32) -> Option<u32> {
    (value > 0).then_some(value)
}

/// A `teams` region, as the encountering member has planned it.
#[derive(Clone, Copy)]
pub struct League {
    pub(super) size: u32,
    /// How many threads all running teams should use between them.
    budget: u32,
    /// Those of each team's initial task, before its share of the budget is known.
    icvs: Icvs,
}

/// A team's position in its league. Outside any `teams` region it is the first of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// `omp_get_team_num()`.
    pub num: u32,
    /// `omp_get_num_teams()`.
    pub of: u32,
}

impl Rank {
    pub(super) const ALONE: Self = Self { num: 0, of: 1 };
}

impl Team {
    /// The league that this team is carrying.
    pub(super) fn league(&self) -> Option<League> {
        self.parent?.league.get().filter(|_| self.kind != TeamKind::Initial)
    }

    /// The number of threads, or of teams if it is a carrier.
    pub(crate) fn size_for_tools(&self) -> usize {
        self.league().map_or(self.size(), |league| league.size) as usize
    }

    /// Whether it is the initial team of one of several teams, which reduce into the same variables.
    #[inline]
    pub(super) fn shares_league(&self) -> bool {
        self.rank.get().of > 1
    }

    /// The lock for those reductions, which is the carrier's.
    pub(super) fn league_lock(&self) -> &WordLock {
        &self.parent.map_or(self, |member| member.team).reduction_lock
    }
}

impl League {
    /// The position of the current team in its league.
    pub fn rank(thread: &Thread) -> Rank {
        thread.team().contention_group().rank.get()
    }
}

impl SharedMember {
    /// Its thread number, or in a carrier the number of the team that it is running.
    pub(crate) fn num_for_tools(&self) -> usize {
        if self.team.league().is_some() { self.league_team.load(Relaxed) as usize } else { self.thread_num() as usize }
    }
}
