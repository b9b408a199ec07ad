//! One thread's place in a team.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

use crossbeam_utils::CachePadded;
use omp_ompt::TaskFlags;

use super::barrier::NodeLine;
use super::league::League;
use super::{ResultSlot, Team, TeamKind};
use crate::affinity::Placement;
use crate::icv::Icvs;
use crate::memory::Residence;
use crate::settings;
use crate::shim::relax;
use crate::sync::chunk_range::ChunkRange;
use crate::sync::cursor::FIRST_UNIT;
use crate::sync::first_count;
use crate::sync::loop_ranges::FIRST_LOOP;
use crate::sync::queues::MemberQueues;
use crate::task::{Sleeper, Task, TaskPtr};
use crate::thread::Thread;
use crate::workshare::Workshare;

/// A thread number in a team, with its implicit task and its share of the team's work.
#[repr(C)]
pub struct Member {
    /// The team.
    pub team: &'static Team,
    /// The thread number.
    pub num: u32,
    pub(crate) occupant: AtomicPtr<Thread>,
    pub(crate) queues: MemberQueues,
    pub(crate) sleeper: Sleeper,
    pub(crate) range: ChunkRange,
    /// The one gate of the barrier's tree, if any, at which this is the second child.
    pub(super) node: CachePadded<NodeLine>,
    /// Its part of a reduction, until its parent has combined it.
    pub(super) offer: CachePadded<AtomicUsize>,
    pub(crate) result_slots: [ResultSlot; 2],

    // The rest is the occupant's own.
    pub(crate) counters: Counters,
    pub(crate) workshare: Workshare,
    pub(crate) placement: Cell<Placement>,
    /// The primary members of the teams that it starts.
    pub(super) serial_team: Cell<Option<&'static Member>>,
    pub(super) spare_serial_team: Cell<Option<&'static Member>>,
    pub(super) active_team: Cell<Option<&'static Member>>,
    pub(super) initial_team: Cell<Option<&'static Member>>,
    /// Set while the region that it has started is a `teams` region, whose members read it.
    pub(super) league: Cell<Option<League>>,
    /// Set while its implicit task is a kernel on this CPU device. The members of teams inside it read it.
    pub(crate) device: Cell<Option<u32>>,
    /// The number of teams in the last `teams` region that it started.
    pub(crate) last_league_size: Cell<u32>,
    pub(crate) implicit: Cell<MaybeUninit<Task>>,
    pub(super) residence: Cell<Residence>,
}

// SAFETY: only the occupant uses the cells, and it changes only between regions, which the mailboxes order.
unsafe impl Sync for Member {}

/// How far a member has come in the current region. All members count alike, so they agree without communicating.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Counters {
    pub region: Cell<u64>,
    pub phase: Cell<u64>,
    /// Where the next construct's part of the team's cursor starts.
    pub cursor_base: Cell<u64>,
    /// How far it knows that cursor to have come.
    pub cursor_seen: Cell<u64>,
    /// Where the next loop's part of a counter starts, and how many in-order loops this phase has had.
    pub counter_base: Cell<u64>,
    pub in_order_loops: Cell<usize>,
    /// The iterations of earlier ordered loops.
    pub ordered_base: Cell<u64>,
    pub stealing_loops: Cell<u64>,
    pub shared_states: Cell<u64>,
    pub reduction_turns: Cell<u32>,
    /// A task run at once might want one of these, and would then wait for ever.
    pub locks_held: Cell<u32>,
    /// Whether it has queued a task from gcc in this region, and so picks tasks as libgomp does.
    pub follows_libgomp: Cell<bool>,
    /// Counts the tasks with very many ancestors that it has queued.
    pub deep_tasks: Cell<u8>,
    /// Counts `taskyield`s, and wraps.
    pub yields: Cell<u8>,
}

impl Counters {
    /// Equal for two members only if their next constructs would claim from the same places.
    pub fn position(&self) -> [u64; 4] {
        [self.cursor_base.get(), self.counter_base.get(), self.in_order_loops.get() as u64, self.shared_states.get()]
    }
}

impl Member {
    pub(super) fn new(team: &'static Team, num: u32) -> &'static Self {
        let residence = if num == 0 { Residence::Shared } else { Residence::for_worker() };
        let member = residence.leak(Self {
            team,
            num,
            occupant: AtomicPtr::default(),
            queues: MemberQueues::default(),
            sleeper: Sleeper::default(),
            range: ChunkRange::default(),
            node: CachePadded::default(),
            offer: CachePadded::default(),
            result_slots: Default::default(),
            counters: Counters { phase: Cell::new(first_count(u32::BITS)), ..Counters::default() },
            workshare: Workshare::default(),
            placement: Cell::default(),
            serial_team: Cell::new(None),
            spare_serial_team: Cell::new(None),
            active_team: Cell::new(None),
            initial_team: Cell::new(None),
            league: Cell::new(None),
            device: Cell::new(None),
            last_league_size: Cell::new(0),
            implicit: Cell::new(MaybeUninit::uninit()),
            residence: Cell::new(residence),
        });
        let flags = if team.kind == TeamKind::Initial { TaskFlags::INITIAL } else { TaskFlags::IMPLICIT };
        member.implicit.set(MaybeUninit::new(Task::implicit(member, flags)));
        member
    }

    #[inline(always)]
    pub(crate) fn implicit_task(&self) -> TaskPtr {
        // SAFETY: `new` has set it.
        TaskPtr::from(unsafe { (*self.implicit.as_ptr()).assume_init_ref() })
    }

    #[inline]
    pub(crate) fn occupant(&self) -> Option<&'static Thread> {
        // SAFETY: thread records are never freed.
        unsafe { self.occupant.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn is_held_by(&self, thread: &Thread) -> bool {
        std::ptr::eq(self.occupant.load(Acquire), thread)
    }

    /// The thread of a member that takes part in the current region.
    #[inline]
    pub(crate) fn thread(&self) -> &'static Thread {
        self.occupant().expect("a member of a running team has a thread")
    }

    #[inline]
    pub(crate) fn assign_thread(&self, thread: Option<&'static Thread>) {
        let thread = thread.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut();
        if self.occupant.load(Relaxed) != thread {
            (0..).take_while(|_| self.queues.is_lent()).for_each(relax);
            self.occupant.store(thread, Release);
        }
    }

    /// This member, the one that started its team, and so on outwards.
    pub fn enclosing(&'static self) -> impl Iterator<Item = &'static Self> + Clone {
        std::iter::successors(Some(self), |member| member.team.parent)
    }

    /// The enclosing member at this nesting level, if there is such a level.
    pub fn ancestor(&'static self, level: u32) -> Option<&'static Self> {
        self.enclosing().nth(self.team.level.checked_sub(level)? as usize)
    }

    /// Its place and place partition.
    pub fn placement(&'static self) -> Placement {
        self.placed().placement.get()
    }

    /// The member whose placement it has. A serialized region has none of its own.
    pub(super) fn placed(&'static self) -> &'static Self {
        self.enclosing().find(|member| member.team.kind != TeamKind::Serial).unwrap_or(self)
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
        self.counters.phase.update(|phase| phase + 1);
        self.counters.in_order_loops.set(0);
    }

    #[inline(always)]
    pub(super) fn start_region(&self, region: u64, encountering: Option<TaskPtr>, icvs: Icvs) {
        let counters = &self.counters;
        [&counters.region, &counters.phase].into_iter().for_each(|number| number.set(region));
        [&counters.cursor_base, &counters.cursor_seen, &counters.ordered_base]
            .into_iter()
            .for_each(|base| base.set(FIRST_UNIT));
        [&counters.counter_base, &counters.shared_states].into_iter().for_each(|count| count.set(0));
        counters.in_order_loops.set(0);
        counters.stealing_loops.set(FIRST_LOOP);
        counters.reduction_turns.set(first_count(u32::BITS) as u32);
        counters.locks_held.set(0);
        counters.follows_libgomp.set(false);
        let task = self.implicit_task();
        task.parent.set(encountering);
        task.icvs.set(icvs);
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
        self.initial_team.set(None);
    }
}
