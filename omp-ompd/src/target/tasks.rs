//! Tasks, and the links between them.

use omp_layout::{At, Frame, INCOMPLETE, Member, RUNNING, Task};
use omp_ompt::TaskFlags;

use super::{Memory, Target, chain};
use crate::{Error, Result};

impl<M: Memory> Target<M> {
    /// The task's kind and clauses.
    pub fn flags(&self, task: At<Task>) -> Result<TaskFlags> {
        Ok(TaskFlags::from_bits_retain(self.get(task, self.layout.task.flags)? as u32))
    }

    /// Whether it is neither an implicit nor an initial task.
    pub fn is_explicit(&self, task: At<Task>) -> Result<bool> {
        Ok(!self.flags(task)?.intersects(TaskFlags::IMPLICIT | TaskFlags::INITIAL))
    }

    /// The member that runs the task. Fails if that has yet to start it, so that its fields are an earlier region's.
    pub fn runner(&self, task: At<Task>) -> Result<At<Member>> {
        let member = self.get(task, self.layout.task.member)?;
        if self.has_started(member)? { Ok(member) } else { Err(Error::Unavailable) }
    }

    /// The task that created it, or that started its region.
    pub fn generating_task(&self, task: At<Task>) -> Result<At<Task>> {
        self.runner(task)?;
        self.get(task, self.layout.task.parent)?.non_null().ok_or(Error::Unavailable)
    }

    /// The task that its thread left to run it. Only an explicit task has one, and only until it ends.
    pub fn scheduling_task(&self, task: At<Task>) -> Result<At<Task>> {
        if !self.is_explicit(task)? || self.has_retired(task)? {
            return Err(Error::Unavailable);
        }
        self.get(task, self.layout.task.suspended)?.non_null().ok_or(Error::Unavailable)
    }

    /// The task, its generating task, and so on.
    pub fn ancestry(&self, task: At<Task>) -> impl Iterator<Item = Result<At<Task>>> {
        chain(Ok(task), |task| self.get(task, self.layout.task.parent))
    }

    /// A running task, and those that lie under it on its thread's stack.
    pub fn stack_of(&self, task: At<Task>) -> impl Iterator<Item = Result<At<Task>>> {
        chain(Ok(task), |task| {
            let fields = &self.layout.task;
            if self.is_explicit(task)? {
                return self.get(task, fields.suspended);
            }
            let is_primary = self.get(self.get(task, fields.member)?, self.layout.member.num)? == 0;
            if is_primary { self.get(task, fields.parent) } else { Ok(0.into()) }
        })
    }

    /// Whether it has ended, and its record lives on for its descendants.
    pub fn has_retired(&self, task: At<Task>) -> Result<bool> {
        Ok(self.get(task, self.layout.task.shared_children)? & RUNNING == 0)
    }

    /// How many of its children have not completed. A child that runs inline, on its stack, is not counted.
    pub fn unfinished_children(&self, task: At<Task>) -> Result<u64> {
        Ok(u64::from(self.children(task)? as u32) / INCOMPLETE)
    }

    /// Whether a running task has a descendant that has not completed.
    pub fn has_descendants(&self, task: At<Task>) -> Result<bool> {
        Ok(self.children(task)? != RUNNING)
    }

    fn children(&self, task: At<Task>) -> Result<u64> {
        let fields = &self.layout.task;
        Ok(self.get(task, fields.local_children)?.wrapping_add(self.get(task, fields.shared_children)?))
    }

    /// The address of the task's code.
    pub fn function(&self, task: At<Task>) -> Result<u64> {
        self.require_debugging()?;
        let code_of = |task| match self.runner(task) {
            Err(Error::Unavailable) => Ok(0),
            runner => runner.and_then(|_| self.get(task, self.layout.task.code)),
        };
        let mut code = code_of(task)?;
        if !self.is_explicit(task)? {
            // All members run the same code, and some may not have reached it.
            let team = self.team_of(self.get(task, self.layout.task.member)?)?;
            let mut members = 0..self.size(team)?;
            while let (0, Some(num)) = (code, members.next()) {
                code = code_of(self.implicit_task(self.member(team, num)?))?;
            }
        }
        if code == 0 { Err(Error::Unavailable) } else { Ok(code) }
    }

    /// The bounds of the task's part of the stack.
    pub fn frame(&self, task: At<Task>) -> Result<At<Frame>> {
        self.require_debugging()?;
        Ok(self.within(task, self.layout.task.frame))
    }

    pub(crate) fn require_debugging(&self) -> Result<()> {
        if self.is_debugged()? { Ok(()) } else { Err(Error::NeedsStateTracking) }
    }
}
