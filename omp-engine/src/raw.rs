//! The engine's one interface, listed by name. The Rust API and the C layer reach the constructs through nothing else.
//!
//! Start from [`current_thread`]. None of this is stable.

#![forbid(unsafe_code)]

pub use crate::lifecycle::amend::{amend_settings, set_default_size};
pub use crate::lifecycle::current_thread;
pub use crate::lock::Lock;
pub use crate::sync::shape;
pub use crate::task::{
    Action, CALLED, GroupRef, Half, LocalTask, NewTask, Origin, RunningTask, Semantics, SharedTask, SitedHalf, Start,
    TaskRef, TaskSpec, Taskgroup, Taskloop, TaskloopBody, TaskloopSize,
};
pub use crate::team::{Cancellable, Job, LocalMember, ParallelClauses, ResultSlot, SharedMember, Team, WorkerClosure};
pub use crate::thread::{SharedThread, Thread};
pub use crate::tool::TooLate;
pub use crate::workshare::{Dimension, Dispatch, Doacross, Loop, LoopSchedule, Ordered, Workshare, partition};
#[cfg(feature = "c-abi")]
pub use crate::{
    lifecycle::{current_thread_fast, pause::Pause, pause::pause},
    lock::{ATOMIC_LOCK, UNNAMED_CRITICAL, flush, nest::NestLock},
    task::{Copies, Operations, PAYLOAD_ALIGN, ReductionItem},
    team::{League, NUM_TEAMS, Rank, TEAMS_THREAD_LIMIT, TeamsClauses, ThreadCounts, UNASSIGNED_THREAD},
    workshare::SharedStates,
};

/// The parts from below the constructs that the Rust API builds on.
pub mod parts {
    pub use crate::fork_safe::Published;
    pub use crate::policy::batch::BatchSize;
    pub use crate::shim::relax;
    pub use crate::sync::chunk_range::{ChunkRange, SharedLoop, Steal};
    pub use crate::sync::spin_lock::{SpinLock, relax_while};
    pub use crate::sys::{clock, prefetch};
}

/// Parallel regions.
pub mod parallel {
    pub use crate::team::fork::{fork, run};
    #[cfg(feature = "c-abi")]
    pub use crate::team::fork::{fork_serial, program_calls_body};
    pub use crate::team::join::join;
}

/// Regions whose workers are free agents.
pub mod open {
    pub use crate::team::open::{begin, end, has_finished, offer, size, take_back};
}

/// Other work for free agents.
pub mod agents {
    pub use crate::task::pool::{FOR_POOL, WITH_DESCENDANTS, flag_for};
    pub use crate::team::guests::{Hosting, PoolWork, admit};
    pub use crate::thread::agents::{DetachedJob, detach};
}

/// Pools in rayon's sense.
#[cfg(feature = "arena")]
pub mod arena {
    pub use crate::arena::{
        Arena, ArenaHost, ArenaSpec, Group, OwnedArena, Payload, SpawnOrder, Worker, WorkerPlace, in_arena, join,
    };
}

/// Barriers, and the check that all members are at the same one.
pub mod barrier {
    pub use crate::team::agree::agree;
    pub use crate::team::barrier::wait;
}

/// A team's reductions.
pub mod reduction {
    pub use crate::team::reduction::{Combine, begin, combine_in_tree, end};
}

/// `single`, `copyprivate` and `masked`.
pub mod single {
    pub use crate::workshare::single::{begin, begin_masked, broadcast, end_masked};
}

/// Cancellation.
pub mod cancel {
    pub use crate::team::cancel::{activate, is_enabled, is_ruled_out, point, report};
}

/// The `error` directive.
#[cfg(feature = "c-abi")]
pub mod error {
    pub use crate::team::error::directive;
}

/// Starting a task.
pub mod spawn {
    pub use crate::task::immediate::{run_called, run_recorded};
    pub use crate::task::spawn::{choose, submit};
    #[cfg(feature = "c-abi")]
    pub use crate::task::{
        complete::detach_current_task, immediate::run as run_immediately, immediate::run_unrecorded,
    };
}

/// An undeferred task whose body the program calls itself.
#[cfg(feature = "c-abi")]
pub mod undeferred {
    pub use crate::task::undeferred::{begin, begin_fast, end};
}

/// Waiting for tasks.
pub mod taskwait {
    #[cfg(feature = "c-abi")]
    pub use crate::task::depend::{submit_empty as for_dependences_nowait, wait as for_dependences};
    pub use crate::task::taskwait::{as_taskgroup, for_subtree, help_team_until, help_until, wait, wait_fast};
}

/// `taskyield`.
pub mod taskyield {
    pub use crate::task::taskyield::to_task;
    #[cfg(feature = "c-abi")]
    pub use crate::task::taskyield::{cpu_if_crowded, untied_task};
}

/// The initial task of a target region.
#[cfg(feature = "c-abi")]
pub mod initial {
    pub use crate::team::initial::{in_lent_team, limit_threads, run_task};
}

/// Where a thread runs.
pub mod placement {
    pub use crate::team::placement::{current, describe, leave_place, within_places};
}

/// The workers that no region is using.
pub mod pool {
    pub use crate::sys::thread::ARE_SUPPORTED as HAS_THREADS;
    pub use crate::thread::pool::release_workers;
    #[cfg(feature = "c-abi")]
    pub use crate::{
        sys::thread::use_plain_threads,
        thread::pool::{dismiss_idle_workers, known_threads},
    };
}

/// Calls into the program.
pub mod call {
    pub use crate::thread::call::{BlockFunction, TaskRoutine, closure, task_routine, with_block, with_pointers};
}

/// What a tool is told.
pub mod report {
    pub use crate::thread::report::{codeptr, enter, lasting_site, reduction};
}

/// The attached tool.
pub mod tool {
    #[cfg(feature = "c-abi")]
    pub use crate::tool::promise::{expect_compiled_code, has_gcc_code, note_gcc_region};
    pub use crate::tool::{TooLate, control, set_tool};
}

/// What an offload library needs.
#[cfg(feature = "c-abi")]
pub mod offload {
    pub use crate::tool::offload::library::{connect, device, run_construct, run_kernel, unique_id};
    pub use crate::tool::offload::{count_devices_with, expect_llvms_library, has_llvms_library};
}
