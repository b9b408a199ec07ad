//! What a tool can ask about the running program.

#![forbid(unsafe_code)]

use std::ops::Range;

use crate::{Data, Delivery, Events, Frame, FrameCell, Runtime, TargetInfo, TaskFlags, TaskKind, ThreadState, WaitId};

/// The current task or one of its ancestors.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TaskInfo<'a> {
    /// What made the task.
    pub kind: TaskKind,
    /// Its kind and clauses.
    pub flags: TaskFlags,
    /// Its data word.
    pub data: &'a Data,
    /// Its part of the stack, when it was asked for.
    pub frame: Frame,
    /// The task's frame, kept up to date.
    pub live_frame: &'a FrameCell,
    /// The data word of its parallel region.
    pub region: &'a Data,
    /// The number, in that region's team, of the thread that runs it; or [`Self::UNASSIGNED`].
    pub thread_num: usize,
}

impl<'a> TaskInfo<'a> {
    /// The thread number of a free agent, which is not in the task's team: C's `omp_unassigned_thread`.
    pub const UNASSIGNED: usize = -2_isize as usize;

    /// Describes a task as it is now.
    #[inline]
    pub fn new(flags: TaskFlags, data: &'a Data, frame: &'a FrameCell, region: &'a Data, thread_num: usize) -> Self {
        Self { kind: flags.kind(), flags, data, frame: frame.get(), live_frame: frame, region, thread_num }
    }
}

/// A parallel region that encloses the current task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ParallelInfo<'a> {
    /// Its data word.
    pub data: &'a Data,
    /// The number of threads in its team.
    pub team_size: usize,
}

impl<'a> ParallelInfo<'a> {
    /// Describes a region.
    #[inline]
    pub fn new(data: &'a Data, team_size: usize) -> Self {
        Self { data, team_size }
    }
}

/// Answers questions about the calling thread, for the length of one callback. Only `set_events` may lock, and
/// none allocates.
///
/// It is neither `Send` nor `Sync`, since the answers borrow from the thread's own tasks.
pub struct Inquiry<'a> {
    runtime: &'a dyn Runtime,
    /// The task that was current as the callback began. Only it and its ancestors are sure to outlive this.
    task: usize,
    this_thread: std::marker::PhantomData<*const ()>,
}

impl<'a> Inquiry<'a> {
    /// The value that a runtime passes to a callback.
    #[inline]
    pub fn new(runtime: &'a dyn Runtime) -> Self {
        Self::with_task_key(runtime, runtime.task_key())
    }

    /// [`Self::new`], for a runtime that has its `task_key` at hand.
    #[doc(hidden)]
    #[inline]
    pub fn with_task_key(runtime: &'a dyn Runtime, task: usize) -> Self {
        Self { runtime, task, this_thread: std::marker::PhantomData }
    }

    /// The thread's data word, if it is an OpenMP thread.
    pub fn thread_data(&self) -> Option<&Data> {
        self.runtime.thread_data()
    }

    /// What the thread is doing, and what it waits for.
    pub fn state(&self) -> (ThreadState, WaitId) {
        self.runtime.state()
    }

    /// The current task at level 0, its parent at level 1, and so on. Tasks and regions that the callback itself runs
    /// do not count.
    pub fn task_info(&self, level: usize) -> Option<TaskInfo<'_>> {
        self.runtime.task_info_from(self.task, level)
    }

    /// The current task, then each ancestor up to the initial task.
    pub fn ancestors(&self) -> impl Iterator<Item = TaskInfo<'_>> {
        (0..).map_while(|level| self.task_info(level))
    }

    /// The innermost parallel region at level 0, the one around it at level 1, and so on.
    pub fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>> {
        self.runtime.parallel_info(level)
    }

    /// The enclosing regions, from the innermost to the implicit one of the initial task.
    pub fn regions(&self) -> impl Iterator<Item = ParallelInfo<'_>> {
        (0..).map_while(|level| self.parallel_info(level))
    }

    /// The addresses of the block that holds the current task's private data.
    pub fn task_memory(&self) -> Option<Range<usize>> {
        self.runtime.task_memory()
    }

    /// The function that the compiler made of the current task's body, once the task has called it.
    /// gcc gives it the directive's line, which the construct's code pointer often lacks. Other runtimes do not answer.
    pub fn task_body(&self) -> Option<usize> {
        self.runtime.task_body()
    }

    /// The number of processors that the program may use.
    pub fn num_procs(&self) -> usize {
        self.runtime.num_procs()
    }

    /// The processor that the thread is on.
    pub fn proc_id(&self) -> Option<usize> {
        self.runtime.proc_id()
    }

    /// The length of the place list.
    pub fn num_places(&self) -> usize {
        self.runtime.num_places()
    }

    /// Visits the processors of a place; none if there is no such place.
    pub fn place_proc_ids(&self, place: usize, mut visit: impl FnMut(usize)) {
        self.runtime.place_proc_ids(place, &mut visit);
    }

    /// The place that the thread is bound to.
    pub fn place_num(&self) -> Option<usize> {
        self.runtime.place_num()
    }

    /// Visits the places in the partition of the innermost implicit task.
    pub fn partition_place_nums(&self, mut visit: impl FnMut(usize)) {
        self.runtime.partition_place_nums(&mut visit);
    }

    /// The number of devices, not counting the host.
    pub fn num_devices(&self) -> usize {
        self.runtime.num_devices()
    }

    /// The target construct that the thread is carrying out.
    pub fn target_info(&self) -> Option<TargetInfo> {
        self.runtime.target_info()
    }

    /// A number above zero that no other call returns.
    pub fn unique_id(&self) -> u64 {
        self.runtime.unique_id()
    }

    /// How faithfully the least faithful of these events is reported.
    pub fn delivery(&self, events: Events) -> Delivery {
        events.iter().map(|event| self.runtime.delivery(event)).min().unwrap_or(Delivery::Always)
    }

    /// Replaces the set of events to report, to pause or resume. Other threads may still deliver a few of the old set.
    pub fn set_events(&self, events: Events) {
        self.runtime.set_events(events);
    }
}
