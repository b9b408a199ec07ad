//! The subcommands. Each is one file, and one row of [`ALL`].

mod info;
mod profile;
mod run;

use clap::{ArgMatches, Command};

use crate::failure::Failure;

/// What a subcommand's file provides.
struct Subcommand {
    name: &'static str,
    /// Adds the help text and the arguments.
    describe: fn(Command) -> Command,
    execute: fn(&ArgMatches) -> Result<(), Failure>,
}

const ALL: &[Subcommand] = &[run::SUBCOMMAND, profile::SUBCOMMAND, info::SUBCOMMAND];

/// Reads the command line and executes the subcommand that it names.
pub fn dispatch() -> Result<(), Failure> {
    let matches = Command::new("omp")
        .about("Runs OpenMP programs on a faster runtime")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(ALL.iter().map(|subcommand| (subcommand.describe)(Command::new(subcommand.name))))
        .get_matches();
    ALL.iter()
        .find_map(|subcommand| matches.subcommand_matches(subcommand.name).map(subcommand.execute))
        .expect("clap requires a subcommand")
}
