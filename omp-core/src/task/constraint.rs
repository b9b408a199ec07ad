//! Which tasks a waiting thread may run: OpenMP's task scheduling constraint.
//!
//! Outside a barrier that is only the current task's descendants, since any other might wait for something that this one
//! holds. To tell them in a few steps at any depth, each task has a `jump` to an ancestor further up.

use std::ptr::NonNull;

use super::group::Group;
use super::{Marks, Queued, Task, TaskPtr};
use crate::sync::deque::Entry;
use crate::sync::steal::Scope;
use crate::team::Member;
use crate::thread::Thread;
use crate::thread::wait::Runs;

/// Tasks whose depth is not a multiple of this share their parent's jump, or jump to it.
const STRIDE: u32 = 8;

/// The depth that a task at `depth`, which is above zero, jumps to.
#[inline(always)]
fn jump_depth(depth: u32) -> u32 {
    if depth.is_multiple_of(STRIDE) { depth & (depth - 1) } else { depth - depth % STRIDE }
}

impl TaskPtr {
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

#[derive(Clone, Copy)]
pub(crate) struct Constraint {
    member: &'static Member,
    /// None in a barrier.
    ancestor: Option<TaskPtr>,
    /// While it holds a lock, it runs only the tasks of this group, which are all that it waits for.
    group: Option<NonNull<Group>>,
}

impl Constraint {
    #[inline(always)]
    pub fn of(thread: &Thread, runs: Runs) -> Option<Self> {
        let member = thread.member();
        match runs {
            Runs::Nothing => None,
            Runs::Any => Some(Self { member, ancestor: None, group: None }),
            Runs::Descendants => Some(Self { member, ancestor: Some(thread.task()), group: None }),
            Runs::Group => Some(Self { member, ancestor: Some(thread.task()), group: thread.task().group.get() }),
        }
    }

    #[inline(always)]
    fn is_parent_of(self, queued: Queued) -> bool {
        self.ancestor.is_none_or(|ancestor| queued.parent() == ancestor)
    }

    #[inline(always)]
    fn suits(self, queued: Queued) -> bool {
        let Queued::Task(task) = queued else { return self.group.is_none() };
        let is_in = |group: NonNull<Group>| Task::groups(&task).any(|outer| NonNull::from(outer) == group);
        (!task.has(Marks::PINNED) || std::ptr::eq(task.member.get(), self.member)) && self.group.is_none_or(is_in)
    }

    #[inline(never)]
    fn is_ancestor_of(self, queued: Queued) -> bool {
        self.ancestor.is_none_or(|ancestor| queued.parent().ancestor_at(ancestor.depth.get()) == ancestor)
    }

    /// libgomp's `taskwait` runs only children. A grandchild might wait for what the waiter does next, so gcc's are left
    /// to idle members while there are any.
    #[inline(never)]
    fn leaves_to_others(self, queued: Queued) -> bool {
        let team = self.member.team;
        matches!(queued, Queued::Task(task) if task.has(Marks::AS_LIBGOMP)) && team.queues.idle_members(team.size()) > 0
    }
}

impl Scope for Constraint {
    #[inline(always)]
    fn is_free(self) -> bool {
        self.ancestor.is_none()
    }

    #[inline(always)]
    fn takes_oldest(self) -> bool {
        self.member.tally.takes_oldest.get()
    }

    #[inline(always)]
    fn allows(self, entry: Entry) -> bool {
        let queued = Queued::of(entry);
        (self.is_parent_of(queued) || self.is_ancestor_of(queued)) && self.suits(queued)
    }

    #[inline(always)]
    fn wants(self, entry: Entry) -> bool {
        let queued = Queued::of(entry);
        (self.is_parent_of(queued) || (self.is_ancestor_of(queued) && !self.leaves_to_others(queued)))
            && self.suits(queued)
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
