//! Planning a league, and running its teams. The Rust API has no such construct.

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{CodePtr, Endpoint, ParallelFlags, SyncKind, TaskFlags};

use super::{League, NUM_TEAMS, Rank, TEAMS_THREAD_LIMIT, positive};
use crate::site::Site;
use crate::team::{Job, LocalMember, ParallelClauses, fork, initial, join, reduction};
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

impl League {
    /// Runs a `teams` region, with `job` as the body of each team's initial thread.
    ///
    /// # Safety
    /// As for `fork::run`.
    pub unsafe fn run(thread: &'static Thread, clauses: TeamsClauses, job: Job, site: Site) {
        unsafe fn carry(thread: &'static Thread, words: &[usize]) {
            // SAFETY: the encountering thread keeps the job until the region ends, and its caller vouches for it.
            let job = unsafe { &*(words[0] as *const Job) };
            League::begin_team(thread, thread.member().num);
            loop {
                // SAFETY: as above.
                unsafe { (job.run)(thread, job.words) };
                if !League::move_to_next_team(thread) {
                    break;
                }
            }
        }
        let (league, carriers) = League::plan(thread, clauses);
        let clauses = ParallelClauses { num_threads: carriers, proc_bind: Some(settings::get().league_bind) };
        let member = thread.member();
        member.set_league(Some(league));
        // SAFETY: the caller's promise.
        unsafe { fork::run(thread, clauses, Job { run: carry, words: &[&raw const job as usize] }, site) };
        member.set_league(None);
    }

    /// Starts the first team of a league whose bodies the program itself calls, all on this thread.
    pub fn begin_in_turn(thread: &'static Thread, clauses: TeamsClauses, site: Site) {
        thread.member().set_league(Some(League::plan(thread, clauses).0));
        fork::fork_serial(thread, 1, ParallelFlags::INVOKER_PROGRAM, site);
        League::begin_team(thread, 0);
    }

    /// Ends the current team of such a league and starts the next. After the last, ends the league and returns false.
    pub fn next_in_turn(thread: &'static Thread) -> bool {
        let has_next = League::move_to_next_team(thread);
        if !has_next {
            join::join(thread);
            thread.member().set_league(None);
        }
        has_next
    }

    /// Also returns how many teams should run concurrently.
    fn plan(thread: &Thread, clauses: TeamsClauses) -> (League, u32) {
        let mut icvs = thread.icvs();
        let budget = positive(settings::get().league_threads).unwrap_or(icvs.num_threads);
        let budget = thread.member().enclosing().fold(budget, |left, member| left / member.team.size()).max(1);
        let limit = positive(clauses.thread_limit).or(positive(TEAMS_THREAD_LIMIT.get()));
        icvs.thread_limit = limit.unwrap_or(icvs.thread_limit).min(i32::MAX as u32);
        let concurrent = (budget / limit.map_or(1, |limit| limit.min(icvs.num_threads))).max(1);
        let concurrent = if clauses.in_turn { 1 } else { concurrent };
        let size = match positive(clauses.most) {
            Some(most) => concurrent.max(positive(clauses.fewest).unwrap_or(most)).min(most),
            None => NUM_TEAMS.get().max(1),
        };
        thread.member().last_league_size.set(size);
        (League { size, budget, icvs }, concurrent.min(size))
    }

    /// The current team is a carrier.
    fn begin_team(thread: &'static Thread, num: u32) {
        let (carrier, task) = (thread.team(), thread.task());
        let League { size, budget, mut icvs } = carrier.league().expect("only a carrier starts a league's teams");
        icvs.num_threads = icvs.num_threads.min(budget / carrier.size()).min(icvs.thread_limit).max(1);
        let member = thread.member().initial_team(Rank { num, of: size });
        thread.member().league_team.store(num, Relaxed);
        if mode::is_traced() {
            task.set_kind(TaskFlags::INITIAL);
            task.data.set(0);
            let (size, num) = (size as usize, num as usize);
            emit!(ImplicitTask(Endpoint::Begin, Some(&carrier.data), &task.data, size, num, TaskFlags::INITIAL));
            emit!(ParallelBegin(&task.data, &task.frame, &member.team.data, 1, TEAM_REGION, CodePtr::NONE));
        }
        initial::enter(thread, member, icvs, TaskFlags::IMPLICIT);
    }

    /// Returns false, back in the carrier, if the team that has ended was this member's last.
    fn move_to_next_team(thread: &'static Thread) -> bool {
        let team = thread.team();
        reduction::arrive_in_league(thread);
        initial::leave(thread);
        emit!(ParallelEnd(&team.data, &thread.task().data, TEAM_REGION, CodePtr::NONE));
        let Rank { num, of } = team.rank.get();
        let next = num.checked_add(thread.team().size()).filter(|&next| next < of);
        if let Some(next) = next {
            League::report_team_end(thread);
            League::begin_team(thread, next);
        }
        next.is_some()
    }

    /// Under a tool, a carrier's members end with this, and not as a parallel region's do.
    pub(crate) fn close_traced(thread: &'static Thread, site: Site) {
        if thread.team().size() > 1 {
            join::closing_barrier(thread, SyncKind::BarrierTeams, site);
        }
        League::report_team_end(thread);
        thread.task().set_kind(TaskFlags::IMPLICIT);
    }

    fn report_team_end(thread: &Thread) {
        let num = || thread.member().num_for_tools();
        emit!(ImplicitTask(
            Endpoint::End,
            Some(&thread.team().data),
            &thread.task().data,
            0,
            num(),
            TaskFlags::INITIAL
        ));
    }
}

/// The region of one thread that tools see inside each team. Those written for libomp count on it.
const TEAM_REGION: ParallelFlags = ParallelFlags::INVOKER_RUNTIME.union(ParallelFlags::TEAM);

impl LocalMember {
    fn set_league(&self, league: Option<League>) {
        // SAFETY: only the members of a region that this one has started read it, and none is running.
        unsafe { self.league.set(league) }
    }
}
