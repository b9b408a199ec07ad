//! A C tool on our runtime: finding it, forwarding events to it, and answering its inquiries.

mod discover;
mod entry_points;
mod forward;
#[cfg_attr(not(target_os = "linux"), path = "no_loader.rs")]
mod loader;
mod registry;

pub use discover::{Search, discover};
pub use entry_points::STATES;
pub use forward::CTool;
pub use loader::has_thread_sanitizer;
