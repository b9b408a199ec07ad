//! An OpenMP runtime with a safe Rust API.

#[doc(hidden)]
pub mod affinity;
#[doc(hidden)]
pub mod icv;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod message;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod site;

pub use omp_ompt as ompt;
