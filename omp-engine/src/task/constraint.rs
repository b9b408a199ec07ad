//! Which tasks a waiting thread may run: OpenMP's task scheduling constraint.
//!
//! Outside a barrier that is only the current task's descendants, since any other might wait for something that this one
//! holds. To tell them in a few steps at any depth, each task has a `jump` to an ancestor further up.

#![forbid(unsafe_code)]

use super::entry::{Queued, QueuedTask};
use super::{GroupRef, Marks, RunningTask, TaskRef, half};
use crate::sync::deque::Entry;
use crate::sync::steal::TaskFilter;
use crate::team::LocalMember;
use crate::thread::Thread;
use crate::thread::wait::Runs;

/// Tasks whose depth is not a multiple of this share their parent's jump, or jump to it.
const STRIDE: u32 = 8;

/// The depth that a task at `depth`, which is above zero, jumps to.
#[inline(always)]
fn jump_depth(depth: u32) -> u32 {
    if depth.is_multiple_of(STRIDE) { depth & (depth - 1) } else { depth - depth % STRIDE }
}

impl TaskRef {
    /// The `jump` of a child.
    #[inline(always)]
    pub(super) fn jump_for_child(self) -> Option<Self> {
        match self.depth.get() % STRIDE {
            0 => Some(self),
            last if last == STRIDE - 1 => Some(self.ancestor_at(jump_depth(self.depth.get() + 1))),
            _ => self.jump.get(),
        }
    }

    /// Itself, if it is not deeper than that.
    #[inline]
    pub(super) fn ancestor_at(mut self, depth: u32) -> Self {
        while self.depth.get() > depth {
            self = self.jump.get().filter(|_| jump_depth(self.depth.get()) >= depth).unwrap_or_else(|| self.creator());
        }
        self
    }
}

/// The tasks that one wait may run.
#[derive(Clone, Copy)]
pub(crate) struct Constraint {
    member: &'static LocalMember,
    /// None in a barrier, and for a guest.
    ancestor: Option<RunningTask>,
    runs: Runs,
}

impl Constraint {
    #[inline(always)]
    pub fn of(thread: &Thread, runs: Runs) -> Option<Self> {
        let ancestor = (!matches!(runs, Runs::Any | Runs::ForPool)).then(|| thread.task());
        (runs != Runs::Nothing).then(|| Self { member: thread.member(), ancestor, runs })
    }

    #[inline(never)]
    fn allows_kind(self, queued: Queued) -> bool {
        match (self.runs, queued) {
            (Runs::Group, Queued::Task(task)) => self.ancestor.is_some_and(|owner| is_needed_by_group(task, owner)),
            (Runs::Group, Queued::Half(_)) => false,
            (Runs::OfHalf, _) => self.ancestor.is_some_and(|waiter| {
                let child = queued.parent().ancestor_at(waiter.depth.get() + 1);
                child != waiter.share() && half::is_made_of(child, self.member.counters.awaited_half.get())
            }),
            _ => queued.is_for_pool() == (self.runs == Runs::ForPool),
        }
    }

    #[inline(never)]
    fn allows_distant(self, queued: Queued, ancestor: TaskRef) -> bool {
        let (parent, depth) = (queued.parent(), ancestor.depth.get());
        let may_outlive_wait = || matches!(queued, Queued::Task(task) if task.has(Marks::AS_LIBGOMP));
        parent.ancestor_at(depth) == ancestor
            && match self.runs {
                Runs::Children => !may_outlive_wait(),
                Runs::Awaited => !may_outlive_wait() || parent.passes_wait_on(depth),
                _ => true,
            }
    }
}

/// Whether the innermost taskgroup of `owner` may have to wait for this descendant.
#[inline(never)]
fn is_needed_by_group(task: QueuedTask, owner: RunningTask) -> bool {
    let (group, node) = task.group_and_node();
    group.into_iter().flat_map(GroupRef::outwards).any(|group| Some(group) == owner.group().get())
        || (task.creator() == owner.share()
            && node.is_some_and(|node| node.value.claim.is_some() || node.has_successors()))
}

impl TaskFilter for Constraint {
    #[inline(always)]
    fn is_free(self) -> bool {
        self.runs == Runs::Any
    }

    #[inline(always)]
    fn takes_oldest(self) -> bool {
        self.member.counters.follows_libgomp.get()
    }

    #[inline(always)]
    fn function(self, entry: Entry) -> usize {
        if let Queued::Task(task) = Queued::of(entry) { task.code() } else { 0 }
    }

    #[inline(always)]
    fn is_in_tree(self, entry: Entry) -> bool {
        matches!(Queued::of(entry), Queued::Task(task) if task.depth.get() > 2)
    }

    #[inline(always)]
    fn allows(self, entry: Entry) -> bool {
        let queued = Queued::of(entry);
        let is_descendant = |ancestor| queued.parent() == ancestor || self.allows_distant(queued, ancestor);
        self.ancestor.map(RunningTask::share).is_none_or(is_descendant)
            && !matches!(queued, Queued::Task(task)
                if task.has(Marks::PINNED) && !std::ptr::eq(task.member.get(), &**self.member))
            && (self.runs < Runs::Group || self.allows_kind(queued))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ancestor_at_any_distance_is_a_few_jumps_away() {
        for (depth, target) in [(1, 0), (1000, 999), (100_000, 0), (100_000, 1), (1 << 24, 1), ((1 << 24) - 1, 77)] {
            let step =
                |&at: &u32| (at > target).then(|| Some(jump_depth(at)).filter(|&to| to >= target).unwrap_or(at - 1));
            let path: Vec<_> = std::iter::successors(Some(depth), step).collect();
            assert_eq!(path.last(), Some(&target));
            assert!(path.len() < 300, "{} steps from {depth} to {target}", path.len());
        }
    }
}
