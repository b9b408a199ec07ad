//! Parallel regions: fork and join.

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{
    Endpoint, FrameOwner, ImplicitTask, ParallelBegin, ParallelEnd, ParallelFlags, SyncKind, TaskFlags, ThreadState,
};

use super::member::Counters;
use super::{Member, Setup, Team, TeamKind};
use crate::icv::ProcBind;
use crate::mode;
use crate::site::Site;
use crate::sync::barrier;
use crate::sync::cursor::FIRST_UNIT;
use crate::sync::mailbox::CAPACITY;
use crate::sync::shape::Shape;
use crate::sys::FloatMode;
use crate::thread::Thread;
use crate::thread::wait::WaitSpec;

const JOIN: WaitSpec = WaitSpec::in_barrier(ThreadState::WaitBarrierImplicitParallel);

/// The clauses of a `parallel` construct.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParallelClauses {
    /// Zero if there is no such clause. A false `if` clause is one thread.
    pub num_threads: u32,
    /// The `proc_bind` clause.
    pub proc_bind: Option<ProcBind>,
}

/// What each member of a team runs. It is copied to each worker, and up to five words arrive with the signal itself.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// It must not unwind.
    pub run: unsafe fn(&'static Thread, &[usize]),
    /// Its arguments.
    pub words: &'a [usize],
}

impl<'a> Job<'a> {
    /// # Safety
    /// `run` is the address of a job's function.
    #[inline(always)]
    pub(crate) unsafe fn from_message(run: usize, words: &'a [usize]) -> Self {
        // SAFETY: the caller's promise.
        Self { run: unsafe { std::mem::transmute::<usize, unsafe fn(&'static Thread, &[usize])>(run) }, words }
    }

    /// # Safety
    /// As for [`Thread::parallel`].
    #[inline(always)]
    pub(super) unsafe fn call(self, thread: &'static Thread) {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(thread, self.words) }
    }
}

impl Thread {
    /// Runs a parallel region.
    ///
    /// # Safety
    /// `job.run` can be called with `job.words` on any thread, by several at once, until this returns.
    #[inline(always)]
    pub unsafe fn parallel(&'static self, clauses: ParallelClauses, job: Job, site: Site) {
        // SAFETY: the caller's promise. `join` waits for every worker.
        unsafe {
            self.fork(clauses, job, ParallelFlags::INVOKER_RUNTIME, site);
            job.call(self);
        }
        self.join();
    }

    /// Starts a region. The caller then does the primary thread's part, and calls [`Self::join`].
    ///
    /// # Safety
    /// As for [`Self::parallel`], until `join` returns.
    #[inline(always)]
    pub unsafe fn fork(&'static self, clauses: ParallelClauses, job: Job, invoker: ParallelFlags, site: Site) {
        let task = self.task();
        let icvs = task.icvs.get();
        let wanted = if clauses.num_threads == 0 { icvs.num_threads } else { clauses.num_threads };
        let is_active = wanted > 1 && self.member().has_active_levels_below(icvs.max_active_levels);
        if !(is_active && self.fork_active(wanted, clauses.proc_bind, job, invoker, site)) {
            self.fork_serial(wanted, invoker, site);
        }
    }

    /// Starts a region that only this thread runs. `requested` is the team size that tools are told was asked for.
    #[inline(always)]
    pub fn fork_serial(&'static self, requested: u32, invoker: ParallelFlags, site: Site) {
        let (member, task) = (self.member(), self.task());
        let primary = member
            .serial_team
            .get()
            .filter(|_| !self.acts_for_outer_task.get())
            .unwrap_or_else(|| self.new_serial_team());
        let team = primary.team;
        primary.assign_thread(Some(self));
        primary.start_region(primary.next_region(), Some(task), team.inherit(task.icvs.get()));
        if mode::is_traced() {
            self.report_fork(team, requested, invoker, site);
        }
        self.begin_implicit_task(primary);
    }

    /// Returns false if no second thread is to be had.
    #[inline(never)]
    fn fork_active(
        &'static self,
        wanted: u32,
        bind: Option<ProcBind>,
        job: Job,
        invoker: ParallelFlags,
        site: Site,
    ) -> bool {
        // A callback may have interrupted the start or end of this very team's region.
        if self.is_in_tool() {
            return false;
        }
        let Some(primary) = self.member().acquire_team(wanted, &self.icvs()) else { return false };
        let team = primary.team;
        team.set_up(self, bind);
        primary.assign_thread(Some(self));
        let region = primary.next_region();
        team.age_tokens(team.own.region.replace(region), region);
        if team.setup().traced {
            self.report_fork(team, wanted, invoker, site);
        }
        let mut room = [0];
        let job = if job.words.len() <= CAPACITY { job } else { team.shorten(job, &mut room) };
        barrier::fork(primary, region, job.run as usize, job.words);
        self.enter_team(primary, region, team.setup());
        true
    }

    /// A worker's part of a region. Returns the phase in which it ended.
    #[inline(always)]
    pub(crate) fn serve(&'static self, member: &'static Member, region: u64, job: Job, mode: FloatMode) -> u64 {
        let (team, shape) = (member.team, Shape::of(member.team.size()));
        let has_children = shape.may_have_children(member.num);
        if has_children {
            member.relay(region, job);
        }
        let setup = team.setup();
        if setup.float_mode != mode {
            setup.float_mode.apply();
        }
        self.enter_team(member, region, setup);
        let idle = self.waiting.take();
        // SAFETY: the caller of `fork` vouches for the job.
        unsafe { job.call(self) };
        self.end_implicit_task(setup.traced);
        if has_children {
            self.join_children();
        }
        let phase = member.phase();
        self.waiting.set(idle);
        if setup.traced {
            self.go_home();
        }
        barrier::finish(member, shape, &self.mailbox, region);
        phase
    }

    #[inline(always)]
    fn enter_team(&'static self, member: &'static Member, region: u64, setup: &Setup) {
        member.start_region(region, Some(setup.encountering), setup.icvs);
        if setup.bind != ProcBind::False || self.place.get().is_some() {
            self.take_place(member, setup);
        }
        self.begin_implicit_task(member);
    }

    #[inline(always)]
    fn begin_implicit_task(&'static self, member: &'static Member) {
        let task = member.implicit_task();
        let is_watched = mode::any(mode::TRACED | mode::DISPLAY_AFFINITY);
        if is_watched {
            task.data.set(0);
            task.code.set(0);
        }
        self.member.set(member);
        self.switch_to(task);
        if is_watched {
            self.report_implicit_task();
        }
    }

    #[inline(never)]
    fn report_implicit_task(&'static self) {
        let (member, team, task) = (self.member(), self.team(), self.task());
        if team.league().is_some() {
            return;
        }
        let (size, num) = (team.size() as usize, member.num as usize);
        let idle = self.waiting.take();
        self.send(ImplicitTask::new(Endpoint::Begin, Some(&team.data), &task.data, size, num, TaskFlags::IMPLICIT));
        self.waiting.set(idle);
        if mode::any(mode::DISPLAY_AFFINITY) {
            self.display_affinity_if_changed();
        }
    }

    /// Waits for the descendants of the implicit task, and frees what its constructs have left.
    #[inline(always)]
    pub(crate) fn settle_implicit_task(&'static self) {
        let task = self.task();
        self.wait(JOIN, || task.children.is_settled());
        self.member().close_deque();
        task.drop_graph();
        self.member().workshare.clear();
        self.records.trim();
    }

    #[inline(always)]
    fn end_implicit_task(&'static self, traced: bool) {
        if traced {
            self.close_traced_region();
        }
        self.settle_implicit_task();
    }

    /// Under a tool a region ends in a full barrier, so that each worker reports its end now and not at the next fork.
    #[inline(never)]
    fn close_traced_region(&'static self) {
        let (member, task) = (self.member(), self.task());
        let site = if member.num == 0 { member.team.own.site.get() } else { Site::default() };
        task.frame.clear_exit();
        self.break_after_body();
        self.close_open_work();
        if member.team.league().is_some() {
            return self.close_traced_league(site);
        }
        self.closing_barrier(SyncKind::BarrierImplicitParallel, site);
        self.send(ImplicitTask::new(Endpoint::End, None, &task.data, 0, member.num as usize, TaskFlags::IMPLICIT));
    }

    #[inline(always)]
    pub(super) fn closing_barrier(&'static self, kind: SyncKind, site: Site) {
        self.synchronize(kind, site, || self.meet_at_end(kind));
    }

    #[inline(always)]
    fn join_children(&'static self) {
        barrier::join(self.member(), |mailbox| self.wait_for_handover(JOIN, || !mailbox.is_busy()));
    }

    /// Ends the region that this thread has started, once all its members and tasks have finished.
    #[inline(always)]
    pub fn join(&'static self) {
        let (team, task) = (self.team(), self.task());
        let (Some(outer), Some(encountering)) = (team.parent, task.parent.get()) else { return };
        let traced = mode::is_traced();
        if team.kind == TeamKind::Active {
            self.join_active();
        } else {
            self.end_implicit_task(traced);
            team.reset_if_used();
        }
        self.switch_to(encountering);
        self.member.set(outer);
        if traced {
            self.report_join(team);
        }
    }

    #[inline(never)]
    fn join_active(&'static self) {
        let team = self.team();
        self.end_implicit_task(team.setup().traced);
        self.join_children();
        self.member().close_deque();
        team.reset_constructs(&self.member().counters);
        team.reset_if_used();
        team.release_team();
        if self.place.get().is_some() {
            self.unbind_if_asked();
        }
    }

    #[inline(never)]
    fn report_fork(&'static self, team: &Team, requested: u32, invoker: ParallelFlags, site: Site) {
        if self.is_in_tool() {
            return;
        }
        let (requested, kind) =
            team.league().map_or((requested, ParallelFlags::TEAM), |league| (league.size, ParallelFlags::LEAGUE));
        let (task, flags, codeptr) = (self.task(), invoker | kind, self.codeptr(site));
        team.own.site.set(self.lasting(site));
        team.own.flags.set(flags);
        team.data.set(0);
        // Where the program calls the body, the runtime has no frame between the two tasks.
        let is_split = invoker == ParallelFlags::INVOKER_PROGRAM;
        task.frame.set_enter(site.cfa, if is_split { FrameOwner::Application } else { FrameOwner::Runtime });
        self.send(ParallelBegin::new(&task.data, &task.frame, &team.data, requested as usize, flags, codeptr));
        self.break_at_fork(team);
    }

    #[inline(never)]
    fn report_join(&'static self, team: &Team) {
        if self.is_in_tool() {
            return;
        }
        let task = self.task();
        self.break_at_join(team);
        self.send(ParallelEnd::new(&team.data, &task.data, team.own.flags.get(), self.codeptr(team.own.site.get())));
        task.frame.clear_enter();
    }

    /// Says that the program itself calls the body of the current task, from the frame that made the call at `site`.
    #[inline(always)]
    pub fn program_calls_body(&self, site: Site) {
        if mode::is_traced() {
            self.task().frame.set_exit(site.cfa, FrameOwner::Application);
            self.break_before_own_body(site);
        }
    }
}

impl Thread {
    /// While it poses as an outer member, that member's own serial team may be in use.
    #[cold]
    fn new_serial_team(&self) -> &'static Member {
        let member = self.member();
        let kept = if self.acts_for_outer_task.get() { &member.spare_serial_team } else { &member.serial_team };
        let primary = kept.get().unwrap_or_else(|| Team::create(TeamKind::Serial, Some(member)));
        kept.set(Some(primary));
        primary
    }
}

impl Member {
    #[inline(never)]
    fn relay(&'static self, region: u64, job: Job) {
        barrier::fork(self, region, job.run as usize, job.words);
    }
}

impl Team {
    /// `primary` shows what the region has used, unless it was cancelled.
    #[inline(always)]
    fn reset_constructs(&self, primary: &Counters) {
        self.sync_line.cursor.reset();
        self.sync_line.stealing_loop.reset();
        if self.arrived_teams.load(Relaxed) != 0 {
            self.arrived_teams.store(0, Relaxed);
        }
        if primary.ordered_base.get() != FIRST_UNIT || self.is_cancelled() {
            self.ordered.reset();
        }
        if primary.counter_base.get() != 0 || self.is_cancelled() {
            self.chunk_counters.iter().for_each(|counter| counter.reset());
        }
    }

    /// Clears the flags that the region has raised. All its members have finished.
    #[inline(always)]
    pub(super) fn reset_if_used(&self) {
        if self.is_cancelled() {
            self.recover_from_cancellation();
        }
    }
}
