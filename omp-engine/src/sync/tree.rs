//! A team's barrier, fork and join, on the tree that [`Shape`] gives. [`ArrivalCounter`] and [`Mailbox`] have the protocols.
//!
//! A team that far outnumbers its few CPUs gains nothing from a tree, so all its members arrive at the root ([`pass_flat`]).
//! 1. While there are no tasks they sleep on the team's [`SharedParker`], which the last arrival wakes. So do a
//!    cancellation, and the first task of a phase.
//! 2. A member that goes on to wait on its own parker first raises `apart` to the phase. Its sleep then fences.
//! 3. Each member that has passed fences, and loads `apart`. If that has reached the phase, it wakes its children in the
//!    tree, and the last arrival also wakes the primary thread.

#![forbid(unsafe_code)]

use super::arrivals::ArrivalCounter;
use super::mailbox::Mailbox;
use super::shape::Shape;
use super::shared_parker::SharedParker;
use crate::shim::atomic::{AtomicU32, AtomicU64, Ordering::*, fence};

/// A node of the barrier's tree.
#[derive(Default)]
#[repr(C)]
pub struct BarrierNode {
    pub arrivals: ArrivalCounter,
    /// Above the leaves: the member that came up from each child. The counter's RMWs publish them.
    waiters: [AtomicU32; 4],
}

/// What one member needs to know of its team.
pub trait Tree: Copy {
    fn num(self) -> u32;

    fn shape(self) -> Shape;

    /// The root, or the node at which this member is the second child.
    fn node(self, second_child: Option<u32>) -> &'static BarrierNode;

    fn mailbox(self, num: u32) -> &'static Mailbox;

    /// The caller has fenced since making its change.
    fn wake(self, num: u32);

    /// From then on no barrier waits.
    fn is_cancelled(self) -> bool;
}

/// Returns once all members have arrived, or false if the region is cancelled first. `wait` is given the node, and
/// returns once its second argument is true.
#[inline(always)]
pub fn pass<T: Tree>(tree: T, wait: &impl BarrierWait) -> bool {
    pass_level(tree, 0, wait)
}

/// How a member waits for a node.
pub trait BarrierWait {
    fn until(&self, node: &'static BarrierNode, done: impl Fn() -> bool);
}

#[inline(always)]
fn pass_level<T: Tree>(tree: T, level: u32, wait: &impl BarrierWait) -> bool {
    let group = tree.shape().group(tree.num(), level);
    if group.children == 1 {
        return pass_above(tree, level, wait);
    }
    let node = tree.node((!group.is_root).then_some(group.first + group.span));
    if level > 0 {
        node.waiters[group.child as usize].store(tree.num(), Relaxed);
    }
    if let Some(round) = node.arrivals.arrive(group.child, group.children, group.is_root) {
        wait.until(node, || node.arrivals.has_completed(round) || tree.is_cancelled());
        return !tree.is_cancelled() || node.arrivals.has_completed(round);
    }
    if !group.is_root {
        if !pass_above(tree, level, wait) {
            return false;
        }
        node.arrivals.complete();
    }
    for child in (0..group.children).filter(|&child| child != group.child) {
        tree.wake(if level == 0 { group.first + child } else { node.waiters[child as usize].load(Relaxed) });
    }
    true
}

#[inline(never)]
fn pass_above<T: Tree>(tree: T, level: u32, wait: &impl BarrierWait) -> bool {
    pass_level(tree, level + 1, wait)
}

/// Where a team's members sleep in [`pass_flat`].
#[derive(Default)]
pub struct Sleepers {
    pub together: SharedParker,
    /// The latest phase in which a member has waited on its own parker.
    apart: AtomicU64,
}

/// [`pass`] at one node.
#[inline(always)]
pub fn pass_flat<T: Tree>(tree: T, sleepers: &Sleepers, phase: u64, wait: &impl FlatWait) -> bool {
    let node = tree.node(None);
    let round = node.arrivals.arrive(tree.num(), tree.shape().size(), true);
    if let Some(round) = round {
        let done = move || node.arrivals.has_completed(round) || tree.is_cancelled();
        if !wait.together(node, done) {
            sleepers.apart.fetch_max(phase, Relaxed);
            wait.until(node, done);
        }
        if tree.is_cancelled() && !node.arrivals.has_completed(round) {
            return false;
        }
    } else {
        sleepers.together.wake_all();
    }
    fence(SeqCst);
    if sleepers.apart.load(Relaxed) >= phase {
        if round.is_none() {
            tree.wake(0);
        }
        tree.shape().for_each_child(tree.num(), false, move |child| tree.wake(child));
    }
    true
}

pub trait FlatWait: BarrierWait {
    /// Sleeps only on [`Sleepers::together`]. Returns false if it gives up before `done`.
    fn together(&self, node: &'static BarrierNode, done: impl Fn() -> bool) -> bool;
}

/// Hands a region to this member's children, the largest subtrees first.
#[inline(always)]
pub fn fork(tree: impl Tree, region: u64, function: usize, words: &[usize]) {
    let (shape, num) = (tree.shape(), tree.num());
    shape.for_each_child(num, false, move |child| tree.mailbox(child).post(region, function, words));
    fence(SeqCst);
    shape.for_each_child(num, false, move |child| tree.wake(child));
}

/// Calls `wait` for each child's mailbox, which returns once that is no longer busy.
#[inline(always)]
pub fn join(tree: impl Tree, wait: impl Fn(&'static Mailbox)) {
    tree.shape().for_each_child(tree.num(), true, move |child| wait(tree.mailbox(child)));
}

/// Tells a worker's parent that it has finished, and all below it. The team may then change, so `shape` is from before.
#[inline(always)]
pub fn finish(tree: impl Tree, shape: Shape, own: &Mailbox, region: u64) {
    own.finish(region);
    fence(SeqCst);
    tree.wake(shape.parent(tree.num()));
}
