//! Reads the teams, threads and tasks of a stopped process or a core file.
//!
//! As `libompd.so` this is OpenMP's debugger interface, OMPD. A debugger written in Rust can skip the C functions, and
//! give a [`Target`] its [`Memory`]. Neither way contains any part of the runtime.

mod c;
mod error;
mod target;

pub use error::{Error, Result};
pub use omp_layout as layout;
pub use target::{Memory, Region, Target};
