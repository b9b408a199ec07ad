//! `teams` regions, and the initial task of a target region that runs on the host.
//!
//! A league is carried by an ordinary team, whose members each run some of the league's teams, one after another.
//! Each of those is a nested initial team: levels start again at zero, and it is a contention group of its own.
//!
//! Tools see the carrier as the league, and a member's task as the initial task of the team that it is running.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omp_ompt::{CodePtr, Endpoint, ParallelFlags, SyncKind, TaskFlags};

use super::{Job, Member, ParallelClauses, Team, TeamKind};
use crate::icv::Icvs;
use crate::site::Site;
use crate::sync::word_lock::WordLock;
use crate::thread::Thread;
use crate::{mode, settings};

/// The clauses of a `teams` construct. Zero stands for one that is absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct TeamsClauses {
    /// The lower bound in `num_teams`.
    pub fewest: u32,
    /// The upper bound in `num_teams`.
    pub most: u32,
    /// The `thread_limit` clause.
    pub thread_limit: u32,
    /// Whether the teams must run one after another. It is no clause, but what libgomp does.
    pub in_turn: bool,
}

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

/// What the encountering member has decided about its `teams` region.
#[derive(Clone, Copy)]
pub(super) struct League {
    pub size: u32,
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
    pub(super) fn has_rivals(&self) -> bool {
        self.rank.get().of > 1
    }

    /// The lock for those reductions, which is the carrier's.
    pub(super) fn league_lock(&self) -> &WordLock {
        &self.parent.map_or(self, |member| member.team).reduction_lock
    }
}

impl Thread {
    /// The position of the current team in its league.
    pub fn rank(&self) -> Rank {
        self.team().contention_group().rank.get()
    }

    /// Runs a `teams` region, with `job` as the body of each team's initial thread.
    ///
    /// # Safety
    /// As for [`Self::parallel`].
    pub unsafe fn teams(&'static self, clauses: TeamsClauses, job: Job, site: Site) {
        unsafe fn carry(thread: &'static Thread, words: &[usize]) {
            // SAFETY: the encountering thread keeps the job until the region ends, and its caller vouches for it.
            let job = unsafe { &*(words[0] as *const Job) };
            thread.begin_team(thread.member().num);
            loop {
                // SAFETY: as above.
                unsafe { (job.run)(thread, job.words) };
                if !thread.move_to_next_team() {
                    break;
                }
            }
        }
        let (league, carriers) = self.plan_league(clauses);
        let clauses = ParallelClauses { num_threads: carriers, proc_bind: Some(settings::get().league_bind) };
        let member = self.member();
        member.league.set(Some(league));
        // SAFETY: the caller's promise.
        unsafe { self.parallel(clauses, Job { run: carry, words: &[&raw const job as usize] }, site) };
        member.league.set(None);
    }

    /// Starts the first team of a league whose bodies the program itself calls, all on this thread.
    pub fn begin_teams_in_turn(&'static self, clauses: TeamsClauses, site: Site) {
        self.member().league.set(Some(self.plan_league(clauses).0));
        self.fork_serial(1, ParallelFlags::INVOKER_PROGRAM, site);
        self.begin_team(0);
    }

    /// Ends the current team of such a league and starts the next. After the last, ends the league and returns false.
    pub fn next_team_in_turn(&'static self) -> bool {
        let has_next = self.move_to_next_team();
        if !has_next {
            self.join();
            self.member().league.set(None);
        }
        has_next
    }

    /// Also returns how many teams should run at once.
    fn plan_league(&self, clauses: TeamsClauses) -> (League, u32) {
        let mut icvs = self.icvs();
        let budget = positive(settings::get().league_threads).unwrap_or(icvs.num_threads);
        let budget = self.member().enclosing().fold(budget, |left, member| left / member.team.size()).max(1);
        let limit = positive(clauses.thread_limit).or(positive(TEAMS_THREAD_LIMIT.get()));
        icvs.thread_limit = limit.unwrap_or(icvs.thread_limit).min(i32::MAX as u32);
        let at_once = (budget / limit.map_or(1, |limit| limit.min(icvs.num_threads))).max(1);
        let at_once = if clauses.in_turn { 1 } else { at_once };
        let size = match positive(clauses.most) {
            Some(most) => at_once.max(positive(clauses.fewest).unwrap_or(most)).min(most),
            None => NUM_TEAMS.get().max(1),
        };
        self.member().last_league_size.set(size);
        (League { size, budget, icvs }, at_once.min(size))
    }

    /// The current team is a carrier.
    fn begin_team(&'static self, num: u32) {
        let (carrier, task) = (self.team(), self.task());
        let League { size, budget, mut icvs } = carrier.league().expect("only a carrier starts a league's teams");
        icvs.num_threads = icvs.num_threads.min(budget / carrier.size()).min(icvs.thread_limit).max(1);
        let member = self.member().initial_team();
        member.team.rank.set(Rank { num, of: size });
        if mode::is_traced() {
            task.flags.set(TaskFlags::INITIAL);
            task.data.set(0);
            let (size, num) = (size as usize, num as usize);
            emit!(ImplicitTask(Endpoint::Begin, Some(&carrier.data), &task.data, size, num, TaskFlags::INITIAL));
            emit!(ParallelBegin(&task.data, &task.frame, &member.team.data, 1, TEAM_REGION, CodePtr::NONE));
        }
        self.enter_initial_team(member, icvs, TaskFlags::IMPLICIT);
    }

    /// Returns false, back in the carrier, if the team that has ended was this member's last.
    fn move_to_next_team(&'static self) -> bool {
        let team = self.team();
        self.arrive_in_league();
        self.leave_initial_team();
        emit!(ParallelEnd(&team.data, &self.task().data, TEAM_REGION, CodePtr::NONE));
        let Rank { num, of } = team.rank.get();
        let next = num.checked_add(self.team().size()).filter(|&next| next < of);
        if let Some(next) = next {
            self.report_team_end();
            self.begin_team(next);
        }
        next.is_some()
    }

    /// Under a tool, a carrier's members end with this, and not as a parallel region's do.
    pub(super) fn close_traced_league(&'static self, site: Site) {
        if self.team().size() > 1 {
            self.closing_barrier(SyncKind::BarrierTeams, site);
        }
        self.report_team_end();
        self.task().flags.set(TaskFlags::IMPLICIT);
    }

    fn report_team_end(&self) {
        let num = || self.member().num_for_tools();
        emit!(ImplicitTask(Endpoint::End, Some(&self.team().data), &self.task().data, 0, num(), TaskFlags::INITIAL));
    }

    /// Runs `body` as the initial task of a target region: outside any region, and with the initial ICVs.
    pub fn run_initial_task(&'static self, body: impl FnOnce()) {
        let member = self.member().initial_team();
        member.team.rank.set(Rank::ALONE);
        self.enter_initial_team(member, settings::get().icvs, TaskFlags::INITIAL);
        body();
        self.leave_initial_team();
    }

    /// Applies the `thread_limit` clause of a target construct to the current task. Zero changes nothing.
    pub fn limit_threads(&self, limit: u32) {
        if limit > 0 {
            self.update_icvs(|icvs| icvs.thread_limit = limit.min(i32::MAX as u32));
        }
    }

    fn enter_initial_team(&'static self, member: &'static Member, icvs: Icvs, kind: TaskFlags) {
        let task = member.implicit_task();
        member.assign_thread(Some(self));
        member.start_region(member.next_region(), Some(self.task()), icvs);
        member.placement.set(self.member().placement());
        task.flags.set(kind);
        task.data.set(0);
        self.member.set(member);
        self.switch_to(task);
        self.report_initial_team(Endpoint::Begin);
    }

    fn leave_initial_team(&'static self) {
        let (team, task) = (self.team(), self.task());
        let (Some(outer), Some(encountering)) = (team.parent, task.parent.get()) else { return };
        // Where the program itself calls the body, this is the first sign that it has returned.
        task.frame.clear_exit();
        self.close_open_work();
        self.settle_implicit_task();
        team.reset_if_used();
        self.report_initial_team(Endpoint::End);
        self.switch_to(encountering);
        self.member.set(outer);
    }

    fn report_initial_team(&self, endpoint: Endpoint) {
        let (task, begins) = (self.task(), endpoint == Endpoint::Begin);
        let is_initial = task.flags() == TaskFlags::INITIAL;
        let region = (begins || is_initial).then_some(&self.team().data);
        emit!(ImplicitTask(endpoint, region, &task.data, begins.into(), is_initial.into(), task.flags()));
    }
}

/// The region of one thread that tools see inside each team. Those written for libomp count on it.
const TEAM_REGION: ParallelFlags = ParallelFlags::INVOKER_RUNTIME.union(ParallelFlags::TEAM);

impl Member {
    /// Its thread number, or in a carrier the number of the team that it is running.
    pub(crate) fn num_for_tools(&self) -> usize {
        let running = self.initial_team.get().filter(|_| self.team.league().is_some());
        running.map_or(self.num, |member| member.team.rank.get().num) as usize
    }

    /// The member of the initial team that this one starts, with no tool data.
    fn initial_team(&'static self) -> &'static Member {
        let member = self.initial_team.get().unwrap_or_else(|| Team::create(TeamKind::Initial, Some(self)));
        self.initial_team.set(Some(member));
        member.team.data.set(0);
        member
    }
}
