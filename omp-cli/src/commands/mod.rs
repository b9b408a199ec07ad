//! The subcommands. Each is one file, and one row of [`ALL`].
#![forbid(unsafe_code)]

mod completions;
mod env;
mod info;
mod inspect;
mod install;
mod profile;
mod report;
mod run;
mod sample;

use std::io::{self, ErrorKind, Write};

use clap::{ArgMatches, Command};

use crate::failure::{Failure, Status};

/// What a subcommand's file provides.
struct Subcommand {
    name: &'static str,
    /// Adds the help text and the arguments.
    describe: fn(Command) -> Command,
    execute: fn(&ArgMatches) -> Result<(), Failure>,
}

const ALL: &[Subcommand] = &[
    run::SUBCOMMAND,
    profile::SUBCOMMAND,
    report::SUBCOMMAND,
    sample::SUBCOMMAND,
    inspect::SUBCOMMAND,
    env::SUBCOMMAND,
    info::SUBCOMMAND,
    install::SUBCOMMAND,
    completions::SUBCOMMAND,
];

fn print(text: &str) -> Result<(), Failure> {
    print_bytes(text.as_bytes())
}

/// A reader that has had enough is no error.
fn print_bytes(bytes: &[u8]) -> Result<(), Failure> {
    match io::stdout().write_all(bytes) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Status::Internal.because(format!("cannot print: {cause}")))
        }
        _ => Ok(()),
    }
}

fn command_line() -> Command {
    Command::new("omp")
        .about("Runs, profiles and inspects OpenMP programs on a faster runtime")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(ALL.iter().map(|subcommand| (subcommand.describe)(Command::new(subcommand.name))))
}

/// Reads the command line and executes the subcommand that it names.
pub fn dispatch() -> Result<(), Failure> {
    let matches = command_line().get_matches();
    ALL.iter()
        .find_map(|subcommand| matches.subcommand_matches(subcommand.name).map(subcommand.execute))
        .expect("clap requires a subcommand")
}
