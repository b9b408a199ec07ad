//! `libomp.so`: the entry points of [`omp_shared`], linked to stand in for libomp and libgomp.
//!
//! They are a package of their own, in `shared/`, so that a Rust program can link them too. One package of both crate
//! types would lose its link-time optimization.
#![forbid(unsafe_code)]

use omp_shared as _;
