//! Threads, and what they are doing.

use omp_layout::{At, Field, Member, Task, Thread};
use omp_ompt::ThreadState;

use super::{Memory, Target, chain, find};
use crate::{Error, Result};

impl<M: Memory> Target<M> {
    /// Every thread that has used OpenMP and has not ended, the newest first.
    pub fn threads(&self) -> impl Iterator<Item = Result<At<Thread>>> {
        let list = self.get(self.process, self.layout.process.threads);
        let first = list.and_then(|list| self.get(list, self.layout.thread_list.first));
        chain(first, |thread| self.get(thread, self.layout.thread.next))
            .filter_map(|thread| thread.and_then(|thread| Ok(self.is_alive(thread)?.then_some(thread))).transpose())
    }

    /// The thread that has this value in one of its ids.
    pub fn thread_with(&self, field: Field<Thread, u64>, id: u64) -> Result<At<Thread>> {
        find(self.threads(), |thread| Ok(self.get(thread, field)? == id))?.ok_or(Error::Unavailable)
    }

    /// Whether an OS thread has the record. A team gets its new worker's record before the worker does.
    pub fn is_alive(&self, thread: At<Thread>) -> Result<bool> {
        Ok(self.get(thread, self.layout.thread.lwp)? != 0)
    }

    fn wait(&self, thread: At<Thread>) -> Result<Option<ThreadState>> {
        if !self.is_alive(thread)? {
            return Ok(Some(ThreadState::Idle));
        }
        Ok(ThreadState::from_raw(self.get(thread, self.layout.thread.wait_state)? as u32))
    }

    pub(super) fn is_idle(&self, thread: At<Thread>) -> Result<bool> {
        Ok(self.wait(thread)? == Some(ThreadState::Idle))
    }

    /// Whether the thread has arrived at a barrier. Before that it may wait there for its own tasks, in the same state.
    pub fn has_arrived(&self, thread: At<Thread>) -> Result<bool> {
        let barriers = ThreadState::WaitBarrier..=ThreadState::WaitBarrierTeams;
        Ok(self.wait(thread)?.is_some_and(|state| barriers.contains(&state))
            && self.get(thread, self.layout.thread.wait_id)? != 0)
    }

    /// The thread's state, and the mutex that it waits for or zero.
    pub fn state(&self, thread: At<Thread>) -> Result<(ThreadState, u64)> {
        let mutexes = ThreadState::WaitMutex..=ThreadState::WaitOrdered;
        Ok(match (self.wait(thread)?, self.member_of(thread)?) {
            (_, None) => (ThreadState::Idle, 0),
            // A worker that has done its part is idle to the engine, but the region is not over.
            (Some(ThreadState::Idle), _) => (ThreadState::WaitBarrierImplicitParallel, 0),
            (Some(state), _) if mutexes.contains(&state) => (state, self.get(thread, self.layout.thread.wait_id)?),
            (Some(state), _) => (state, 0),
            (None, Some(member)) if self.thread_num(member)? < 0 => (ThreadState::WorkFreeAgent, 0),
            (None, Some(member)) => match self.get(self.team_of(member)?, self.layout.team.level)? {
                0 => (ThreadState::WorkSerial, 0),
                _ => (ThreadState::WorkParallel, 0),
            },
        })
    }

    /// The thread's place in its innermost team. An idle worker has none.
    pub fn member_of(&self, thread: At<Thread>) -> Result<Option<At<Member>>> {
        let (mut member, home) =
            (self.get(thread, self.layout.thread.member)?, self.get(thread, self.layout.thread.home)?);
        // Between two of a team's tasks, a free agent keeps its seat but is back in its own initial task.
        if self.get(thread, self.layout.thread.task)? == self.implicit_task(home) && self.is_seat(member)? {
            member = home;
        }
        let is_current = !self.is_idle(thread)?
            || (member != home
                && self.get(member, self.layout.member.thread)? == thread
                && self.has_started(member)?
                && self.is_running(self.region_of(member)?)?);
        Ok(is_current.then_some(member))
    }

    /// The task that the thread is running. An idle worker has none.
    pub fn task_of(&self, thread: At<Thread>) -> Result<Option<At<Task>>> {
        self.member_of(thread)?.map(|_| self.get(thread, self.layout.thread.task)).transpose()
    }

    /// The [`Task::id`] of the task that holds the lock at `address`, if any does.
    pub fn lock_holder(&self, address: u64) -> Result<Option<u64>> {
        Ok(Some(self.integer(address, 4)? >> 1).filter(|&id| id != 0))
    }
}
