//! Where memory comes from: the runtime's own records, and OpenMP's allocators, which only C programs can use.

#[cfg(feature = "c-abi")]
mod allocator;
mod local;

#[cfg(feature = "c-abi")]
pub use allocator::*;
pub(crate) use local::{Backing, move_here};
