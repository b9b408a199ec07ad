//! The record of a team. Any thread may hold one.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

use crossbeam_utils::CachePadded;
use omp_ompt::Data;

use super::guests::Guests;
use super::setup::SetupCell;
use super::{LocalMember, Rank, SharedMember, barrier};
use crate::cells::FrozenCell;
use crate::icv::{Icvs, ProcBind};
use crate::sync::counter::Counter;
use crate::sync::cursor::Cursor;
use crate::sync::loop_ranges::LoopState;
use crate::sync::member_set::MemberSet;
use crate::sync::parker::Parker;
use crate::sync::queues::TeamQueues;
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
    pub parent: Option<&'static SharedMember>,
    /// What `OMP_NUM_THREADS` and `OMP_PROC_BIND` list for regions inside this one.
    listed: (Option<u32>, Option<ProcBind>),
    /// Whether it is inside another region, of any kind. It then keeps its workers only on loan.
    pub(super) is_nested: bool,
    /// How many of its members can run at one time. It never changes, so all of them choose the same protocols by it.
    pub(crate) usable_cpus: u32,

    // Written only when they change, so that they stay in every member's cache.
    pub(crate) size: AtomicU32,
    /// One more than the number of its last seat for a guest; zero if it has none.
    pub(crate) seats_end: AtomicU32,
    /// See [`super::open`]. It is set before any other thread knows of the team.
    pub(crate) is_open: AtomicBool,
    /// Whether it is lent to a target task, and so is no region to tools. Relaxed: its own thread writes it.
    pub(crate) is_lent: AtomicBool,
    pub(crate) member_list: AtomicPtr<MemberList>,
    pub(super) setup: SetupCell,
    /// Only an initial team has a position in a league.
    pub(crate) rank: FrozenCell<Rank>,
    /// One more than the CPU device whose kernel is its initial task, or zero. Relaxed: it is set before the kernel.
    device: AtomicU32,
    pub(crate) cancelled: AtomicBool,
    /// The phase whose worksharing construct is cancelled.
    pub(super) cancelled_phase: AtomicU64,
    /// The members that sleep until a [`Team::signal`].
    pub(crate) signals: WaitTable<(), 64>,

    pub(crate) queues: TeamQueues,
    pub(crate) own: CachePadded<PrimaryOnly>,
    pub(crate) sync_line: CachePadded<SyncLine>,
    pub(crate) ordered: OrderedTurns,
    pub(crate) chunk_counters: [Counter; COUNTERS],
    pub(crate) empty_ranges: CachePadded<MemberSet>,
    /// Detached tasks whose events have yet to be fulfilled.
    pub(crate) open_events: CachePadded<AtomicU32>,
    pub(crate) shared_states: SharedStates,
    /// In an initial team: the workers in its contention group, counted only under a thread limit.
    pub(super) busy_workers: AtomicU32,
    pub(super) reduction_lock: WordLock,
    /// In a league's carrier: how many teams have started to reduce, or have ended.
    pub(super) arrived_teams: AtomicU32,
    #[cfg(feature = "c-abi")]
    pub(super) inner_sizes: super::thread_counts::InnerSizes,
    pub(crate) guests: Guests,
    pub(crate) data: Data,
}

/// What only the primary thread writes, or the pool under `claimed`. So all but that flag is Relaxed.
#[derive(Default)]
pub(crate) struct PrimaryOnly {
    /// The number of its latest region, which is that of the region's first phase.
    pub region: AtomicU64,
    /// How many workers it has; the current region may use fewer.
    pub(super) workers: AtomicU32,
    /// How many it has added to `busy_workers`.
    pub(super) reserved: AtomicU32,
    /// Set while a nested team is in use, or is giving its workers up.
    pub(super) claimed: AtomicBool,
}

/// What members use one after another, in one cache line so that it crosses between them once.
#[derive(Default)]
#[repr(C)]
pub(crate) struct SyncLine {
    pub(super) root: barrier::NodeLine,
    pub cursor: Cursor,
    pub stealing_loop: LoopState,
    /// The data that `single` passes to the other members.
    pub broadcast: AtomicUsize,
}

/// Replaced by a longer one when the team grows. It leads to the one before, which a leak checker would report otherwise.
pub(crate) struct MemberList(pub Box<[&'static SharedMember]>, #[expect(dead_code)] AtomicPtr<MemberList>);

const _: fn(&Team) -> &dyn Sync = |team| team;

impl Team {
    /// Makes a team and returns its primary member.
    pub(super) fn create(kind: TeamKind, outer: Option<&'static LocalMember>) -> &'static LocalMember {
        let parent = outer.map(|member| &member.shared);
        let (level, active_level) = match (kind, parent) {
            (TeamKind::Initial, _) | (_, None) => (0, 0),
            (_, Some(SharedMember { team, .. })) => {
                (team.level + 1, team.active_level + u32::from(kind == TeamKind::Active))
            }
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
            is_nested: parent.is_some_and(|member| member.team.parent.is_some() || member.num > 0),
            usable_cpus: settings.usable_cpus,
            size: AtomicU32::new(1),
            seats_end: AtomicU32::new(0),
            is_open: AtomicBool::new(false),
            is_lent: AtomicBool::new(false),
            rank: FrozenCell::new(Rank::ALONE),
            device: AtomicU32::new(0),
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
            #[cfg(feature = "c-abi")]
            inner_sizes: Default::default(),
            guests: Guests::default(),
            data: Data::new(),
        }));
        let primary = LocalMember::new(team, 0, outer);
        team.set_member_list(Box::new([&primary.shared]));
        primary
    }

    pub(crate) fn initial() -> &'static LocalMember {
        Self::create(TeamKind::Initial, None)
    }

    /// Gives it at least this many members. Only one thread at a time may.
    pub(super) fn grow_member_list(&'static self, needed: u32) {
        let member_list = self.member_list();
        if member_list.len() < needed as usize {
            // Old lists stay readable. Growing by a quarter at least keeps their sum in proportion.
            let added = (member_list.len() as u32..needed.max(member_list.len() as u32 * 5 / 4))
                .map(|num| &LocalMember::new(self, num, None).shared);
            self.set_member_list(member_list.iter().copied().chain(added).collect());
        }
    }

    fn set_member_list(&self, members: Box<[&'static SharedMember]>) {
        self.member_list
            .store(Box::leak(Box::new(MemberList(members, self.member_list.load(Relaxed).into()))), Release);
    }

    #[inline]
    pub(super) fn member_list(&self) -> &'static [&'static SharedMember] {
        // SAFETY: `create` sets a list, and none is ever freed.
        unsafe { &(*self.member_list.load(Acquire)).0 }
    }

    /// The number of threads.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size.load(Relaxed)
    }

    #[inline]
    pub(crate) fn member(&self, num: u32) -> &'static SharedMember {
        self.member_list()[num as usize]
    }

    /// The members of the current region. It is safe to ask while a later one is starting.
    #[inline]
    pub fn members(&self) -> &'static [&'static SharedMember] {
        let member_list = self.member_list();
        &member_list[..member_list.len().min(self.size() as usize)]
    }

    /// A bound on the numbers of its members and its guests.
    #[inline]
    pub fn seats(&self) -> u32 {
        self.size().max(self.seats_end.load(Acquire))
    }

    /// The members whose queues may hold its tasks: like [`Self::members`], with the seats of its guests.
    #[inline]
    pub(crate) fn members_and_guests(&self) -> &'static [&'static SharedMember] {
        let (seats, member_list) = (self.seats(), self.member_list());
        &member_list[..member_list.len().min(seats as usize)]
    }

    /// Whether all its members but the primary thread are free agents, which come and go.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    pub(crate) fn parkers(&self) -> impl Iterator<Item = &'static Parker> {
        self.members_and_guests().iter().filter_map(|member| Some(&*member.thread()?.parker))
    }

    /// The CPU device whose kernel is its initial task.
    pub(crate) fn device(&self) -> Option<u32> {
        self.device.load(Relaxed).checked_sub(1)
    }

    pub(crate) fn set_device(&self, device: Option<u32>) {
        self.device.store(device.map_or(0, |device| device + 1), Relaxed);
    }

    /// The team around the initial task that this one descends from.
    pub(crate) fn contention_group(&'static self) -> &'static Self {
        let outer = |team: &&Self| team.parent.filter(|_| team.kind != TeamKind::Initial).map(|member| member.team);
        std::iter::successors(Some(self), outer).last().unwrap_or(self)
    }

    /// Gives a task that starts a region the ICVs of the region's implicit tasks.
    #[inline]
    pub(super) fn inherit(&self, mut icvs: Icvs) -> Icvs {
        let has_counts = mode::any(mode::THREAD_COUNTS);
        if has_counts || self.listed != (None, None) {
            let size = self.listed.0;
            #[cfg(feature = "c-abi")]
            let size = has_counts.then(|| self.apply_thread_counts(icvs.num_threads)).flatten().or(size);
            icvs.num_threads = size.unwrap_or(icvs.num_threads);
            icvs.proc_bind = self.listed.1.unwrap_or(icvs.proc_bind);
        }
        icvs
    }
}
