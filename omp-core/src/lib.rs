#![doc = include_str!("../guide.md")]
#![warn(missing_docs)]
// Whatever only the optional parts call is then unreachable, and the compiler generates no code for it.
#![cfg_attr(not(all(feature = "c-abi", feature = "rayon")), allow(dead_code, unused_imports))]

// First, so that the other modules see `emit!`.
#[macro_use]
mod thread;

mod api;
mod cells;
mod debug;
mod events;
mod fork_safe;
mod lifecycle;
mod lock;
mod mode;
mod mutex;
mod nesting;
mod policy;
mod shim;
mod sync;
mod sys;
mod task;
mod team;
mod tool;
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
#[cfg(feature = "c-abi")]
#[doc(hidden)]
pub mod raw;
#[cfg(not(feature = "c-abi"))]
mod raw;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod site;

pub use api::*;
pub use omp_ompt as ompt;
pub use tool::{TooLate, set_tool};
