//! The files that a profiled process leaves. All times are in nanoseconds, on the clock of [`now`](crate::now).
//!
//! | File | Contents |
//! |---|---|
//! | `ID.process` | A [`ProcessRecord`]. It stays mapped as long as the process lives, so its closing marks the end |
//! | `ID/maps` | The lines of `/proc/self/maps` that hold the rows' addresses |
//! | `device-image-*` | A copy of code that was loaded from memory, to which `ID/maps` refers |
//! | `ID/0`, `ID/1`, ... | A [`ThreadRecord`] each. A new thread takes over that of one that has ended |

mod mapped;
mod process;
mod row;
#[cfg(test)]
mod tests;
mod thread;
mod timeline;

pub use mapped::Snapshot;
pub(crate) use mapped::create;
pub use process::ProcessRecord;
pub use row::{Kind, Row};
pub use thread::{Role, Spent, ThreadRecord};
pub use timeline::{Sample, Span, Timeline};

/// The extension of a [`ProcessRecord`]'s file.
pub const PROCESS_EXTENSION: &str = "process";
/// The name of the file of mappings.
pub const MAPS_FILE: &str = "maps";
