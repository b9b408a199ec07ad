//! The C symbols of libomp and libgomp. An entry point decodes its arguments and calls the engine.
//!
//! `omp-capi` makes `libomp.so` of them. A Rust program links them with `use omp_shared as _;`, and the C and Fortran
//! libraries that it loads then share its runtime.

// These come first, so that the other modules see their macros.
#[macro_use(entry)]
extern crate omp_abi;
#[macro_use]
mod fast;
#[macro_use]
mod routine;
#[macro_use]
mod offload;

mod abi;
mod atomic;
mod entry;
mod gomp;
mod kmp;
mod memory;
mod omp;
