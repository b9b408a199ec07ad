//! `omp sample`: adds call stacks to the records that a running program keeps of itself.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};

use super::Subcommand;
use super::report::cannot_write;
use crate::failure::{Failure, Status};
use crate::profile::{Sampler, wait_for};
use crate::remote::process::Process;

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "sample", describe, execute };

fn describe(command: Command) -> Command {
    let folder = Arg::new("FOLDER").required(true).value_parser(value_parser!(PathBuf)).value_hint(ValueHint::DirPath);
    command
        .about("Adds call stacks to the records that a program keeps of itself, until standard input ends")
        .arg(Arg::new("PID").required(true).value_parser(value_parser!(i32).range(1..)).help("The process's id"))
        .arg(folder.help("The folder that it has given to omp_control_tool"))
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let pid: i32 = *arguments.get_one("PID").expect("clap requires it");
    let records: &PathBuf = arguments.get_one("FOLDER").expect("clap requires it");
    Process::open(pid).map_err(|cause| Status::Internal.because(cause))?;
    let mut sampler = Sampler::new(pid, records, 0).map_err(|cause| cannot_write(records, &cause))?;
    super::print("sampling\n")?;
    let input = io::stdin();
    loop {
        let has_input = wait_for(&[input.as_fd()], Some(&mut sampler));
        if has_input.is_err() || has_input == Ok(true) && matches!(input.lock().read(&mut [0; 512]), Ok(0) | Err(_)) {
            return Ok(());
        }
    }
}
