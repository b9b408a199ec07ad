//! The C symbols of libomp and libgomp. An entry point decodes its arguments and calls the engine.

#![allow(dead_code, unused_imports, unused_macros, reason = "remove once there are entry points")]

// These two come first, so that the other modules see their macros.
#[macro_use]
mod versions;
#[macro_use]
mod entry;
