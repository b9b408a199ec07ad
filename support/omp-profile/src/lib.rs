//! The tool that `omp profile` loads into a program.
//!
//! Each thread keeps its totals and its timeline in a file that it has mapped. So nothing is left to write at the end,
//! and the records outlive a crash, a `kill -9` or an `exec`.
//!
//! | Module | Its job |
//! |---|---|
//! | `tool` | Turns events into the scopes that a thread opens and closes |
//! | `recorder` | One thread's side: finds the row for each scope |
//! | `callers` | Finds out who has called a region |
//! | `path` | Follows the critical path through tasks |
//! | `graph` | Writes down what each region's first tasks do |
//! | `process` | Makes the files, anew after a `fork` |
//! | [`record`] | What the files hold, and the arithmetic on it |
//! | [`python`] | Reads a Python interpreter's stacks |
//! | `clock` | A cheap clock for each thread |
//! | `sys` | What is particular to the system or the processor |

mod callers;
mod clock;
mod graph;
mod path;
mod process;
pub mod python;
pub mod record;
mod recorder;
mod sys;
mod tool;

pub use sys::{host, now, rank, start_ticks};

/// The variable that names the folder for the records. Without it, the tool waits to be given one.
pub const FOLDER_VARIABLE: &str = "OMP_PROFILE_RECORDS";
/// The variable that says when recording starts: at a time on the clock of [`now`], or else it is [`PAUSED`].
pub const START_VARIABLE: &str = "OMP_PROFILE_START";
/// Recording starts when the program says so.
pub const PAUSED: &str = "paused";

omp_ompt::export_tool!(tool::Profiler);
