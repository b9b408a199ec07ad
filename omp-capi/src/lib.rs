//! The C symbols of libomp and libgomp. An entry point decodes its arguments and calls the engine.

// These come first, so that the other modules see their macros.
#[macro_use(entry)]
extern crate omp_abi;
#[cfg(omp_symbol_versions)]
#[macro_use]
mod versions;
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
