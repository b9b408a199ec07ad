//! The end of a parallel region.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{Endpoint, ImplicitTask, ParallelEnd, SyncKind, TaskFlags, ThreadState};

use super::{Counters, LocalMember, Team, TeamKind, barrier, placement};
use crate::mode;
use crate::site::Site;
use crate::sync::cursor::FIRST_UNIT;
use crate::sync::tree;
use crate::task::slabs;
use crate::thread::wait::{self, WaitSpec};
use crate::thread::{Thread, debugger, report};
use crate::workshare::Workshare;

const JOIN: WaitSpec = WaitSpec::in_barrier(ThreadState::WaitBarrierImplicitParallel);

#[inline(always)]
pub(super) fn wait_for_descendants(thread: &'static Thread) {
    let task = thread.task();
    wait::until(thread, JOIN, || task.children.is_settled());
}

/// Waits for the descendants of the implicit task, and frees what its constructs have left.
#[inline(always)]
pub(crate) fn settle_implicit_task(thread: &'static Thread) {
    let task = thread.task();
    wait_for_descendants(thread);
    thread.member().close_deque();
    task.drop_graph(Some(thread));
    thread.member().workshare.clear();
    slabs::trim(thread);
}

#[inline(always)]
pub(super) fn end_implicit_task(thread: &'static Thread, traced: bool) {
    if traced {
        close_traced_region(thread);
    }
    settle_implicit_task(thread);
}

/// Under a tool a region ends in a full barrier, so that each worker reports its end now and not at the next fork.
#[inline(never)]
pub(super) fn close_traced_region(thread: &'static Thread) {
    let (member, task) = (thread.member(), thread.task());
    let site = if member.num == 0 { member.fork_event.get().0 } else { Site::default() };
    task.frame.clear_exit();
    debugger::after_body(thread);
    Workshare::close(thread);
    #[cfg(feature = "c-abi")]
    if member.team.league().is_some() {
        return super::League::close_traced(thread, site);
    }
    closing_barrier(thread, SyncKind::BarrierImplicitParallel, site);
    report::send(
        thread,
        ImplicitTask::new(Endpoint::End, None, &task.data, 0, member.num as usize, TaskFlags::IMPLICIT),
    );
}

#[inline(always)]
pub(super) fn closing_barrier(thread: &'static Thread, kind: SyncKind, site: Site) {
    let meet =
        || if thread.team().is_open() { wait_for_descendants(thread) } else { barrier::meet_at_end(thread, kind) };
    report::sync_region(thread, kind, site, meet);
}

#[inline(always)]
pub(super) fn join_children(thread: &'static Thread) {
    tree::join(&thread.member().shared, |mailbox| wait::for_handover(thread, JOIN, || !mailbox.is_busy()));
}

/// Ends the region that this thread has started, once all its members and tasks have finished.
#[inline(always)]
pub fn join(thread: &'static Thread) {
    let (primary, team) = (thread.member(), thread.team());
    let (Some(outer), Some(encountering)) = (primary.outer, thread.task().suspended()) else { return };
    let traced = mode::is_traced();
    if team.kind == TeamKind::Active {
        join_active(thread);
    } else {
        end_implicit_task(thread, traced);
        team.reset_if_used();
    }
    thread.switch_to(encountering);
    thread.member.set(outer);
    if traced {
        report_join(thread, primary);
    }
}

#[inline(never)]
fn join_active(thread: &'static Thread) {
    let team = thread.team();
    end_implicit_task(thread, team.setup().traced);
    join_children(thread);
    thread.member().close_deque();
    team.reset_constructs(&thread.member().counters);
    team.reset_if_used();
    team.release_team();
    if thread.place.get().is_some() {
        placement::unbind_if_asked(thread);
    }
}

#[inline(never)]
pub(super) fn report_join(thread: &'static Thread, primary: &'static LocalMember) {
    if thread.inside_tool.get() {
        return;
    }
    let (task, (site, flags)) = (thread.task(), primary.fork_event.get());
    debugger::at_join(thread, primary);
    report::send(thread, ParallelEnd::new(&primary.team.data, &task.data, flags, report::codeptr(thread, site)));
    task.frame.clear_enter();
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
