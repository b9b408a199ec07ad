//! Every atomic protocol of the engine, each stated at the top of its file.
//!
//! These files know nothing of teams or tasks, and take their atomics from `crate::shim`. So `tests/loom` compiles
//! them unchanged against loom's.

pub mod children;
pub mod cursor;
pub mod gate;
pub mod mailbox;
pub mod node;
pub mod parker;
pub mod queue;
pub mod spin_lock;
pub mod stash;
pub mod word_lock;
