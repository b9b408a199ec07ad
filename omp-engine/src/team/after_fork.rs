//! Teams whose region was running at a `fork`, as the child sees them.
//!
//! The other members do not exist there. The survivor keeps its number and its own work, and waits for nobody. Tasks
//! that were queued at the time are left to the parent process.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use omp_ompt::ThreadState;

use super::{SharedMember, Team, TeamKind};
use crate::fork_safe::Published;
use crate::sync::queues::TeamQueues;
use crate::sync::word_lock::WordLock;
use crate::task::LiveTasks;
use crate::thread::Thread;
use crate::thread::wait::WaitSpec;
use crate::{affinity, message, mode};

// These are written in a new child, while that has one thread.
/// All threads with a lower id are lost, but for the survivor.
static FIRST_NEW_ID: AtomicU32 = AtomicU32::new(0);
static SURVIVOR: AtomicU32 = AtomicU32::new(u32::MAX);
static LIVE_TASKS: Published<LiveTasks> = Published::new();
static HAS_STARTED_NO_TEAM: AtomicBool = AtomicBool::new(false);

/// Readies the teams of the thread that has forked for life without the others, whose ids are below `first_new_id`.
///
/// # Safety
/// The process has no other thread.
pub(crate) unsafe fn recover(first_new_id: u32) {
    let survivor = Thread::known();
    FIRST_NEW_ID.store(first_new_id, Relaxed);
    SURVIVOR.store(survivor.map_or(u32::MAX, |thread| thread.id), Relaxed);
    // SAFETY: the caller's promise.
    LIVE_TASKS.replace(unsafe { LiveTasks::take(survivor) });
    HAS_STARTED_NO_TEAM.store(true, Relaxed);
    let was_bound = affinity::unbind_forked_child();
    let Some(thread) = survivor else { return };
    if was_bound {
        forget_place(thread);
    }
    for member in thread.member().enclosing() {
        // SAFETY: the caller's promise.
        unsafe {
            member.take_over().forget_teams();
            member.team.recover_from_fork();
        }
    }
}

/// Whether the thread with this id exists only in an ancestor of this process.
fn is_lost_in_fork(id: u32) -> bool {
    id < FIRST_NEW_ID.load(Relaxed) && id != SURVIVOR.load(Relaxed)
}

/// `lock` is one that only its holder would release.
#[cold]
pub(crate) fn free_if_holder_is_lost(lock: &WordLock) {
    let holder = lock.holder();
    if LIVE_TASKS.get().is_some_and(|live_tasks| live_tasks.is_lost_in_fork(holder)) && lock.take_from(holder) {
        message::warn("this process was forked while another thread was in a critical section. Entering it anyway.");
    }
}

/// For a thread that is about to make a team or take a place: a child's places follow the CPU mask that it has chosen by then.
pub(crate) fn follow_childs_mask(thread: &Thread) {
    if HAS_STARTED_NO_TEAM.load(Relaxed) && HAS_STARTED_NO_TEAM.swap(false, Relaxed) && affinity::adopt_chosen_mask() {
        forget_place(thread);
    }
}

impl Team {
    /// Undoes what the lost threads have left half done.
    ///
    /// # Safety
    /// The process has no other thread.
    unsafe fn recover_from_fork(&'static self) {
        self.busy_workers.store(0, Relaxed);
        self.own.reserved.store(0, Relaxed);
        self.forget_guests();
        if self.kind != TeamKind::Active {
            if self.seats() > 1 {
                // SAFETY: the caller's promise.
                unsafe { self.abandon_pool_tasks() };
            }
            return;
        }
        mode::set(mode::FORKED_IN_REGION, true);
        self.reduction_lock.unlock();
        // SAFETY: the caller's promise.
        unsafe {
            TeamQueues::abandon(self);
            self.signals.abandon();
            self.members().iter().for_each(|member| member.range.break_open());
            self.chunk_counters.iter().for_each(|counter| counter.lock().break_open());
        }
    }

    /// In a team of one, whose thread has given tasks to free agents. They are left to the parent process.
    ///
    /// # Safety
    /// The process has no other thread.
    unsafe fn abandon_pool_tasks(&'static self) {
        self.members_and_guests()[1..].iter().for_each(|seat| seat.forget_thread());
        // SAFETY: the caller's promise.
        unsafe {
            TeamQueues::abandon(self);
            self.member(0).take_over().implicit().forget_children();
        }
    }

    pub(crate) fn has_lost_members(&self) -> bool {
        self.members_and_guests().iter().filter_map(|member| member.thread()).any(|thread| is_lost_in_fork(thread.id()))
    }
}

impl SharedMember {
    /// Whether fewer than `limit` of its enclosing regions have more than one thread in this process.
    #[inline(always)]
    pub(super) fn has_active_levels_below(&'static self, limit: u32) -> bool {
        self.team.active_level < limit || (mode::any(mode::FORKED_IN_REGION) && self.live_active_levels() < limit)
    }

    #[cold]
    fn live_active_levels(&'static self) -> u32 {
        let teams = self.enclosing().take(self.team.level as usize).map(|member| member.team);
        teams.filter(|team| team.kind == TeamKind::Active && !team.has_lost_members()).count() as u32
    }
}

/// It is no longer on its place.
fn forget_place(thread: &Thread) {
    thread.place.set(None);
    thread.member().outwards().for_each(|member| member.placement.set(<_>::default()));
}

/// For a thread that has no task to run: whether only a lost thread could end this wait,
/// so that the caller must go on as if one had.
#[cold]
pub(crate) fn waits_in_vain(thread: &Thread, wait: WaitSpec) -> bool {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let team = thread.team();
    if !team.has_lost_members() {
        return false;
    }
    if wait.state == ThreadState::Idle {
        // A worker has no program to go back to.
        std::process::exit(0);
    }
    if !WARNED.swap(true, Relaxed) {
        message::warn("this process was forked inside a parallel region. It goes on without the other threads' work.");
    }
    true
}
