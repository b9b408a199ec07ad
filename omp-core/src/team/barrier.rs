//! Barriers.
//!
//! A member arrives only once all descendants of its implicit task have completed. So when all have arrived, the team
//! has no task left, and no shared count of tasks is needed. Both before and after arriving, it runs any task it finds.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use omp_ompt::{SyncKind, ThreadState};

use super::{Cancellable, Member, Team};
use crate::mode;
use crate::site::Site;
use crate::sync::barrier::{self, BarrierNode, Tree};
use crate::sync::mailbox::Mailbox;
use crate::sync::shape::{FLAT, Shape};
use crate::thread::Thread;
use crate::thread::wait::WaitSpec;

/// A node of the barrier's tree, and what else travels in its cache line.
#[derive(Default)]
#[repr(C)]
pub(crate) struct NodeLine {
    node: BarrierNode,
    /// At the root, under a tool: how many members have reached the end of a cancelled region.
    stragglers: AtomicU32,
    /// See [`Thread::agree`].
    pub token: AtomicU64,
}

impl Tree for &'static Member {
    #[inline(always)]
    fn num(self) -> u32 {
        self.num
    }

    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::of(self.team.size())
    }

    #[inline(always)]
    fn node(self, second_child: Option<u32>) -> &'static BarrierNode {
        &second_child.map_or(&self.team.sync_line.root, |num| &*self.team.member(num).node).node
    }

    #[inline(always)]
    fn mailbox(self, num: u32) -> &'static Mailbox {
        &self.team.member(num).thread().mailbox
    }

    /// A member that has given up its seat has seen the change too.
    #[inline(always)]
    fn wake(self, num: u32) {
        self.team.member(num).occupant().inspect(|thread| thread.bell.parker.wake());
    }

    #[inline(always)]
    fn is_cancelled(self) -> bool {
        self.team.is_cancelled()
    }
}

impl barrier::BarrierWait for (&'static Thread, WaitSpec) {
    #[inline(always)]
    fn until(&self, node: &'static BarrierNode, done: impl Fn() -> bool) {
        // The id tells a debugger that this member has arrived.
        self.0.wait(WaitSpec { id: std::ptr::from_ref(node).addr(), ..self.1 }, done);
    }
}

impl barrier::FlatWait for (&'static Thread, WaitSpec) {
    #[inline(always)]
    fn together(&self, node: &'static BarrierNode, done: impl Fn() -> bool) -> bool {
        self.0.wait_together(WaitSpec { id: std::ptr::from_ref(node).addr(), ..self.1 }, done)
    }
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
        self.close_work_at_barrier();
        self.synchronize(kind, site, || self.meet(kind)) || !self.is_cancelled(Cancellable::Parallel, site)
    }

    /// Waits for all members and their tasks at the end of a region, cancelled or not.
    #[inline(always)]
    pub(super) fn meet_at_end(&'static self, kind: SyncKind) {
        // A member that cancels reaches no gate, so either all members pass this one or none does.
        if !self.meet(kind) {
            let (team, wait) = (self.team(), WaitSpec::in_barrier(ThreadState::WaitBarrierImplicitParallel));
            if team.sync_line.root.stragglers.fetch_add(1, AcqRel) + 1 == team.size() {
                team.wake_all();
            }
            self.wait(wait, || team.sync_line.root.stragglers.load(Acquire) == team.size());
        }
    }

    /// A barrier that tools are not told of.
    #[inline(always)]
    pub(super) fn meet(&'static self, kind: SyncKind) -> bool {
        let wait = WaitSpec::in_barrier(match kind {
            SyncKind::BarrierExplicit => ThreadState::WaitBarrierExplicit,
            SyncKind::BarrierImplicitWorkshare => ThreadState::WaitBarrierImplicitWorkshare,
            SyncKind::BarrierImplicitParallel => ThreadState::WaitBarrierImplicitParallel,
            SyncKind::BarrierTeams => ThreadState::WaitBarrierTeams,
            _ => ThreadState::WaitBarrierImplementation,
        });
        let (member, team) = (self.member(), self.team());
        self.wait(wait, || member.implicit_task().children.is_settled());
        let passed = !team.is_cancelled()
            && match team.size() {
                1 => true,
                // With a tool the tree is kept, so that a small machine can show what a large one does.
                size if size > FLAT && team.has_few_cpus && !team.setup().traced => self.meet_flat(wait.state),
                _ => barrier::pass(member, &(self, wait)),
            };
        if passed {
            member.advance_phase();
        }
        passed
    }

    #[inline(never)]
    fn meet_flat(&'static self, state: ThreadState) -> bool {
        let member = self.member();
        barrier::pass_flat(member, &member.team.queues.sleepers, member.phase(), &(self, WaitSpec::in_barrier(state)))
    }
}

impl Team {
    pub(super) fn reset_arrivals(&self) {
        self.sync_line.root.node.arrivals.reset();
        self.sync_line.root.stragglers.store(0, Relaxed);
        self.members().iter().for_each(|member| member.node.node.arrivals.reset());
    }
}
