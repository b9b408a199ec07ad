#![doc = include_str!("../guide.md")]
#![warn(missing_docs)]

mod api;

pub use api::*;
pub use omp_engine::raw::tool::{TooLate, set_tool};
use omp_engine::{affinity, icv, message, mode, mutex, nesting, raw, settings, site};
pub use omp_ompt as ompt;
