//! Tasks: their records, and how they are created, scheduled and completed.
//!
//! A task stays on the thread that starts it, unless it is untied and yields. Its record lives until its whole subtree
//! has completed, so the chain of parents can always be followed.
//!
//! | Step | Files |
//! |---|---|
//! | The record, and who may touch it | `record`, `handle`, `slabs`, `returns`, `ids` |
//! | Creating a task | `new_task`, `spawn`, `origin`, `taskloop`, `half`, `pool` |
//! | Running it inside its creator | `immediate`, `undeferred` |
//! | Holding it back | `depend`, `graph`, `exclusion` |
//! | Queueing and running it | `queue`, `entry`, `constraint`, `run`, `taskyield` |
//! | Waiting for it | `complete`, `taskwait`, `group`, `copies`, `libgomp` |

pub(crate) mod complete;
mod constraint;
#[cfg(feature = "c-abi")]
mod copies;
pub(crate) mod depend;
mod entry;
mod exclusion;
mod graph;
mod group;
mod half;
mod handle;
mod ids;
pub(crate) mod immediate;
mod libgomp;
mod live_tasks;
mod new_task;
mod origin;
pub(crate) mod pool;
mod queue;
mod record;
mod returns;
pub(crate) mod run;
pub(crate) mod slabs;
pub(crate) mod spawn;
mod taskloop;
pub(crate) mod taskwait;
pub(crate) mod taskyield;
#[cfg(feature = "c-abi")]
pub(crate) mod undeferred;

pub(crate) use complete::PendingCompletions;
pub(crate) use constraint::Constraint;
#[cfg(feature = "c-abi")]
pub use copies::{Copies, Operations, ReductionItem};
pub(crate) use graph::SpareGraph;
pub use group::{GroupRef, Taskgroup};
pub use half::{Half, SitedHalf};
use handle::OwnedTask;
pub use handle::{RunningTask, TaskRef};
pub(crate) use immediate::Chain;
pub(crate) use live_tasks::LiveTasks;
pub use new_task::{NewTask, TaskSpec};
pub use origin::{CALLED, Origin};
pub(crate) use pool::guests_numbers;
pub(crate) use queue::Sleeper;
pub(crate) use record::TaskLink;
pub use record::{Action, LocalTask, PAYLOAD_ALIGN, Semantics, SharedTask};
use record::{Marks, TaskBody, TaskState};
pub(crate) use returns::ReturnStack;
pub(crate) use slabs::FreeRecords;
pub use spawn::Start;
pub use taskloop::{Taskloop, TaskloopBody, TaskloopSize};
