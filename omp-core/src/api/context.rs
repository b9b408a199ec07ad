//! The context that every body receives.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::LazyLock;

use omp_ompt::TaskFlags;

use crate::mode;
use crate::sync::queue::{Queue, Stock};
use crate::task::TaskPtr;
use crate::team::Member;
use crate::thread::Thread;

/// The context of a running task: the first argument of every body.
///
/// It exists only as a closure's argument, and cannot leave its thread. [`Member`](crate::Member) and
/// [`Scope`](crate::Scope) dereference to it, so a function that takes a `&Task` can be called from any body.
pub struct Task {
    pub(super) thread: &'static Thread,
    member: &'static Member,
    /// The queue that decides whether `join` may be two plain calls.
    queue: &'static Queue<TaskPtr>,
    /// How many more may be, whatever the queue holds.
    free_joins: Cell<u32>,
    pub(super) epoch: Epoch,
    /// Tells this task from an earlier one on this thread that had the same record.
    pub(super) serial: u64,
    stays_on_its_thread: PhantomData<*const ()>,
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
        // A tool must see every task. Deciding that here saves each `join` a test.
        static NEVER_STOCKED: LazyLock<Queue<TaskPtr>> = LazyLock::new(|| Queue::new(false));
        let member = thread.member();
        let queue = if mode::is_traced() { &NEVER_STOCKED } else { &member.queue };
        Self { thread, member, queue, free_joins: Cell::new(0), epoch, serial, stays_on_its_thread: PhantomData }
    }

    #[inline(always)]
    pub(super) fn joins_serially(&self) -> bool {
        self.queue.has(Stock::Enough)
            || self.free_joins.get().checked_sub(1).map(|left| self.free_joins.set(left)).is_some()
    }

    /// The same context, in which the first `count` joins are plain calls.
    #[inline(always)]
    pub(super) fn with_free_joins(&self, count: u32) -> Self {
        Self { free_joins: Cell::new(count), ..*self }
    }

    #[inline(always)]
    pub(super) fn member(&self) -> &'static Member {
        self.member
    }

    /// The number of this thread in its team, from zero.
    #[inline]
    pub fn thread_num(&self) -> usize {
        self.member.num as usize
    }

    /// The number of threads in the team.
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.member.team.size() as usize
    }

    /// The number of regions around this task: one, unless they are nested.
    pub fn level(&self) -> usize {
        self.member.team.level as usize
    }

    /// The place that this thread is bound to, if any. See [`TeamBuilder::proc_bind`](crate::TeamBuilder::proc_bind).
    pub fn place_num(&self) -> Option<usize> {
        self.thread.place().map(|place| place as usize)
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
