//! Creating a task on behalf of one that is suspended further down this thread's stack.
//!
//! In C a construct always binds to the innermost task and taskgroup. A Rust closure can name an outer one.

#![forbid(unsafe_code)]

use omp_ompt::{Dependence, TaskFlags};

use super::{GroupRef, NewTask, RunningTask, spawn};
use crate::site::Site;
use crate::team::LocalMember;
use crate::thread::Thread;

/// The flag of an undeferred task that stands for a region, where a construct needs no team. It is not one of OMPT's.
pub const CALLED: TaskFlags = TaskFlags::from_bits_retain(1 << 19);

/// A running task, within one of its taskgroups or outside all of them. It is valid until either ends.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The task.
    pub task: RunningTask,
    group: Option<GroupRef>,
}

impl Origin {
    /// Where a new task would belong now.
    #[inline(always)]
    pub fn current(thread: &'static Thread) -> Self {
        let task = thread.task();
        Self { task, group: task.group().get() }
    }

    /// Whether a new task would belong here now.
    #[inline(always)]
    pub fn is_current(self, thread: &'static Thread) -> bool {
        thread.task() == self.task && self.task.group().get() == self.group
    }

    /// Whether a task submitted from here may have dependences. While its task runs another, that may be in the middle
    /// of using its graph. While it waits for a region that it has started, or for a [`CALLED`] task, it is not.
    #[inline]
    pub fn allows_dependences(self, thread: &'static Thread) -> bool {
        let mut stack = std::iter::successors(Some(thread.task()), |task| task.suspended());
        thread.task() == self.task
            || stack
                .find(|task| task.suspended() == Some(self.task))
                .is_some_and(|above| !above.is_explicit() || above.flags().contains(CALLED))
    }

    /// Submits the task that `make` returns, as if this one had created it. `member` is the one that runs this one.
    #[inline(always)]
    pub fn submit(
        self,
        thread: &'static Thread,
        member: &'static LocalMember,
        dependences: &[Dependence],
        site: Site,
        make: impl FnOnce() -> NewTask,
    ) {
        let (inner, inner_member) = (thread.task(), thread.member());
        let is_innermost = inner == self.task;
        let group = self.task.group().replace(self.group);
        if !is_innermost {
            thread.member.set(member);
            thread.switch_to(self.task);
            // As under a lock, nothing runs here: it could start a region, and the member's teams may be in use.
            member.counters.locks_held.update(|held| held + 1);
        }
        let was_acting = thread.acts_for_outer_task.replace(thread.acts_for_outer_task.get() || !is_innermost);
        let task = make().bind(thread);
        self.task.group().set(group);
        if !is_innermost {
            task.set_flags(task.flags() - TaskFlags::UNDEFERRED);
        }
        spawn::submit_bound(thread, task, dependences, site);
        thread.acts_for_outer_task.set(was_acting);
        if !is_innermost {
            member.counters.locks_held.update(|held| held - 1);
            thread.switch_to(inner);
            thread.member.set(inner_member);
        }
    }
}
