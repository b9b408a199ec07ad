//! One thread's place in a team.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

use crossbeam_utils::CachePadded;
use omp_layout::BARRIER_BITS;
use omp_ompt::TaskFlags;

use super::barrier::Station;
use super::league::League;
use super::{Note, Team, TeamKind};
use crate::affinity::Placement;
use crate::icv::Icvs;
use crate::settings;
use crate::sync::queue::Queue;
use crate::sync::stash::Stash;
use crate::task::{Task, TaskPtr};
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
    pub(crate) queue: Queue<TaskPtr>,
    pub(crate) stash: Stash,
    /// The one gate of the barrier's tree, if any, at which this is the second child.
    pub(super) station: CachePadded<Station>,
    /// Its part of a reduction, until its parent has combined it.
    pub(super) offer: CachePadded<AtomicUsize>,
    pub(crate) notes: [Note; 2],

    // The rest is the occupant's own.
    pub(crate) tally: Tally,
    pub(crate) workshare: Workshare,
    pub(crate) placement: Cell<Placement>,
    /// The primary members of the teams that it starts.
    pub(super) serial_team: Cell<Option<&'static Member>>,
    pub(super) active_team: Cell<Option<&'static Member>>,
    pub(super) initial_team: Cell<Option<&'static Member>>,
    /// Set while the region that it has started is a `teams` region, whose members read it.
    pub(super) league: Cell<Option<League>>,
    /// Set while its implicit task is a kernel on this CPU device. The members of teams inside it read it.
    pub(crate) device: Cell<Option<u32>>,
    /// The number of teams in the last `teams` region that it started.
    pub(crate) last_league_size: Cell<u32>,
    pub(crate) implicit: Cell<MaybeUninit<Task>>,
}

// SAFETY: only the occupant uses the cells, and it changes only between regions, which the mailboxes order.
unsafe impl Sync for Member {}

/// How far a member has come in the current region. All members count alike, so they agree without communicating.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Tally {
    pub phase: Cell<u64>,
    /// Where the next construct's part of the team's cursor starts.
    pub cursor_base: Cell<u64>,
    /// The iterations of earlier ordered loops.
    pub ordered_base: Cell<u64>,
    pub stealing_loops: Cell<u64>,
    pub shared_states: Cell<u64>,
    pub reduction_turns: Cell<u32>,
    /// A task run at once might want one of these, and would then wait for ever.
    pub locks_held: Cell<u32>,
}

impl Member {
    pub(super) fn new(team: &'static Team, num: u32) -> &'static Self {
        let member: &Self = Box::leak(Box::new(Self {
            team,
            num,
            occupant: AtomicPtr::default(),
            queue: Queue::new(team.kind != TeamKind::Active),
            stash: Stash::default(),
            station: CachePadded::default(),
            offer: CachePadded::default(),
            notes: Default::default(),
            tally: Tally::default(),
            workshare: Workshare::default(),
            placement: Cell::default(),
            serial_team: Cell::new(None),
            active_team: Cell::new(None),
            initial_team: Cell::new(None),
            league: Cell::new(None),
            device: Cell::new(None),
            last_league_size: Cell::new(0),
            implicit: Cell::new(MaybeUninit::uninit()),
        }));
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

    /// The thread of a member that takes part in the current region.
    #[inline]
    pub(crate) fn thread(&self) -> &'static Thread {
        self.occupant().expect("a member of a running team has a thread")
    }

    #[inline]
    pub(crate) fn seat(&self, thread: Option<&'static Thread>) {
        let thread = thread.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut();
        if self.occupant.load(Relaxed) != thread {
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

    /// Names the stretch between two barriers. No other stretch of this team has the same number at the same time.
    #[inline]
    pub(crate) fn phase(&self) -> u64 {
        self.tally.phase.get()
    }

    #[inline]
    pub(crate) fn region(&self) -> u64 {
        self.phase() >> BARRIER_BITS
    }

    #[inline]
    pub(super) fn advance_phase(&self) {
        self.tally.phase.set((self.region() << BARRIER_BITS) + (self.phase() + 1) % (1 << BARRIER_BITS));
    }

    #[inline(always)]
    pub(super) fn start_region(&self, region: u64, encountering: Option<TaskPtr>, icvs: Icvs) {
        let Tally { phase, cursor_base, ordered_base, stealing_loops, shared_states, reduction_turns, locks_held } =
            &self.tally;
        phase.set(region << BARRIER_BITS);
        [cursor_base, ordered_base, stealing_loops, shared_states].into_iter().for_each(|count| count.set(0));
        [reduction_turns, locks_held].into_iter().for_each(|count| count.set(0));
        let task = self.implicit_task();
        task.parent.set(encountering);
        task.icvs.set(icvs);
    }

    /// Makes a thread's own team of one as new.
    pub(crate) fn start_initial_task(&self) {
        self.start_region(self.region() + 1, None, settings::get().icvs);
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
        self.active_team.set(None);
        self.initial_team.set(None);
    }
}
