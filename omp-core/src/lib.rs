//! An OpenMP runtime with a safe Rust API.
//!
//! [`team`] starts a region or a parallel loop, and [`parallel_masked`] a team that runs [tasks](Task::taskgroup) and
//! [`join`](Task::join). [`parallel!`] and [`task!`] do the same with OpenMP's clauses. The guide is `docs/rust.md`.
//!
//! ```
//! use omp_core::*;
//!
//! let mut squares = vec![0; 1000];
//! team().for_each(indexed(&mut squares), |_, (i, square)| *square = i * i);
//! assert_eq!(team().reduce(&squares, op::Max, |_, &square| square), 998_001);
//! ```
#![warn(missing_docs)]

// First, so that the other modules see `emit!`.
#[macro_use]
mod tool;

mod api;
mod debug;
mod lifecycle;
mod lock;
mod mode;
mod policy;
mod shim;
mod sync;
mod sys;
mod task;
mod team;
mod thread;
mod workshare;

#[doc(hidden)]
pub mod affinity;
#[doc(hidden)]
pub mod icv;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod message;
#[doc(hidden)]
pub mod offload;
#[doc(hidden)]
pub mod raw;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod site;

pub use api::*;
pub use omp_ompt as ompt;
pub use tool::{TooLate, set_tool};
