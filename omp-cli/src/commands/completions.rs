//! `omp completions`: a script that completes `omp`'s arguments in a shell.

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use super::Subcommand;
use crate::failure::Failure;

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "completions", describe, execute };

fn describe(command: Command) -> Command {
    let shell = Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell)).ignore_case(true);
    command
        .about("Prints a script that completes omp's arguments in a shell")
        .after_help("For bash, add to ~/.bashrc: source <(omp completions bash)")
        .arg(shell.required(true).help("The shell"))
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let shell: Shell = *arguments.get_one("shell").expect("clap requires a shell");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::command_line(), "omp", &mut script);
    super::print(&String::from_utf8_lossy(&script))
}
