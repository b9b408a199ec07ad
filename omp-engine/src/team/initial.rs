//! Nested initial tasks: a team of a league, or a target region that runs on this process's threads.
//!
//! Each has a team of one in which levels start again at zero, and is a contention group of its own.

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{Endpoint, TaskFlags};

use super::{LocalMember, Rank, Team, TeamKind, join};
use crate::icv::Icvs;
use crate::settings;
use crate::task::taskwait;
use crate::thread::Thread;
use crate::workshare::Workshare;

/// Runs `body` as the initial task of a target region: outside any region, and with the initial ICVs.
pub fn run_task(thread: &'static Thread, body: impl FnOnce()) {
    let member = thread.member().initial_team(Rank::ALONE);
    enter(thread, member, settings::get().icvs, TaskFlags::INITIAL);
    body();
    leave(thread);
}

/// Runs the body of the current task, a deferred target task, in a team of one. The program may call its region right
/// there, and a loop or a barrier in that must not bind to the task's own team, where this thread may be a guest.
///
/// The task stays the current one, since an offload library reports its events for it.
pub fn in_lent_team(thread: &'static Thread, body: impl FnOnce()) {
    let (task, outer) = (thread.task(), thread.member());
    let member = outer.initial_team(Rank::ALONE);
    member.assign_thread(Some(thread));
    member.start_region(member.next_region(), Some(task.share()), thread.icvs());
    member.placement.set(outer.placement());
    member.team.data.set(outer.team.data.get());
    member.team.is_lent.store(true, Relaxed);
    thread.member.set(member);
    body();
    Workshare::close(thread);
    taskwait::for_subtree(thread);
    member.close_deque();
    member.workshare.clear();
    member.team.reset_if_used();
    thread.member.set(outer);
    member.team.is_lent.store(false, Relaxed);
}

/// Applies the `thread_limit` clause of a target construct to the current task. Zero changes nothing.
pub fn limit_threads(thread: &Thread, limit: u32) {
    if limit > 0 {
        thread.update_icvs(|icvs| icvs.thread_limit = limit.min(i32::MAX as u32));
    }
}

/// Makes `member`, from [`LocalMember::initial_team`], the current one.
pub(super) fn enter(thread: &'static Thread, member: &'static LocalMember, icvs: Icvs, kind: TaskFlags) {
    let task = member.implicit_task();
    member.assign_thread(Some(thread));
    member.start_region(member.next_region(), Some(thread.task().share()), icvs);
    task.suspend(thread.task());
    member.placement.set(thread.member().placement());
    task.set_kind(kind);
    task.data.set(0);
    thread.member.set(member);
    thread.switch_to(task);
    report_task(thread, Endpoint::Begin);
}

/// Ends what [`enter`] has begun.
pub(super) fn leave(thread: &'static Thread) {
    let (team, task) = (thread.team(), thread.task());
    let (Some(outer), Some(encountering)) = (thread.member().outer, task.suspended()) else { return };
    // Where the program itself calls the body, this is the first sign that it has returned.
    task.frame.clear_exit();
    Workshare::close(thread);
    join::settle_implicit_task(thread);
    team.reset_if_used();
    report_task(thread, Endpoint::End);
    thread.switch_to(encountering);
    thread.member.set(outer);
}

fn report_task(thread: &Thread, endpoint: Endpoint) {
    let (task, begins) = (thread.task(), endpoint == Endpoint::Begin);
    let is_initial = task.flags() == TaskFlags::INITIAL;
    let region = (begins || is_initial).then_some(&thread.team().data);
    emit!(ImplicitTask(endpoint, region, &task.data, begins.into(), is_initial.into(), task.flags()));
}

impl LocalMember {
    /// The member of the initial team that this one starts, with no tool data.
    pub(super) fn initial_team(&'static self, rank: Rank) -> &'static LocalMember {
        let member = self.initial_team.get().unwrap_or_else(|| Team::create(TeamKind::Initial, Some(self)));
        self.initial_team.set(Some(member));
        member.team.data.set(0);
        // SAFETY: no region of that team is running, so no other thread can reach it.
        unsafe { member.team.rank.set(rank) };
        member
    }
}
