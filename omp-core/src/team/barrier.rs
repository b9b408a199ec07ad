//! Barriers.
//!
//! A member arrives only once all descendants of its implicit task have completed. So when all have arrived, the team
//! has no task left, and no shared count of tasks is needed. Both before and after arriving, it runs any task it finds.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use omp_ompt::{SyncKind, ThreadState};

use super::shape::Shape;
use super::{Cancellable, Member, Team};
use crate::mode;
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
    /// See [`Thread::agree`].
    pub token: AtomicU64,
    /// At the root, under a tool: how many members have reached the end of a cancelled region.
    stragglers: AtomicU32,
}

impl Thread {
    /// Waits for all members and their tasks. Returns false if the region has been cancelled instead.
    #[inline]
    pub fn barrier(&'static self, kind: SyncKind, site: Site) -> bool {
        if mode::is_traced() { self.traced_barrier(kind, site) } else { self.meet(kind) }
    }

    #[inline(never)]
    fn traced_barrier(&'static self, kind: SyncKind, site: Site) -> bool {
        let _entered = self.enter(site);
        self.close_open_work();
        self.synchronize(kind, site, || self.meet(kind)) || !self.is_cancelled(Cancellable::Parallel, site)
    }

    /// Waits for all members and their tasks at the end of a region, cancelled or not.
    #[inline(always)]
    pub(super) fn meet_at_end(&'static self, kind: SyncKind) {
        // A member that cancels reaches no gate, so either all members pass this one or none does.
        if !self.meet(kind) {
            let (team, wait) = (self.team(), Wait::in_barrier(ThreadState::WaitBarrierImplicitParallel));
            if team.hub.root.stragglers.fetch_add(1, AcqRel) + 1 == team.size() {
                team.wake_all();
            }
            self.wait(wait, || team.hub.root.stragglers.load(Acquire) == team.size());
        }
    }

    #[inline(always)]
    fn meet(&'static self, kind: SyncKind) -> bool {
        let wait = Wait::in_barrier(match kind {
            SyncKind::BarrierExplicit => ThreadState::WaitBarrierExplicit,
            SyncKind::BarrierImplicitWorkshare => ThreadState::WaitBarrierImplicitWorkshare,
            SyncKind::BarrierImplicitParallel => ThreadState::WaitBarrierImplicitParallel,
            SyncKind::BarrierTeams => ThreadState::WaitBarrierTeams,
            _ => ThreadState::WaitBarrierImplementation,
        });
        let (member, team) = (self.member(), self.team());
        self.wait(wait, || member.implicit_task().children.is_settled());
        let passed = !team.is_cancelled() && (team.size() == 1 || self.pass_gate(member, 0, wait));
        if passed {
            member.advance_phase();
        }
        passed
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
            // The id tells a debugger that this member has arrived.
            let wait = Wait { id: std::ptr::from_ref(station).addr(), ..wait };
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
        self.hub.root.stragglers.store(0, Relaxed);
        self.members().iter().for_each(|member| member.station.gate.reset());
    }
}
