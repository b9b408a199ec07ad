//! `omp inspect`: what the threads of a running program are doing, and why it is stuck.

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::Subcommand;
use crate::failure::{Failure, Status};
use crate::inspect;

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "inspect", describe, execute };

fn describe(command: Command) -> Command {
    command
        .about("Shows the teams, threads and tasks of a running program, and what each waits for")
        .arg(Arg::new("json").long("json").action(ArgAction::SetTrue).help("Prints JSON, with every task and frame"))
        .arg(
            Arg::new("PID")
                .required(true)
                .value_parser(value_parser!(i32).range(1..))
                .help("The id of the process, or of the script or launcher that has started it"),
        )
}

fn execute(matches: &ArgMatches) -> Result<(), Failure> {
    let pid = *matches.get_one("PID").expect("clap requires it");
    let report = inspect::family(pid).map_err(|cause| Status::Internal.because(cause))?;
    super::print(&if matches.get_flag("json") { format!("{:#}\n", report.json()) } else { report.text() })
}
