//! OpenMP's tool interface (OMPT) as a safe Rust trait.
//!
//! A tool implements [`OmptTool`], names the [`Events`] that it wants, and asks about the running program through
//! [`Inquiry`]. [`export_tool!`] makes it loadable by any OpenMP runtime.
//!
//! What a runtime needs in order to host a tool is in [`runtime`].
#![warn(missing_docs)]
// Both features use parts of the C interface that nothing else does.
#![cfg_attr(not(all(feature = "export-tool", feature = "offload")), allow(dead_code))]

mod abi;
mod c_tool;
mod data;
mod device;
mod events;
#[cfg(feature = "export-tool")]
#[doc(hidden)]
pub mod export;
mod flags;
mod frame;
mod guard;
mod inquiry;
mod kinds;
pub mod runtime;
mod table;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use data::*;
pub use device::{DataOp, Device, DeviceAddress, MapItem, TargetConstruct, TargetInfo, TraceRecord, Traced};
pub use events::*;
pub use flags::*;
pub use frame::*;
pub use inquiry::*;
pub use kinds::*;
pub use runtime::Runtime;
