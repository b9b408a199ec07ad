//! Puts a member's thread on its place, and says where it is.

use std::cell::Cell;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::SyncKind;

use super::{Member, Rank, Setup};
use crate::affinity::{self, Placement, ThreadFacts};
use crate::icv::ProcBind;
use crate::machine::CpuSet;
use crate::thread::Thread;
use crate::{memory, settings};

impl Thread {
    #[inline(never)]
    pub(super) fn take_place(&self, member: &Member, setup: &Setup) {
        let placement = affinity::assign(setup.placement, setup.bind, member.team.size(), member.num);
        let old_places = [member.placement.replace(placement).place, self.place.get()];
        self.move_to(placement);
        if placement.place.is_some() && old_places != [placement.place; 2] {
            memory::move_here(self, &self.residence);
            memory::move_here(member, &member.residence);
        }
    }

    fn move_to(&self, placement: Placement) {
        if self.place.replace(placement.place) != placement.place {
            placement.place.map_or_else(affinity::unbind_current_thread, affinity::bind_current_thread);
        }
    }

    /// Calls `region` with these places, if any, as the partition, and then puts the thread back where it was.
    pub(crate) fn within_places(&self, places: Option<Range<u32>>, region: impl FnOnce()) {
        let (placement, place) = (&self.member().placed().placement, self.place.get());
        let outer = placement.get();
        if let Some(places) = places {
            placement.set(Placement { first: places.start, count: places.len() as u32, ..outer });
        }
        region();
        placement.set(outer);
        self.move_to(Placement { place, ..outer });
    }

    /// The place that it is bound to. An initial thread takes its place at its first active region, or else now.
    pub fn place(&self) -> Option<u32> {
        let bind = self.icvs().proc_bind;
        if self.place.get().is_none() && bind != ProcBind::False && !settings::get().unbinds_at_join {
            crate::lifecycle::fork::follow_childs_mask(self);
            self.move_to(affinity::assign(self.member().placement(), bind, 1, 0));
        }
        self.place.get()
    }

    /// Runs it on `cpus`, and stops the current task's regions from binding threads.
    pub fn leave_place(&self, cpus: &CpuSet) -> std::io::Result<()> {
        affinity::set_current_mask(cpus)?;
        self.place.set(None);
        self.update_icvs(|icvs| icvs.proc_bind = ProcBind::False);
        Ok(())
    }

    /// A bound primary thread has ended an active region.
    #[inline(never)]
    pub(super) fn unbind_if_asked(&self) {
        if settings::get().unbinds_at_join && !self.team().is_nested {
            self.move_to(Placement::default());
        }
    }

    /// Expands an affinity format for this thread.
    pub fn describe_affinity(&self, format: &str) -> String {
        self.place();
        let (member, team, rank) = (self.member(), self.team(), self.rank());
        let facts = ThreadFacts {
            team_num: rank.num,
            num_teams: rank.of,
            level: team.level,
            thread_num: member.num,
            num_threads: team.size(),
            ancestor_thread_num: team.parent.filter(|_| team.level > 0).map_or(-1, |parent| parent.num as i32),
        };
        affinity::format(format, &facts)
    }

    /// For `OMP_DISPLAY_AFFINITY`, as a region starts. If it is placed otherwise than the last that its primary thread
    /// started, every member prints its line, before any goes on.
    #[cold]
    pub(super) fn display_affinity_if_changed(&self) {
        thread_local!(static LAST: Cell<Option<Arrangement>> = const { Cell::new(None) });
        let (member, team) = (self.member(), self.team());
        let is_news = (member.num == 0).then(|| {
            let bind = (team.size() > 1).then(|| team.setup().bind);
            let now = Some((team.level, team.size(), self.rank(), member.placement(), bind));
            usize::from(LAST.replace(now) != now)
        });
        let thread = member.thread();
        is_news.inspect(|&is_news| team.sync_line.broadcast.store(is_news, Relaxed));
        if thread.meet(SyncKind::BarrierImplementation) && team.sync_line.broadcast.load(Relaxed) == 1 {
            let line = self.describe_affinity(&affinity::current_format()) + "\n";
            let _ = std::io::stdout().write_all(line.as_bytes());
        }
        thread.meet(SyncKind::BarrierImplementation);
    }
}

/// All that decides where a team's threads are: its level, size and rank, and its primary thread's place and policy.
type Arrangement = (u32, u32, Rank, Placement, Option<ProcBind>);
