//! Teams, and the constructs that concern a whole team.
//!
//! A team belongs to the member that starts it, and is used again for that member's next region. Teams and members are
//! never freed, so a worker that is late to notice the end of a region reads nothing but valid memory.

mod after_fork;
mod agree;
mod barrier;
mod cancel;
mod clauses;
mod error;
mod fork;
mod league;
mod member;
mod pause;
mod placement;
mod reduce;
mod setup;
mod workers;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

pub(crate) use agree::ResultSlot;
pub use cancel::Cancellable;
pub use clauses::ThreadCounts;
use crossbeam_utils::CachePadded;
pub use fork::{Job, ParallelClauses};
pub use league::{NUM_TEAMS, Rank, TEAMS_THREAD_LIMIT, TeamsClauses};
pub use member::Member;
use omp_ompt::{Data, ParallelFlags};
pub use pause::Pause;
pub use reduce::Combine;
use setup::{Setup, SetupCell};

use crate::icv::{Icvs, ProcBind};
use crate::site::Site;
use crate::sync::cursor::{Counter, Cursor};
use crate::sync::loop_ranges::LoopState;
use crate::sync::member_set::MemberSet;
use crate::sync::parker::Parker;
use crate::sync::queues::TeamQueues;
use crate::sync::shape::FLAT;
use crate::sync::wait_table::WaitTable;
use crate::sync::word_lock::WordLock;
use crate::workshare::{COUNTERS, OrderedTurns, SharedStates};
use crate::{mode, settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TeamKind {
    /// The team of one around an initial task.
    Initial,
    /// The team of one in a serialized region.
    Serial,
    /// Two threads or more.
    Active,
}

/// The threads that run one region.
#[repr(C)]
pub struct Team {
    // Fixed by its position in the tree of teams.
    pub(crate) kind: TeamKind,
    /// The number of enclosing regions, this one included.
    pub level: u32,
    /// How many of those have more than one thread.
    pub active_level: u32,
    /// The member that starts it.
    pub parent: Option<&'static Member>,
    /// What `OMP_NUM_THREADS` and `OMP_PROC_BIND` list for regions inside this one.
    listed: (Option<u32>, Option<ProcBind>),
    /// Whether it is inside another region, of any kind. It then keeps its workers only on loan.
    is_nested: bool,
    /// Whether no more of its members can run at one time than a flat team has.
    has_few_cpus: bool,

    // Written only when they change, so that they stay in every member's cache.
    pub(crate) size: AtomicU32,
    pub(crate) member_list: AtomicPtr<MemberList>,
    setup: SetupCell,
    /// Only an initial team has a position in a league.
    pub(crate) rank: Cell<Rank>,
    pub(crate) cancelled: AtomicBool,
    /// The phase whose worksharing construct is cancelled.
    cancelled_phase: AtomicU64,
    /// The members that sleep until a [`Team::signal`].
    pub(crate) signals: WaitTable<(), 64>,

    pub(crate) queues: TeamQueues,
    pub(crate) own: CachePadded<PrimaryOnly>,
    pub(crate) sync_line: CachePadded<SyncLine>,
    pub(crate) ordered: OrderedTurns,
    pub(crate) chunk_counters: [CachePadded<Counter>; COUNTERS],
    pub(crate) empty_ranges: CachePadded<MemberSet>,
    /// Detached tasks whose events have yet to be fulfilled.
    pub(crate) open_events: CachePadded<AtomicU32>,
    pub(crate) shared_states: SharedStates,
    /// In an initial team: the workers in its contention group, counted only under a thread limit.
    busy_workers: AtomicU32,
    reduction_lock: WordLock,
    /// In a league's carrier: how many teams have started to reduce, or have ended.
    arrived_teams: AtomicU32,
    inner_sizes: clauses::InnerSizes,
    pub(crate) data: Data,
}

// SAFETY: `own` is used by the primary thread alone, or under its `claimed` flag. `setup` and `rank` are written between
// regions and read during them, and the mailboxes order the two.
unsafe impl Sync for Team {}

#[derive(Default)]
pub(crate) struct PrimaryOnly {
    /// The number of its latest region, which is that of the region's first phase.
    pub region: Cell<u64>,
    /// How many workers it has; the current region may use fewer.
    workers: Cell<u32>,
    /// How many it has added to `busy_workers`.
    reserved: Cell<u32>,
    /// Set while a nested team is in use, or is giving its workers up.
    claimed: AtomicBool,
    /// Kept for the events at the region's end.
    site: Cell<Site>,
    flags: Cell<ParallelFlags>,
}

/// What members use one after another, in one cache line so that it crosses between them once.
#[derive(Default)]
#[repr(C)]
pub(crate) struct SyncLine {
    root: barrier::NodeLine,
    pub cursor: Cursor,
    pub stealing_loop: LoopState,
    /// The data that `single` passes to the other members.
    pub broadcast: AtomicUsize,
}

/// Replaced by a longer one when the team grows. It leads to the one before, which a leak checker would report otherwise.
pub(crate) struct MemberList(pub Box<[&'static Member]>, #[expect(dead_code)] *const MemberList);

impl Team {
    /// Makes a team and returns its primary member.
    fn create(kind: TeamKind, parent: Option<&'static Member>) -> &'static Member {
        let (level, active_level) = match (kind, parent) {
            (TeamKind::Initial, _) | (_, None) => (0, 0),
            (_, Some(Member { team, .. })) => (team.level + 1, team.active_level + u32::from(kind == TeamKind::Active)),
        };
        let settings = settings::get();
        let team: &Self = Box::leak(Box::new(Self {
            kind,
            level,
            active_level,
            parent,
            listed: (
                settings.num_threads.get(level as usize).copied(),
                settings.proc_bind.get(level as usize).copied(),
            ),
            is_nested: parent.is_some_and(|member| member.team.parent.is_some()),
            has_few_cpus: settings.usable_cpus <= FLAT,
            size: AtomicU32::new(1),
            rank: Cell::new(Rank::ALONE),
            member_list: AtomicPtr::default(),
            setup: SetupCell::default(),
            cancelled: AtomicBool::new(false),
            cancelled_phase: AtomicU64::new(u64::MAX),
            signals: WaitTable::default(),
            queues: TeamQueues::default(),
            own: CachePadded::default(),
            sync_line: CachePadded::default(),
            ordered: OrderedTurns::default(),
            chunk_counters: Default::default(),
            empty_ranges: CachePadded::default(),
            open_events: CachePadded::default(),
            shared_states: SharedStates::default(),
            busy_workers: AtomicU32::new(0),
            reduction_lock: WordLock::default(),
            arrived_teams: AtomicU32::new(0),
            inner_sizes: clauses::InnerSizes::default(),
            data: Data::new(),
        }));
        let primary = Member::new(team, 0);
        team.set_member_list(Box::new([primary]));
        primary
    }

    pub(crate) fn initial() -> &'static Member {
        Self::create(TeamKind::Initial, None)
    }

    fn set_member_list(&self, members: Box<[&'static Member]>) {
        self.member_list.store(Box::leak(Box::new(MemberList(members, self.member_list.load(Relaxed)))), Release);
    }

    #[inline]
    fn member_list(&self) -> &'static [&'static Member] {
        // SAFETY: `create` sets a roster, and none is ever freed.
        unsafe { &(*self.member_list.load(Acquire)).0 }
    }

    /// The number of threads.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size.load(Relaxed)
    }

    #[inline]
    pub(crate) fn member(&self, num: u32) -> &'static Member {
        self.member_list()[num as usize]
    }

    /// The members of the current region. It is safe to ask while a later one is starting.
    #[inline]
    pub(crate) fn members(&self) -> &'static [&'static Member] {
        let member_list = self.member_list();
        &member_list[..member_list.len().min(self.size() as usize)]
    }

    pub(crate) fn parkers(&self) -> impl Iterator<Item = &'static Parker> {
        self.members().iter().filter_map(|member| Some(&member.occupant()?.bell.parker))
    }

    /// The team around the initial task that this one descends from.
    pub(crate) fn contention_group(&'static self) -> &'static Self {
        let outer = |team: &&Self| team.parent.filter(|_| team.kind != TeamKind::Initial).map(|member| member.team);
        std::iter::successors(Some(self), outer).last().unwrap_or(self)
    }

    /// Gives a task that starts a region the ICVs of the region's implicit tasks.
    #[inline]
    fn inherit(&self, mut icvs: Icvs) -> Icvs {
        let has_counts = mode::any(mode::THREAD_COUNTS);
        if has_counts || self.listed != (None, None) {
            let from_clause = has_counts.then(|| self.apply_thread_counts(icvs.num_threads)).flatten();
            icvs.num_threads = from_clause.or(self.listed.0).unwrap_or(icvs.num_threads);
            icvs.proc_bind = self.listed.1.unwrap_or(icvs.proc_bind);
        }
        icvs
    }
}
