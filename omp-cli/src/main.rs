//! The `omp` command.
//!
//! | Module | Its job |
//! |---|---|
//! | `commands` | One file for each subcommand |
//! | `launch` | Starts a program on this runtime |
//! | `libraries` | The shared libraries that this binary carries |
//! | `cache`, `private` | Unpack them, into a folder that only the user can reach |
//! | `environment`, `forwarder` | Make the loader choose them |
//! | `check` | Finds out beforehand what would go wrong |
//! | `profile` | Watches a profiled run, and reports on it |
//! | `inspect` | Looks into a running process |
//! | `remote` | Reads another process's memory and stacks, for those two |
//! | `install` | Lays out the libraries and headers in a prefix |
//! | `symbols` | Turns a code address into a function and a source line |
//! | `shell` | Quotes words for a shell |
//! | `sys` | System calls, and all the `unsafe` code |

// Rust's own start-up ignores SIGPIPE and reopens closed standard streams, and the program would inherit both.
#![cfg_attr(not(test), no_main)]

mod cache;
mod check;
mod commands;
mod elf;
mod environment;
mod failure;
mod forwarder;
mod inspect;
mod install;
mod launch;
mod libraries;
mod private;
mod profile;
mod remote;
mod shell;
mod symbols;
mod sys;

// SAFETY: under `no_main` nothing else defines this symbol.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn main() -> std::ffi::c_int {
    match commands::dispatch() {
        Ok(()) => std::process::exit(0),
        Err(failure) => failure.exit(),
    }
}
