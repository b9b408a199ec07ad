//! Creating a task on behalf of one that is suspended further down this thread's stack.
//!
//! In C a construct always binds to the innermost task and taskgroup. A Rust closure can name an outer one.

use std::ptr::NonNull;

use omp_ompt::{Dependence, TaskFlags};

use super::group::Taskgroup;
use super::{Task, TaskPtr};
use crate::settings;
use crate::site::Site;
use crate::thread::Thread;

/// A running task, within one of its taskgroups or outside all of them. It is valid until either ends.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The task.
    pub task: TaskPtr,
    group: Option<NonNull<Taskgroup>>,
}

impl Thread {
    /// Where a new task would belong now.
    #[inline(always)]
    pub fn origin(&self) -> Origin {
        let task = self.task();
        Origin { task, group: task.group.get() }
    }

    /// Whether a new task would belong there now.
    #[inline(always)]
    pub fn is_at(&self, origin: Origin) -> bool {
        self.task() == origin.task && origin.task.group.get() == origin.group
    }

    /// Whether a task submitted from `origin` may have dependences. While its task runs another, that may be in the
    /// middle of using its graph. While it waits for a region that it has started, it is not.
    #[inline]
    pub fn can_depend_from(&self, origin: Origin) -> bool {
        self.task() == origin.task
            || self.member().enclosing().any(|member| member.implicit_task().parent.get() == Some(origin.task))
    }

    /// Submits the new task that `make` returns, as if `origin`, which is on this thread, had created it.
    #[inline(always)]
    pub fn submit_from(
        &'static self,
        origin: Origin,
        dependences: &[Dependence],
        site: Site,
        make: impl FnOnce() -> TaskPtr,
    ) {
        let (inner, member) = (self.task(), self.member());
        let (outer, is_innermost) = (origin.task.member.get(), inner == origin.task);
        let group = origin.task.group.replace(origin.group);
        if !is_innermost {
            self.member.set(outer);
            self.switch_to(origin.task);
            // As under a lock, nothing runs here: it could start a region, and the member's teams may be in use.
            outer.counters.locks_held.update(|held| held + 1);
        }
        let was_acting = self.acts_for_outer_task.replace(self.acts_for_outer_task.get() || !is_innermost);
        let task = make();
        origin.task.group.set(group);
        if !is_innermost {
            task.flags.update(|flags| flags - TaskFlags::UNDEFERRED);
        }
        self.submit(task, dependences, site);
        self.acts_for_outer_task.set(was_acting);
        if !is_innermost {
            outer.counters.locks_held.update(|held| held - 1);
            self.switch_to(inner);
            self.member.set(member);
        }
    }
}

impl Task {
    /// Sets the priority of a task that has not been submitted, even if `max-task-priority-var` was left at zero.
    pub fn insist_on_priority(&self, priority: u32) {
        match settings::get().max_task_priority {
            0 => self.priority.set(priority),
            _ => self.set_priority(priority),
        }
    }
}
