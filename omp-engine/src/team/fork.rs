//! The start of a parallel region, on the primary thread and on a worker.

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{Endpoint, FrameOwner, ImplicitTask, ParallelBegin, ParallelFlags, TaskFlags};

use super::join::{end_implicit_task, join, join_children};
use super::{Job, LocalMember, Setup, SharedMember, Team, TeamKind, placement};
use crate::icv::ProcBind;
use crate::mode;
use crate::site::Site;
use crate::sync::mailbox::CAPACITY;
use crate::sync::shape::Shape;
use crate::sync::tree;
use crate::sys::FloatMode;
use crate::thread::{Thread, debugger, report, wait, worker};

/// The clauses of a `parallel` construct.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParallelClauses {
    /// Zero if there is no such clause. A false `if` clause is one thread.
    pub num_threads: u32,
    /// The `proc_bind` clause.
    pub proc_bind: Option<ProcBind>,
}

/// Runs a parallel region.
///
/// # Safety
/// `job.run` can be called with `job.words` on any thread, by several concurrently, until this returns.
#[inline(always)]
pub unsafe fn run(thread: &'static Thread, clauses: ParallelClauses, job: Job, site: Site) {
    // SAFETY: the caller's promise. `join` waits for every worker.
    unsafe {
        fork(thread, clauses, job, ParallelFlags::INVOKER_RUNTIME, site);
        job.call(thread);
    }
    join(thread);
}

/// Starts a region. The caller then does the primary thread's part, and calls [`join`].
///
/// # Safety
/// As for [`run`], until `join` returns.
#[inline(always)]
pub unsafe fn fork(thread: &'static Thread, clauses: ParallelClauses, job: Job, invoker: ParallelFlags, site: Site) {
    let task = thread.task();
    let icvs = task.icvs().get();
    let wanted = if clauses.num_threads == 0 { icvs.num_threads } else { clauses.num_threads };
    let is_active = wanted > 1 && thread.member().has_active_levels_below(icvs.max_active_levels);
    if !(is_active && fork_active(thread, wanted, clauses.proc_bind, job, invoker, site)) {
        fork_serial(thread, wanted, invoker, site);
    }
}

/// Starts a region that only this thread runs. `requested` is the team size that tools are told was asked for.
#[inline(always)]
pub fn fork_serial(thread: &'static Thread, requested: u32, invoker: ParallelFlags, site: Site) {
    let primary = prepare_serial_team(thread);
    if mode::is_traced() {
        report_fork(thread, primary, requested, invoker, site);
    }
    begin_implicit_task(thread, primary);
}

#[inline(always)]
pub(super) fn prepare_serial_team(thread: &'static Thread) -> &'static LocalMember {
    let (member, task) = (thread.member(), thread.task());
    let primary = member
        .serial_team
        .get()
        .filter(|_| !thread.acts_for_outer_task.get())
        .unwrap_or_else(|| new_serial_team(thread));
    let team = primary.team;
    primary.assign_thread(Some(thread));
    primary.start_region(primary.next_region(), Some(task.share()), team.inherit(task.icvs().get()));
    primary.implicit_task().suspend(task);
    primary
}

/// Returns false if no second thread is to be had.
#[inline(never)]
fn fork_active(
    thread: &'static Thread,
    wanted: u32,
    bind: Option<ProcBind>,
    job: Job,
    invoker: ParallelFlags,
    site: Site,
) -> bool {
    // A callback may have interrupted the start or end of this very team's region.
    if thread.inside_tool.get() {
        return false;
    }
    let Some(primary) = thread.member().acquire_team(thread, wanted, &thread.icvs()) else { return false };
    let team = primary.team;
    team.set_up(thread, bind);
    primary.assign_thread(Some(thread));
    let region = primary.next_region();
    team.age_tokens(team.own.region.load(Relaxed), region);
    team.own.region.store(region, Relaxed);
    if team.setup().traced {
        report_fork(thread, primary, wanted, invoker, site);
    }
    let mut room = [0];
    let job = if job.words.len() <= CAPACITY { job } else { team.shorten(job, &mut room) };
    tree::fork(&primary.shared, region, job.run as usize, job.words);
    primary.implicit_task().suspend(thread.recorded_task());
    enter_team(thread, primary, region, team.setup());
    true
}

/// A worker's part of a region. Returns the phase in which it ended.
#[inline(always)]
pub(crate) fn serve(
    thread: &'static Thread,
    member: &'static LocalMember,
    region: u64,
    job: Job,
    mode: FloatMode,
) -> u64 {
    let (team, shape) = (member.team, Shape::of(member.team.size()));
    let has_children = shape.may_have_children(member.num);
    if has_children {
        member.relay(region, job);
    }
    let setup = team.setup();
    if setup.float_mode != mode {
        setup.float_mode.apply();
    }
    enter_team(thread, member, region, setup);
    let idle = thread.waiting.take();
    // SAFETY: the caller of `fork` vouches for the job.
    unsafe { job.call(thread) };
    end_implicit_task(thread, setup.traced);
    if has_children {
        join_children(thread);
    }
    let phase = member.phase();
    thread.waiting.set(idle);
    if setup.traced {
        wait::note_teammates(thread);
        worker::go_home(thread);
    }
    tree::finish(&member.shared, shape, &thread.mailbox, region);
    phase
}

#[inline(always)]
fn enter_team(thread: &'static Thread, member: &'static LocalMember, region: u64, setup: &Setup) {
    member.start_region(region, Some(setup.encountering), setup.icvs);
    if setup.bind != ProcBind::False || thread.place.get().is_some() {
        placement::take_place(thread, member, setup);
    }
    begin_implicit_task(thread, member);
}

#[inline(always)]
pub(super) fn begin_implicit_task(thread: &'static Thread, member: &'static LocalMember) {
    let task = member.implicit_task();
    let is_watched = mode::any(mode::TRACED | mode::DISPLAY_AFFINITY);
    if is_watched {
        task.data.set(0);
        task.code().set(0);
    }
    thread.member.set(member);
    thread.switch_to(task);
    if is_watched {
        report_implicit_task(thread);
    }
}

#[inline(never)]
fn report_implicit_task(thread: &'static Thread) {
    let (member, team, task) = (thread.member(), thread.team(), thread.task());
    if team.league().is_some() {
        return;
    }
    let (size, num) = (team.size() as usize, member.num as usize);
    let idle = thread.waiting.take();
    report::send(
        thread,
        ImplicitTask::new(Endpoint::Begin, Some(&team.data), &task.data, size, num, TaskFlags::IMPLICIT),
    );
    thread.waiting.set(idle);
    if mode::any(mode::DISPLAY_AFFINITY) {
        placement::display_if_changed(thread);
    }
}

#[inline(never)]
pub(super) fn report_fork(
    thread: &'static Thread,
    primary: &'static LocalMember,
    requested: u32,
    invoker: ParallelFlags,
    site: Site,
) {
    if thread.inside_tool.get() {
        return;
    }
    let team = primary.team;
    let (requested, kind) =
        team.league().map_or((requested, ParallelFlags::TEAM), |league| (league.size, ParallelFlags::LEAGUE));
    let (task, flags, codeptr) = (thread.task(), invoker | kind, report::codeptr(thread, site));
    primary.fork_event.set((report::lasting_site(thread, site), flags));
    team.data.set(0);
    // Where the program calls the body, the runtime has no frame between the two tasks.
    let is_split = invoker == ParallelFlags::INVOKER_PROGRAM;
    task.frame.set_enter(site.cfa, if is_split { FrameOwner::Application } else { FrameOwner::Runtime });
    report::send(thread, ParallelBegin::new(&task.data, &task.frame, &team.data, requested as usize, flags, codeptr));
    debugger::at_fork(thread, primary);
}

/// Says that the program itself calls the body of the current task, from the frame that made the call at `site`.
#[inline(always)]
pub fn program_calls_body(thread: &Thread, site: Site) {
    if mode::is_traced() {
        thread.task().frame.set_exit(site.cfa, FrameOwner::Application);
        debugger::before_own_body(thread, site);
    }
}

/// While the thread acts for a task of an outer member, that member's own serial team may be in use.
#[cold]
fn new_serial_team(thread: &Thread) -> &'static LocalMember {
    let member = thread.member();
    let kept = if thread.acts_for_outer_task.get() { &member.spare_serial_team } else { &member.serial_team };
    let primary = kept.get().unwrap_or_else(|| Team::create(TeamKind::Serial, Some(member)));
    kept.set(Some(primary));
    primary
}

impl SharedMember {
    #[inline(never)]
    fn relay(&'static self, region: u64, job: Job) {
        tree::fork(self, region, job.run as usize, job.words);
    }
}
