//! The interface of `rayon-core` 1.13 on the engine of an OpenMP runtime. An application gets it, for all its
//! dependencies too, with two lines in its manifest:
//!
//! ```toml
//! [patch.crates-io]
//! rayon-core = { git = "URL" }
//! ```
//!
//! What rayon's own documentation says of these items holds here, with one departure: a thread outside the global pool
//! that calls [`join()`] or [`scope()`] may do its own work, under the index of an idle worker, where on rayon it would block.

#![warn(missing_docs, missing_debug_implementations)]

mod broadcast;
mod builder;
mod current;
mod deprecated;
mod error;
mod global;
mod join;
mod pool;
mod scope;
mod settings;
mod threads;

pub use broadcast::{BroadcastContext, broadcast, spawn_broadcast};
pub use builder::ThreadPoolBuilder;
pub use current::{
    Yield, current_num_threads, current_thread_has_pending_tasks, current_thread_index, spawn, spawn_fifo, yield_local,
    yield_now,
};
#[expect(deprecated)]
pub use deprecated::{Configuration, initialize};
pub use error::ThreadPoolBuildError;
pub use join::{FnContext, join, join_context};
pub use pool::ThreadPool;
pub use scope::{Scope, ScopeFifo, in_place_scope, in_place_scope_fifo, scope, scope_fifo};
pub use settings::max_num_threads;
pub use threads::ThreadBuilder;
