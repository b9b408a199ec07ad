//! OpenMP's tool interface (OMPT) as a safe Rust trait.
