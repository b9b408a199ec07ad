//! `omp env`: the variables that `omp run` sets, for shells and programs that set them themselves.

use std::os::unix::ffi::OsStrExt;

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::Subcommand;
use crate::check::Offload;
use crate::failure::Failure;
use crate::{cache, environment, shell};

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "env", describe, execute };

fn describe(command: Command) -> Command {
    let null = Arg::new("null")
        .short('0')
        .long("null")
        .action(ArgAction::SetTrue)
        .help("Prints each NAME=VALUE unquoted and ended by a NUL, for programs to read");
    command
        .about("Prints the variables that put a shell's later commands on this runtime: eval \"$(omp env)\"")
        .arg(null)
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let offload = Offload::default();
    let variables = environment::for_runtime_in(&cache::unpack(offload)?, offload);
    let lines = variables.map(|(name, value)| {
        if arguments.get_flag("null") {
            [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat()
        } else {
            [b"export ", name.as_bytes(), b"=", &shell::quoted(value.as_bytes()), b"\n"].concat()
        }
    });
    super::print_bytes(&lines.concat())
}
