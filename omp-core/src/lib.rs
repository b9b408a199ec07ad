//! An OpenMP runtime with a safe Rust API.

#[doc(hidden)]
pub mod icv;
#[doc(hidden)]
pub mod message;
#[doc(hidden)]
pub mod site;

pub use omp_ompt as ompt;
