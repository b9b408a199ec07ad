//! Barriers.
//!
//! A member arrives only once all descendants of its implicit task have completed. So when all have arrived, the team
//! has no task left, and no shared count of tasks is needed. Both before and after arriving, it runs any task it finds.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use omp_ompt::{SyncKind, ThreadState};

use super::{Cancellable, SharedMember, Team, cancel};
use crate::mode;
use crate::site::Site;
use crate::sync::mailbox::Mailbox;
use crate::sync::shape::{Shape, sleeps_together};
use crate::sync::tree::{self, BarrierNode, Tree};
use crate::thread::wait::{self, WaitSpec};
use crate::thread::{Thread, report};
use crate::workshare::Workshare;

/// A node of the barrier's tree, and what else travels in its cache line.
#[derive(Default)]
#[repr(C)]
pub(crate) struct NodeLine {
    node: BarrierNode,
    /// At the root, under a tool: how many members have reached the end of a cancelled region.
    stragglers: AtomicU32,
    /// See `barrier::agree`.
    pub token: AtomicU64,
}

impl Tree for &'static SharedMember {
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
        &self.team.member(num).thread().expect("a member of a running team has a thread").mailbox
    }

    /// A member that has lost its thread has seen the change too.
    #[inline(always)]
    fn wake(self, num: u32) {
        self.team.member(num).thread().inspect(|thread| thread.parker.wake());
    }

    #[inline(always)]
    fn is_cancelled(self) -> bool {
        self.team.is_cancelled()
    }
}

impl tree::BarrierWait for (&'static Thread, WaitSpec) {
    #[inline(always)]
    fn until(&self, node: &'static BarrierNode, done: impl Fn() -> bool) {
        // The id tells a debugger that this member has arrived.
        wait::for_members(self.0, WaitSpec { id: std::ptr::from_ref(node).addr(), ..self.1 }, done);
    }
}

impl tree::FlatWait for (&'static Thread, WaitSpec) {
    #[inline(always)]
    fn together(&self, node: &'static BarrierNode, done: impl Fn() -> bool) -> bool {
        wait::together(self.0, WaitSpec { id: std::ptr::from_ref(node).addr(), ..self.1 }, done)
    }
}

/// Waits for all members and their tasks. Returns false if the region has been cancelled instead.
#[inline]
pub fn wait(thread: &'static Thread, kind: SyncKind, site: Site) -> bool {
    if mode::is_traced() { wait_traced(thread, kind, site) } else { meet(thread, kind) }
}

#[inline(never)]
fn wait_traced(thread: &'static Thread, kind: SyncKind, site: Site) -> bool {
    let _entered = report::enter(thread, site);
    Workshare::close_at_barrier(thread);
    report::sync_region(thread, kind, site, || meet(thread, kind))
        || !cancel::point(thread, Cancellable::Parallel, site)
}

/// Waits for all members and their tasks at the end of a region, cancelled or not.
#[inline(always)]
pub(super) fn meet_at_end(thread: &'static Thread, kind: SyncKind) {
    // A member that cancels arrives at no node, so either all members pass this barrier or none does.
    if !meet(thread, kind) {
        let (team, wait) = (thread.team(), WaitSpec::in_barrier(ThreadState::WaitBarrierImplicitParallel));
        if team.sync_line.root.stragglers.fetch_add(1, AcqRel) + 1 == team.size() {
            team.wake_all();
        }
        wait::for_members(thread, wait, || team.sync_line.root.stragglers.load(Acquire) == team.size());
    }
}

/// A barrier that tools are not told of.
#[inline(always)]
pub(super) fn meet(thread: &'static Thread, kind: SyncKind) -> bool {
    let wait = WaitSpec::in_barrier(match kind {
        SyncKind::BarrierExplicit => ThreadState::WaitBarrierExplicit,
        SyncKind::BarrierImplicitWorkshare => ThreadState::WaitBarrierImplicitWorkshare,
        SyncKind::BarrierImplicitParallel => ThreadState::WaitBarrierImplicitParallel,
        SyncKind::BarrierTeams => ThreadState::WaitBarrierTeams,
        _ => ThreadState::WaitBarrierImplementation,
    });
    let (member, team) = (thread.member(), thread.team());
    wait::until(thread, wait, || member.implicit_task().children.is_settled());
    let passed = !team.is_cancelled()
        && match team.size() {
            1 => true,
            // With a tool the tree is kept, so that a small machine can show what a large one does.
            size if sleeps_together(size, team.usable_cpus) && !team.setup().traced => meet_flat(thread, wait.state),
            _ => tree::pass(&member.shared, &(thread, wait)),
        };
    if passed {
        member.advance_phase();
    }
    passed
}

#[inline(never)]
fn meet_flat(thread: &'static Thread, state: ThreadState) -> bool {
    let member = thread.member();
    tree::pass_flat(
        &member.shared,
        &member.team.queues.sleepers,
        member.phase(),
        &(thread, WaitSpec::in_barrier(state)),
    )
}

impl Team {
    pub(super) fn reset_arrivals(&self) {
        self.sync_line.root.node.arrivals.reset();
        self.sync_line.root.stragglers.store(0, Relaxed);
        self.members().iter().for_each(|member| member.node.node.arrivals.reset());
    }
}
