//! OpenMP's tool interface (OMPT) as a safe Rust trait.
//!
//! A tool implements [`OmptTool`], names the [`Events`] that it wants, and asks about the running program through
//! [`Inquiry`]. What a runtime needs in order to host a tool is in [`runtime`].

mod data;
mod events;
mod flags;
mod frame;
mod inquiry;
mod kinds;
pub mod runtime;
mod table;

pub use data::*;
pub use events::*;
pub use flags::*;
pub use frame::*;
pub use inquiry::*;
pub use kinds::*;
pub use runtime::Runtime;
