//! The context that every body receives.

#![forbid(unsafe_code)]

use std::cell::Cell;

use omp_ompt::TaskFlags;

use crate::mode;
use crate::raw::{LocalMember, RunningTask, Thread, agents, placement};

/// The context of a running task: the first argument of every body.
///
/// It exists only as a closure's argument, and cannot leave its thread. [`Member`](crate::Member) and
/// [`Scope`](crate::Scope) dereference to it, so a function that takes a `&Task` can be called from any body.
#[repr(C)]
pub struct Task {
    /// It comes first, so that a pointer to the context is one to this too.
    record: RunningTask,
    pub(super) thread: &'static Thread,
    member: &'static LocalMember,
    /// Whether `join` may queue its second half with no record. Deciding that here saves each `join` some tests.
    pub(super) has_plain_joins: bool,
    pub(super) epoch: Epoch,
    /// Tells this task from an earlier one on this thread that had the same record.
    pub(super) serial: u64,
}

/// A stretch between two barriers of one region. No task outlives the one that it was created in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Epoch {
    /// An address that no other running region has.
    pub region: usize,
    pub phase: u64,
}

impl Epoch {
    /// The phase of a member that has given up at a barrier, which others may yet pass.
    pub const LOST: u64 = u64::MAX;

    pub fn first_of(region: usize) -> Self {
        Self { region, phase: 1 }
    }
}

impl Task {
    /// The context of the task that `thread` has just started.
    #[inline(always)]
    pub(super) fn new(thread: &'static Thread, epoch: Epoch) -> Self {
        thread_local!(static LAST_SERIAL: Cell<u64> = const { Cell::new(0) });
        LAST_SERIAL.set(LAST_SERIAL.get() + 1);
        Self::with_serial(thread, epoch, LAST_SERIAL.get())
    }

    #[inline(always)]
    pub(super) fn with_serial(thread: &'static Thread, epoch: Epoch, serial: u64) -> Self {
        let (record, member) = (thread.task(), thread.member());
        let has_plain_joins = !mode::is_traced() && !record.flags().contains(TaskFlags::FINAL);
        Self { record, thread, member, has_plain_joins, epoch, serial }
    }

    #[inline(always)]
    pub(super) fn member(&self) -> &'static LocalMember {
        self.member
    }

    /// The number of this thread in its team, from zero. No two threads that run one construct at one time have the same.
    #[inline]
    pub fn thread_num(&self) -> usize {
        self.member.num as usize
    }

    /// The number of threads in the team. Where idle threads come and go, it is a bound on [`Self::thread_num`].
    #[inline]
    pub fn num_threads(&self) -> usize {
        let team = self.member.team;
        (if self.record.flags().contains(agents::WITH_DESCENDANTS) { team.seats() } else { team.size() }) as usize
    }

    /// The number of regions around this task: one, unless they are nested.
    pub fn level(&self) -> usize {
        self.member.team.level as usize
    }

    /// The place that this thread is bound to, if any. See [`TeamBuilder::proc_bind`](crate::TeamBuilder::proc_bind).
    pub fn place_num(&self) -> Option<usize> {
        placement::current(self.thread).map(|place| place as usize)
    }

    /// Whether this is a [final](crate::TaskBuilder::final_when) task or a descendant of one.
    pub fn is_final(&self) -> bool {
        self.thread.task().flags().contains(TaskFlags::FINAL)
    }
}

impl std::fmt::Debug for Task {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Task on thread {} of {}", self.thread_num(), self.num_threads())
    }
}
