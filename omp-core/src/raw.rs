//! The engine, for the C layer. Start from [`Thread::current`]. None of this is a stable interface.

pub use crate::lifecycle::amend::amend_settings;
pub use crate::lock::{Lock, NestLock, UNNAMED_CRITICAL};
pub use crate::sync::shape;
pub use crate::task::*;
pub use crate::team::*;
pub use crate::thread::Thread;
pub use crate::workshare::*;
