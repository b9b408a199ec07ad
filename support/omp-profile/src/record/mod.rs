//! The files that a profiled process leaves. All times are in nanoseconds, on the clock of [`now`](crate::now) less the
//! process's [`Pauses`]. Any change to what a file holds needs a new [`VERSION`]. A new file that a report can do
//! without does not, nor does such a figure in a field that was zero.
//!
//! | File | Contents |
//! |---|---|
//! | `ID.process` | A [`ProcessRecord`]. It stays mapped as long as the process lives, so its closing marks the end |
//! | `ID/maps` | The lines of `/proc/self/maps` that hold the rows' addresses |
//! | `ID/callers` | A [`Caller`] on each line, as JSON |
//! | `device-image-*` | A copy of code that was loaded from memory, to which `ID/maps` refers |
//! | `ID/0`, `ID/1`, ... | A [`ThreadRecord`] each. A new thread takes over that of one that has ended |
//! | `ID/0.graph`, ... | A [`GraphRecord`] each, if the thread has written any steps |

mod caller;
mod graph;
mod mapped;
mod pauses;
mod process;
mod row;
#[cfg(test)]
mod tests;
mod thread;
mod timeline;

pub use caller::{Caller, CallerId, Key};
pub use graph::{Action, GraphRecord, Step, TaskNumber};
pub(crate) use mapped::Mapped;
pub use mapped::Snapshot;
pub use pauses::Pauses;
pub use process::{ProcessRecord, version_of};
pub use row::{Kind, Row};
pub use thread::{Role, Spent, ThreadRecord};
pub use timeline::{DEPTHS, Sample, Span, Timeline, windows};

/// The version of the format.
pub const VERSION: u32 = 1;
/// The name of the file of callers.
pub const CALLERS_FILE: &str = "callers";
/// The extension of a [`ProcessRecord`]'s file.
pub const PROCESS_EXTENSION: &str = "process";
/// The extension of a [`GraphRecord`]'s file.
pub const GRAPH_EXTENSION: &str = "graph";
/// The name of the file of mappings.
pub const MAPS_FILE: &str = "maps";
