//! Puts a member's thread on its place, and says where it is.

use std::cell::RefCell;
use std::io::Write;

use super::{Member, Setup};
use crate::affinity::{self, Placement, ThreadFacts};
use crate::icv::ProcBind;
use crate::machine::CpuSet;
use crate::settings;
use crate::thread::Thread;

impl Thread {
    #[inline(never)]
    pub(super) fn take_place(&self, member: &Member, setup: &Setup) {
        let placement = affinity::assign(setup.placement, setup.bind, member.team.size(), member.num);
        member.placement.set(placement);
        self.move_to(placement);
    }

    fn move_to(&self, placement: Placement) {
        if self.place.replace(placement.place) != placement.place {
            placement.place.map_or_else(affinity::unbind_current_thread, affinity::bind_current_thread);
        }
    }

    /// The place that it is bound to. An initial thread takes its place at its first active region, or else now.
    pub fn place(&self) -> Option<u32> {
        let bind = self.icvs().proc_bind;
        if self.place.get().is_none() && bind != ProcBind::False && !settings::get().unbinds_at_join {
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

    /// For `OMP_DISPLAY_AFFINITY`: prints the thread's line if it differs from its last one at this level.
    #[cold]
    pub(super) fn display_affinity_if_changed(&self) {
        thread_local!(static SHOWN: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });
        let level = self.team().level as usize;
        let facts = self.describe_affinity("%t %T %n %N %a %A");
        let changed = SHOWN.try_with(|shown| {
            let mut shown = shown.borrow_mut();
            let levels = shown.len().max(level + 1);
            shown.resize(levels, String::new());
            std::mem::replace(&mut shown[level], facts.clone()) != facts
        });
        if changed.unwrap_or(true) {
            let line = self.describe_affinity(&affinity::current_format()) + "\n";
            let _ = std::io::stdout().write_all(line.as_bytes());
        }
    }
}
