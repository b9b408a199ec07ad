//! An open team: one whose members, but for the primary thread, are all free agents that come and go.
//!
//! Its regions have no barrier, and their work is all in tasks. So a region starts and ends without its guests, and the
//! team stays in one phase for ever. A guest takes on a region's settings only when it holds some of that region's work.

use std::sync::atomic::{Ordering::*, fence};

use omp_ompt::{Endpoint, ImplicitTask, ParallelFlags, TaskFlags};

use super::{Job, LocalMember, Team, TeamKind, after_fork, fork, join};
use crate::icv::ProcBind;
use crate::settings;
use crate::site::Site;
use crate::sync::children::ALIVE;
use crate::sys::{self, FloatMode};
use crate::task::slabs;
use crate::thread::{Thread, report};

const PHASE: u64 = 1;

/// The size of the open team that the current task would start. It is one where that task must start a real team: if
/// its threads are to be bound, or if it has the workers for one anyway.
#[inline]
pub fn size(thread: &Thread) -> u32 {
    let icvs = thread.icvs();
    let mut size = icvs.num_threads.min(settings::get().threads_reserve.free_agent_limit(icvs.thread_limit) + 1);
    if icvs.dynamic {
        size = size.min(settings::get().usable_cpus);
    }
    let member = thread.member();
    let has_workers = member.own_team().is_some_and(|team| team.worker_count() + 1 >= size)
        && member.has_active_levels_below(icvs.max_active_levels);
    let is_barred = icvs.proc_bind != ProcBind::False || icvs.max_active_levels == 0;
    if has_workers || is_barred { 1 } else { size }
}

/// Starts a region of this member's open team, with `size` members. The caller then goes on to [`end`].
#[inline]
pub fn begin(thread: &'static Thread, size: u32, site: Site) {
    let member = thread.member();
    let kept = member.open_team.get().filter(|primary| primary.team.size() == size);
    let primary = kept.unwrap_or_else(|| resize(thread, size));
    let team = primary.team;
    team.set_up(thread, None);
    primary.assign_thread(Some(thread));
    team.own.region.store(team.own.region.load(Relaxed) + 2, Relaxed);
    if team.setup().traced {
        fork::report_fork(thread, primary, size, ParallelFlags::INVOKER_RUNTIME | ParallelFlags::OPEN, site);
    }
    primary.implicit_task().suspend(thread.recorded_task());
    enter(thread, primary);
}

#[cold]
fn resize(thread: &Thread, size: u32) -> &'static LocalMember {
    let member = thread.member();
    let primary = member.open_team.get().unwrap_or_else(|| {
        after_fork::follow_childs_mask(thread);
        let primary = Team::create(TeamKind::Active, Some(member));
        primary.team.is_open.store(true, Relaxed);
        primary.team.queues.expect_tasks(PHASE);
        primary.team.queues.door.add_host();
        primary.counters.start_region(PHASE);
        primary
    });
    member.open_team.set(Some(primary));
    primary.team.remove_seats();
    primary.team.admit(size - 1, size - 1);
    primary.team.size.store(size, Relaxed);
    primary
}

#[inline(always)]
fn enter(thread: &'static Thread, member: &'static LocalMember) {
    let setup = member.team.setup();
    member.implicit_task().restart(Some(setup.encountering), setup.icvs);
    if setup.traced {
        member.counters.region.set(member.team.own.region.load(Relaxed));
    }
    fork::begin_implicit_task(thread, member);
}

/// Ends the region, once its tasks have completed. The deque stays open, so the next region's pushes take no lock.
#[inline]
pub fn end(thread: &'static Thread) {
    let (primary, task) = (thread.member(), thread.task());
    let (Some(outer), Some(encountering)) = (primary.outer, task.suspended()) else { return };
    let traced = primary.team.setup().traced;
    if traced {
        join::close_traced_region(thread);
    }
    join::wait_for_descendants(thread);
    task.drop_graph(Some(thread));
    slabs::trim(thread);
    thread.switch_to(encountering);
    thread.member.set(outer);
    if traced {
        join::report_join(thread, primary);
    }
}

/// Hands a job to the guest that waits at a seat of `member`'s team. If there is none, it calls for one and returns false.
/// The job's first word is the address of what it will read first.
///
/// # Safety
/// The job can run as that guest's implicit task, until it is taken back or has finished. No other is offered there meanwhile.
#[inline]
pub unsafe fn offer(member: &LocalMember, seat: u32, job: Job) -> bool {
    let is_offered = member.team.member(seat).seat.offer(member.num, job.run as usize, job.words);
    if !is_offered {
        member.team.call_agent();
    }
    is_offered
}

/// Takes an offer back, unless the guest has taken it.
#[inline]
pub fn take_back(member: &LocalMember, seat: u32) -> bool {
    member.team.member(seat).seat.take_back()
}

/// Whether the guest has run the offer that it has taken. It then wakes the member that made it.
#[inline(always)]
pub fn has_finished(team: &Team, seat: u32) -> bool {
    team.member(seat).seat.has_finished()
}

/// Runs the job that is offered at this guest's seat, if it is still there. `prepare` comes first.
#[inline(always)]
pub(crate) fn run_offer(thread: &'static Thread, member: &LocalMember, prepare: impl FnOnce()) -> bool {
    // Those lines then come while this one is being taken.
    sys::prefetch_to_read(std::ptr::without_provenance(member.seat.peek()), 2);
    let Some((poster, function, words)) = member.seat.take() else { return false };
    prepare();
    let idle = thread.waiting.take();
    // SAFETY: the promise made to `offer`.
    unsafe { Job::from_message(function, &words).call(thread) };
    member.seat.open();
    thread.waiting.set(idle);
    fence(SeqCst);
    member.team.member(poster).thread().inspect(|poster| poster.wake());
    true
}

/// What a guest knows of the region that it is working for.
#[derive(Default)]
pub(crate) struct Attendance {
    /// The version of the team's setup that its implicit task has.
    version: Option<u32>,
    /// Under a tool, each run of tasks is an implicit task, and the region waits for its end.
    is_reported: bool,
}

impl Attendance {
    /// The guest holds some of the region's work, so the region is running.
    #[inline(always)]
    pub fn begin(&mut self, thread: &'static Thread, member: &'static LocalMember) {
        if self.version != Some(member.team.setup_version()) {
            self.begin_afresh(thread, member);
        }
    }

    #[inline(never)]
    fn begin_afresh(&mut self, thread: &'static Thread, member: &'static LocalMember) {
        let (team, setup) = (member.team, member.team.setup());
        self.version = Some(team.setup_version());
        if setup.float_mode != FloatMode::current() {
            setup.float_mode.apply();
        }
        if setup.traced {
            team.member(0).implicit_children().add_shared(ALIVE);
            self.is_reported = true;
        }
        // An idle thread shows a tool no task.
        let idle = thread.waiting.take();
        enter(thread, member);
        thread.waiting.set(idle);
    }

    /// The guest has run out of work.
    #[inline(always)]
    pub fn pause(&mut self, thread: &'static Thread) {
        if self.is_reported {
            *self = Self::default();
            Self::report_end(thread);
        }
    }

    #[inline(never)]
    fn report_end(thread: &'static Thread) {
        let (member, task) = (thread.member(), thread.task());
        let event = ImplicitTask::new(Endpoint::End, None, &task.data, 0, member.num as usize, TaskFlags::IMPLICIT);
        let idle = thread.waiting.take();
        report::send(thread, event);
        thread.waiting.set(idle);
        thread.switch_to(thread.home.implicit_task());
        let primary = member.team.member(0);
        primary.implicit_children().subtract(ALIVE, false);
        primary.thread().inspect(|thread| thread.wake());
    }
}
