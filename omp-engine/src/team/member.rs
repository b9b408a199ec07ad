//! One thread's place in a team, in two halves: what the other members may touch, and what only its own thread may.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};

use crossbeam_utils::CachePadded;
use omp_ompt::{ParallelFlags, TaskFlags};

use super::barrier::NodeLine;
use super::{Counters, League, ResultSlot, Team, TeamKind};
use crate::affinity::Placement;
use crate::cells::FrozenCell;
use crate::icv::Icvs;
use crate::memory::Backing;
use crate::settings;
use crate::site::Site;
use crate::sync::children::Children;
use crate::sync::chunk_range::ChunkRange;
use crate::sync::queues::MemberQueues;
use crate::sync::seat::Seat;
use crate::sync::spin_lock::relax_while;
use crate::task::{LocalTask, RunningTask, SharedTask, Sleeper, TaskRef};
use crate::thread::SharedThread;
use crate::workshare::Workshare;

/// The thread number of a free agent that runs a task of a team that it is not in: `omp_unassigned_thread`.
pub const UNASSIGNED_THREAD: i32 = -2;

/// A thread number in a team, as any thread may know it.
#[repr(C)]
pub struct SharedMember {
    /// The team.
    pub team: &'static Team,
    /// The thread number.
    pub num: u32,
    /// See [`Self::thread_num`]. Relaxed: its own thread writes it.
    pub(crate) thread_num: AtomicI32,
    programs_num: AtomicI32,
    /// In a league's carrier, the number of the team that it is running. Relaxed: it is only for tools.
    pub(super) league_team: AtomicU32,
    pub(crate) thread: AtomicPtr<SharedThread>,
    /// Set while the region that it has started is a `teams` region, whose members read it.
    pub(super) league: FrozenCell<Option<League>>,
    pub(crate) queues: MemberQueues,
    pub(crate) sleeper: Sleeper,
    pub(crate) range: ChunkRange,
    /// The one node of the barrier's tree, if any, at which this is the second child.
    pub(super) node: CachePadded<NodeLine>,
    /// Its part of a reduction, until its parent has combined it.
    pub(super) offer: CachePadded<AtomicUsize>,
    pub(super) result_slots: [ResultSlot; 2],
    pub(crate) seat: Seat,
}

/// A member as its own thread sees it, with its implicit task and its share of the team's work. It is not `Sync`, so a
/// reference to it cannot reach another thread. It passes to another only between regions, with the teams that it starts.
#[repr(C)]
pub struct LocalMember {
    /// It comes first, so that both halves have one address.
    pub(crate) shared: SharedMember,
    pub(crate) counters: Counters,
    pub(crate) workshare: Workshare,
    /// For a primary member, the one that starts its team. The two always have the same thread.
    pub(super) outer: Option<&'static LocalMember>,
    pub(crate) placement: Cell<Placement>,
    /// The primary members of the teams that it starts.
    pub(super) serial_team: Cell<Option<&'static LocalMember>>,
    pub(super) spare_serial_team: Cell<Option<&'static LocalMember>>,
    pub(super) active_team: Cell<Option<&'static LocalMember>>,
    pub(super) open_team: Cell<Option<&'static LocalMember>>,
    pub(super) initial_team: Cell<Option<&'static LocalMember>>,
    /// For a primary member under a tool: how its region began, for the events at the end.
    pub(super) fork_event: Cell<(Site, ParallelFlags)>,
    /// The number of teams in the last `teams` region that it started.
    pub(crate) last_league_size: Cell<u32>,
    pub(crate) implicit: Cell<MaybeUninit<LocalTask>>,
    pub(super) backing: Cell<Backing>,
}

impl Deref for LocalMember {
    type Target = SharedMember;

    #[inline(always)]
    fn deref(&self) -> &SharedMember {
        &self.shared
    }
}

impl SharedMember {
    /// Gives the whole record to the calling thread.
    ///
    /// # Safety
    /// No other thread is using it, and the last one to have done so happens before this call.
    #[inline(always)]
    pub(crate) unsafe fn take_over(&self) -> &'static LocalMember {
        // SAFETY: `LocalMember::new` has exposed the record that this half begins.
        unsafe { &*std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr()) }
    }

    /// What tools are told: its number, or [`UNASSIGNED_THREAD`].
    #[inline(always)]
    pub fn thread_num(&self) -> i32 {
        self.thread_num.load(Relaxed)
    }

    /// Whether a free agent has it, to run a task whose `threadset` is `omp_pool`.
    pub fn is_free_agent(&self) -> bool {
        self.thread_num() == UNASSIGNED_THREAD
    }

    #[inline]
    pub(crate) fn set_thread_nums(&self, (for_tools, for_program): (i32, i32)) {
        if (self.thread_num(), self.programs_num()) != (for_tools, for_program) {
            self.thread_num.store(for_tools, Relaxed);
            self.programs_num.store(for_program, Relaxed);
        }
    }

    /// What `omp_get_thread_num` returns. It differs only for a guest that works for a Rust construct.
    #[inline(always)]
    pub fn programs_num(&self) -> i32 {
        self.programs_num.load(Relaxed)
    }

    /// The count of its implicit task's children.
    pub(super) fn implicit_children(&self) -> &'static Children {
        let record = std::ptr::with_exposed_provenance::<LocalMember>(std::ptr::from_ref(self).addr());
        // SAFETY: `LocalMember::new` has exposed the record and set the task, and any thread may use that count.
        unsafe { &(*(&raw const (*record).implicit).cast::<SharedTask>()).children }
    }

    /// Its thread. A member of a running team has one.
    #[inline]
    pub(crate) fn thread(&self) -> Option<&'static SharedThread> {
        // SAFETY: thread records are never freed.
        unsafe { self.thread.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn is_held_by(&self, thread: &SharedThread) -> bool {
        std::ptr::eq(self.thread.load(Acquire), thread)
    }

    #[inline]
    pub(crate) fn assign_thread(&self, thread: Option<&'static SharedThread>) {
        let thread = thread.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut();
        if self.thread.load(Relaxed) != thread {
            relax_while(|| self.queues.is_lent());
            self.thread.store(thread, Release);
        }
    }

    /// For the child of a `fork`.
    pub(super) fn forget_thread(&self) {
        self.queues.take_back_from_lost_thread();
        self.thread.store(std::ptr::null_mut(), Relaxed);
    }

    /// This member, the one that started its team, and so on outwards.
    pub fn enclosing(&'static self) -> impl Iterator<Item = &'static Self> + Clone {
        std::iter::successors(Some(self), |member| member.team.parent)
    }

    /// The enclosing member at this nesting level, if there is such a level.
    pub fn ancestor(&'static self, level: u32) -> Option<&'static Self> {
        self.enclosing().nth(self.team.level.checked_sub(level)? as usize)
    }
}

impl LocalMember {
    /// `outer` is for a primary member.
    pub(super) fn new(team: &'static Team, num: u32, outer: Option<&'static Self>) -> &'static Self {
        let backing = if num == 0 { Backing::Heap } else { Backing::for_worker() };
        let shared = SharedMember {
            team,
            num,
            thread_num: AtomicI32::new(num as i32),
            programs_num: AtomicI32::new(num as i32),
            league_team: AtomicU32::new(num),
            thread: AtomicPtr::default(),
            league: FrozenCell::new(None),
            queues: MemberQueues::default(),
            sleeper: Sleeper::default(),
            range: ChunkRange::default(),
            node: CachePadded::default(),
            offer: CachePadded::default(),
            result_slots: Default::default(),
            seat: Seat::default(),
        };
        let member = backing.leak(Self {
            shared,
            counters: Counters::new(),
            workshare: Workshare::default(),
            outer,
            placement: Cell::default(),
            serial_team: Cell::new(None),
            spare_serial_team: Cell::new(None),
            active_team: Cell::new(None),
            open_team: Cell::new(None),
            initial_team: Cell::new(None),
            fork_event: Cell::default(),
            last_league_size: Cell::new(0),
            implicit: Cell::new(MaybeUninit::uninit()),
            backing: Cell::new(backing),
        });
        std::ptr::from_ref(member).expose_provenance();
        let flags = if team.kind == TeamKind::Initial { TaskFlags::INITIAL } else { TaskFlags::IMPLICIT };
        member.implicit.set(MaybeUninit::new(LocalTask::implicit(member, flags)));
        member
    }

    #[inline(always)]
    pub(crate) fn implicit(&self) -> &'static LocalTask {
        // SAFETY: `new` has set it, and members are never freed.
        unsafe { (*self.implicit.as_ptr()).assume_init_ref() }
    }

    #[inline(always)]
    pub(crate) fn implicit_task(&self) -> RunningTask {
        RunningTask::implicit(self.implicit())
    }

    /// This member, and those around it that have the same thread.
    pub(crate) fn outwards(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |member| member.outer)
    }

    /// Its place and place partition.
    pub fn placement(&'static self) -> Placement {
        self.placed().placement.get()
    }

    /// The member whose placement it has. A serialized region has none of its own.
    pub(super) fn placed(&'static self) -> &'static Self {
        self.outwards().find(|member| member.team.kind != TeamKind::Serial).unwrap_or(self)
    }

    /// Whether it holds a lock. A task that it ran meanwhile might want that lock, and would then wait for ever.
    #[inline(always)]
    pub fn holds_lock(&self) -> bool {
        self.counters.locks_held.get() > 0
    }

    /// Equal for two members only if their next constructs would claim work from the same places.
    pub fn position(&self) -> [u64; 4] {
        self.counters.position()
    }

    /// Names the stretch between two barriers. A team's phases ascend, and never repeat.
    #[inline]
    pub(crate) fn phase(&self) -> u64 {
        self.counters.phase.get()
    }

    /// The first phase of its region.
    #[inline]
    pub(crate) fn region(&self) -> u64 {
        self.counters.region.get()
    }

    /// For a primary member. In a cancelled region, others may have passed one barrier more.
    #[inline]
    pub(super) fn next_region(&self) -> u64 {
        self.phase() + 2
    }

    #[inline]
    pub(super) fn advance_phase(&self) {
        self.close_deque();
        self.counters.advance_phase();
    }

    #[inline(always)]
    pub(super) fn start_region(&self, region: u64, encountering: Option<TaskRef>, icvs: Icvs) {
        self.counters.start_region(region);
        self.implicit_task().restart(encountering, icvs);
    }

    /// Makes a thread's own team of one as new.
    pub(crate) fn start_initial_task(&self) {
        self.start_region(self.next_region(), None, settings::get().icvs);
        self.placement.take();
        self.implicit_task().data.set(0);
        self.team.data.set(0);
    }

    /// The active team that it starts, if it has started one.
    pub(crate) fn own_team(&self) -> Option<&'static Team> {
        self.active_team.get().map(|primary| primary.team)
    }

    /// Makes its next regions start with new teams.
    pub(crate) fn forget_teams(&self) {
        self.serial_team.set(None);
        self.spare_serial_team.set(None);
        self.active_team.set(None);
        self.open_team.set(None);
        self.initial_team.set(None);
    }
}
