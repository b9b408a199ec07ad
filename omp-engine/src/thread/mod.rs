//! Threads: their records, the pool of workers, how they wait, and how they call the program and the tool.

// First, so that the other modules see `emit!`.
#[macro_use]
pub(crate) mod report;

pub(crate) mod agent;
pub(crate) mod agents;
pub(crate) mod backoff;
pub(crate) mod call;
pub(crate) mod contend;
mod crowding;
pub(crate) mod debugger;
pub(crate) mod exit;
mod hog;
pub(crate) mod pool;
pub(crate) mod post;
mod record;
pub(crate) mod registry;
mod residents;
mod stack;
pub(crate) mod tool_state;
pub(crate) mod wait;
mod wait_spec;
pub(crate) mod worker;

pub use record::{SharedThread, Thread};
