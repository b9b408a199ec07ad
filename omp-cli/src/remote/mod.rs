//! Reads another process, for `omp inspect` and for the profiler's samples.
//!
//! | Module | Its job |
//! |---|---|
//! | `process` | Its threads, its children and its memory |
//! | `images` | The files that it has loaded |
//! | `unwind` | The calls on a thread's stack |
#![forbid(unsafe_code)]

pub mod images;
pub mod process;
pub mod unwind;
