//! The `GOMP_*` entry points that gcc, g++ and gfortran call.

pub mod callers;
mod depend;
mod load;
mod loops;
mod parallel;
mod reduce;
mod sync;
mod target;
mod target_task;
mod task;
mod taskloop;
mod teams;
