//! Explicit tasks. Each construct waits for all its tasks before it returns or unwinds, so they may borrow.

mod dep;
mod event;
mod group;
mod join;
mod scope;
mod spawn;
mod taskloop;

pub use dep::{Dep, Deps, Exclusive, Input, Values};
pub use event::Event;
pub(super) use event::OpenEvents;
pub use scope::Scope;
pub use spawn::{Independent, TaskBuilder};
