//! The runtime's side of the interface. Tools need nothing from here.
//!
//! A runtime calls a tool's `initialize`, then reads its `events`, delivers them, and at last calls `finalize`.

#![forbid(unsafe_code)]

use std::ops::Range;

pub use crate::abi::StartResult;
pub use crate::c_tool::{CTool, STATES, Search, discover, has_thread_sanitizer};
#[cfg(feature = "offload")]
pub use crate::device::{Connect, OffloadHost, SendToC, ToolLink, Tracer, accept_offload_library};
pub use crate::device::{Receiver, TargetActivity};
pub use crate::guard::Guarded;
use crate::{Data, Delivery, Events, Inquiry, OmptTool, ParallelInfo, TargetInfo, TaskInfo, ThreadState, WaitId};

/// What all event structs share, so that a runtime can emit any of them with one function.
pub trait Event {
    /// The event's member of [`Events`].
    const BIT: Events;

    /// Calls the tool's method for this event.
    fn deliver(&self, tool: &dyn OmptTool, rt: &Inquiry);
}

/// The answers behind [`Inquiry`] and the C inquiry routines. They concern the calling thread, which may be one
/// that the runtime has never seen.
///
/// All but `set_events` and `finalize_tool` can be called from a signal handler at any instruction, so they must
/// not allocate or lock. Borrowed results need only last for the callback or handler that asked.
pub trait Runtime: Sync {
    /// The thread's data word, if it is an OpenMP thread.
    fn thread_data(&self) -> Option<&Data>;

    /// What the thread is doing, and what it waits for.
    fn state(&self) -> (ThreadState, WaitId);

    /// The current task at level 0, its parent at level 1, and so on up to the initial task.
    fn task_info(&self, level: usize) -> Option<TaskInfo<'_>>;

    /// Names the current task for [`Self::task_info_from`]. It is asked as each callback begins.
    fn task_key(&self) -> usize {
        0
    }

    /// As `task_info`, with the task that `key` names at level 0. A runtime in which safe code can run tasks inside a
    /// callback must skip those here, since they end before the callback does.
    fn task_info_from(&self, _key: usize, level: usize) -> Option<TaskInfo<'_>> {
        self.task_info(level)
    }

    /// The innermost region at level 0, and so on up to the implicit region of the initial task.
    fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>>;

    /// The addresses of the block that holds the current task's private data.
    fn task_memory(&self) -> Option<Range<usize>>;

    /// The function that the current task has been given to run, once it is called.
    fn task_body(&self) -> Option<usize>;

    /// The number of processors that the program may use.
    fn num_procs(&self) -> usize;

    /// The processor that the thread is on.
    fn proc_id(&self) -> Option<usize>;

    /// The length of the place list.
    fn num_places(&self) -> usize;

    /// Visits the processors of a place; none if there is no such place.
    fn place_proc_ids(&self, place: usize, visit: &mut dyn FnMut(usize));

    /// The place that the thread is bound to.
    fn place_num(&self) -> Option<usize>;

    /// Visits the places in the partition of the innermost implicit task.
    fn partition_place_nums(&self, visit: &mut dyn FnMut(usize));

    /// The number of devices, not counting the host. This is also the host's device number.
    fn num_devices(&self) -> usize;

    /// The target construct that the thread is carrying out.
    fn target_info(&self) -> Option<TargetInfo> {
        None
    }

    /// A number above zero that no other call returns.
    fn unique_id(&self) -> u64;

    /// How faithfully this one event is reported.
    fn delivery(&self, event: Events) -> Delivery;

    /// Whether the tool has seen those answers, so that the user should hear if one stops holding. At first it has.
    fn set_relies_on_delivery(&self, _relies: bool) {}

    /// Replaces the set of events to report. It can be called during `initialize`, and from any callback.
    fn set_events(&self, events: Events);

    /// Sends the outstanding events, then calls the tool's `finalize`. The program goes on without the tool.
    fn finalize_tool(&self);
}
