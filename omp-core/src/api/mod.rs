//! The safe API. It translates to the engine, and adds what safety needs: checks, and the handling of panics.
//!
//! The crate's guide gives the argument for soundness as a whole. Each module states its own part.

#[doc(hidden)]
#[path = "macro_support.rs"]
pub mod __private;
mod balance;
mod body;
mod context;
mod critical;
mod detached;
mod free;
mod lend;
mod loops;
#[cfg(feature = "macros")]
mod macros;
mod nesting;
pub mod op;
mod parts;
#[cfg(feature = "rayon")]
mod rayon;
mod shared;
mod source;
mod tasks;
mod team;
mod thread_bound;
mod thread_private;
mod tool;

pub use context::Task;
pub use critical::Critical;
pub use free::{default_threads, join, scope, set_default_threads, spawn};
pub use lend::{Item, Lend};
pub use loops::Schedule;
#[cfg(feature = "macros")]
pub use macros::{parallel, task};
#[cfg(feature = "rayon")]
pub use rayon::rayon_pool;
pub use shared::{Buffers, Shared, SharedChunksMut, SharedIter, SharedIterMut};
pub use source::{
    Chunks, ChunksMut, Collapse, Indexed, Integer, Lines, Source, Stream, Windows, chunks, chunks_mut, collapse,
    indexed, lines, stream, windows,
};
#[cfg(feature = "rayon-iter")]
pub use source::{FromRayon, from_rayon};
pub use tasks::{Dep, Deps, Event, Exclusive, Independent, Input, Scope, TaskBuilder, Values};
pub use team::{Member, NoWait, TeamBuilder, Unshared, Wait, Worksharing, num_places, parallel, parallel_masked, team};
pub use thread_private::{Reducer, ThreadPrivate};
pub use tool::control_tool;

pub use crate::icv::ProcBind;
pub use crate::settings::WaitPolicy;
