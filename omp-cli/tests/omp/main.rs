//! Drives the built `omp` command as a user does.

mod cache;
mod checks;
mod command_line;
mod env;
mod info;
mod masks;
mod process;
mod sandbox;
mod swap;
