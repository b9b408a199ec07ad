//! The engine of an OpenMP runtime. Programs use it through `omp-core`, `rayon-core` or `libomp.so`.
//!
//! None of it is stable. [`raw`] lists the constructs, and the other public modules lie below those.

// Whatever only a missing feature calls is unreachable, and the compiler generates no code for it.
#![cfg_attr(not(all(feature = "arena", feature = "c-abi")), allow(dead_code, unused_imports))]

// First, so that the other modules see `emit!`.
#[macro_use]
mod thread;

#[cfg(feature = "arena")]
mod arena;
mod cells;
mod debug;
mod events;
mod fork_safe;
mod lifecycle;
mod lock;
mod policy;
mod shim;
mod sync;
mod sys;
mod task;
mod team;
mod tool;
mod workshare;

pub mod affinity;
pub mod icv;
pub mod machine;
pub mod memory;
pub mod message;
pub mod mode;
pub mod mutex;
pub mod nesting;
pub mod raw;
pub mod settings;
pub mod site;
