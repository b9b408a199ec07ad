//! Puts a member's thread on its place, and says where it is.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::SyncKind;

use super::{League, LocalMember, Rank, Setup, after_fork, barrier};
use crate::affinity::{self, Placement, ThreadFacts};
use crate::icv::ProcBind;
use crate::machine::CpuSet;
use crate::thread::Thread;
use crate::{memory, settings};

#[inline(never)]
pub(super) fn take_place(thread: &Thread, member: &LocalMember, setup: &Setup) {
    let placement = affinity::assign(setup.placement, setup.bind, member.team.size(), member.num);
    let old_places = [member.placement.replace(placement).place, thread.place.get()];
    move_to(thread, placement);
    if placement.place.is_some() && old_places != [placement.place; 2] {
        memory::move_here(thread, &thread.backing);
        memory::move_here(member, &member.backing);
    }
}

fn move_to(thread: &Thread, placement: Placement) {
    if thread.place.get() != placement.place {
        thread.place.set(placement.place);
        placement.place.map_or_else(affinity::unbind_current_thread, affinity::bind_current_thread);
    }
}

/// Calls `region` with these places, if any, as the partition, and then puts the thread back where it was.
pub fn within_places(thread: &Thread, places: Option<Range<u32>>, region: impl FnOnce()) {
    let (placement, place) = (&thread.member().placed().placement, thread.place.get());
    let outer = placement.get();
    if let Some(places) = places {
        placement.set(Placement { first: places.start, count: places.len() as u32, ..outer });
    }
    region();
    placement.set(outer);
    move_to(thread, Placement { place, ..outer });
}

/// The place that it is bound to. An initial thread takes its place at its first active region, or else now.
pub fn current(thread: &Thread) -> Option<u32> {
    let bind = thread.icvs().proc_bind;
    if thread.place.get().is_none() && bind != ProcBind::False && !settings::get().unbinds_at_join {
        after_fork::follow_childs_mask(thread);
        move_to(thread, affinity::assign(thread.member().placement(), bind, 1, 0));
    }
    thread.place.get()
}

/// Runs it on `cpus`, and stops the current task's regions from binding threads.
pub fn leave_place(thread: &Thread, cpus: &CpuSet) -> std::io::Result<()> {
    affinity::set_current_mask(cpus)?;
    thread.place.set(None);
    thread.update_icvs(|icvs| icvs.proc_bind = ProcBind::False);
    Ok(())
}

/// A bound primary thread has ended an active region.
#[inline(never)]
pub(super) fn unbind_if_asked(thread: &Thread) {
    if settings::get().unbinds_at_join && !thread.team().is_nested {
        move_to(thread, Placement::default());
    }
}

/// Expands an affinity format for this thread.
pub fn describe(thread: &Thread, format: &str) -> String {
    current(thread);
    let (member, team, rank) = (thread.member(), thread.team(), League::rank(thread));
    let facts = ThreadFacts {
        team_num: rank.num,
        num_teams: rank.of,
        level: team.level,
        thread_num: member.thread_num(),
        num_threads: team.size(),
        ancestor_thread_num: team.parent.filter(|_| team.level > 0).map_or(-1, |parent| parent.thread_num()),
    };
    affinity::format(format, &facts)
}

/// For `OMP_DISPLAY_AFFINITY`, as a region starts. If it is placed otherwise than the last that its primary thread
/// started, every member prints its line, before any goes on.
#[cold]
pub(super) fn display_if_changed(thread: &Thread) {
    thread_local!(static LAST: Cell<Option<Arrangement>> = const { Cell::new(None) });
    let (member, team) = (thread.member(), thread.team());
    let is_news = (member.num == 0).then(|| {
        let bind = (team.size() > 1).then(|| team.setup().bind);
        let now = Some((team.level, team.size(), League::rank(thread), member.placement(), bind));
        usize::from(LAST.replace(now) != now)
    });
    let thread = thread.as_static();
    is_news.inspect(|&is_news| team.sync_line.broadcast.store(is_news, Relaxed));
    if barrier::meet(thread, SyncKind::BarrierImplementation) && team.sync_line.broadcast.load(Relaxed) == 1 {
        let line = describe(thread, &affinity::current_format()) + "\n";
        let _ = std::io::stdout().write_all(line.as_bytes());
    }
    barrier::meet(thread, SyncKind::BarrierImplementation);
}

/// All that decides where a team's threads are: its level, size and rank, and its primary thread's place and policy.
type Arrangement = (u32, u32, Rank, Placement, Option<ProcBind>);
