//! Barriers.
//!
//! A member arrives only once all descendants of its implicit task have completed. So when all have arrived, the team
//! has no task left, and no shared count of tasks is needed. Both before and after arriving, it runs any task it finds.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omp_ompt::{SyncKind, ThreadState};

use super::shape::Shape;
use super::{Member, Team};
use crate::site::Site;
use crate::sync::gate::Gate;
use crate::thread::Thread;
use crate::thread::wait::Wait;

/// A gate, and who waits at it.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Station {
    gate: Gate,
    /// Above the leaves: the member that came up from each child. The gate's RMWs publish them.
    waiters: [AtomicU32; 4],
}

impl Thread {
    /// Waits for all members and their tasks. Returns false if the region has been cancelled instead.
    #[inline]
    pub fn barrier(&'static self, kind: SyncKind, site: Site) -> bool {
        let wait = Wait::in_barrier(match kind {
            SyncKind::BarrierExplicit => ThreadState::WaitBarrierExplicit,
            SyncKind::BarrierImplicitWorkshare => ThreadState::WaitBarrierImplicitWorkshare,
            SyncKind::BarrierImplicitParallel => ThreadState::WaitBarrierImplicitParallel,
            SyncKind::BarrierTeams => ThreadState::WaitBarrierTeams,
            _ => ThreadState::WaitBarrierImplementation,
        });
        self.close_open_work();
        self.synchronize(kind, site, || {
            let (member, team) = (self.member(), self.team());
            self.wait(wait, || member.implicit_task().children.is_settled());
            let passed = !team.is_cancelled() && (team.size() == 1 || self.pass_gate(member, 0, wait));
            if passed {
                member.advance_phase();
            }
            passed
        })
    }

    #[inline(always)]
    fn pass_gate(&'static self, member: &Member, level: u32, wait: Wait) -> bool {
        let team = member.team;
        let group = Shape::of(team.size()).group(member.num, level);
        if group.children == 1 {
            return self.pass_upper_gate(member, level + 1, wait);
        }
        let station = if group.is_root { &team.hub.root } else { &*team.member(group.first + group.span).station };
        if level > 0 {
            station.waiters[group.child as usize].store(member.num, Relaxed);
        }
        if let Some(round) = station.gate.arrive(group.child, group.children, group.is_root) {
            self.wait(wait, || station.gate.has_opened(round) || team.is_cancelled());
            return !team.is_cancelled() || station.gate.has_opened(round);
        }
        if !group.is_root {
            if !self.pass_upper_gate(member, level + 1, wait) {
                return false;
            }
            station.gate.open();
        }
        for child in (0..group.children).filter(|&child| child != group.child) {
            let num = if level == 0 { group.first + child } else { station.waiters[child as usize].load(Relaxed) };
            team.member(num).thread().bell.parker.wake();
        }
        true
    }

    #[inline(never)]
    fn pass_upper_gate(&'static self, member: &Member, level: u32, wait: Wait) -> bool {
        self.pass_gate(member, level, wait)
    }
}

impl Team {
    pub(super) fn reset_gates(&self) {
        self.hub.root.gate.reset();
        self.members().iter().for_each(|member| member.station.gate.reset());
    }
}
