//! The tool that `omp profile` loads into a program.
//!
//! Each thread keeps its totals and its timeline in a file that it has mapped. So nothing is left to write at the end,
//! and the records outlive a crash, a `kill -9` or an `exec`.
//!
//! | Module | Its job |
//! |---|---|
//! | `tool` | Turns events into the scopes that a thread opens and closes |
//! | `recorder` | One thread's side: finds the row for each scope |
//! | `process` | Makes the files, anew after a `fork` |
//! | [`record`] | What the files hold, and the arithmetic on it |
//! | `clock` | A cheap clock for each thread |
//! | `sys` | What is particular to the system or the processor |

mod clock;
mod process;
pub mod record;
mod recorder;
mod sys;
mod tool;

pub use sys::{now, rank};

/// The variable that names the folder for the records.
pub const FOLDER_VARIABLE: &str = "OMP_PROFILE_RECORDS";

omp_ompt::export_tool!(tool::Profiler);
