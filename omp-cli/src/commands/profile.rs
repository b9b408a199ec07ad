//! `omp profile`: runs a program, and reports where its threads spend their time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use omp_profile::{FOLDER_VARIABLE, PAUSED, START_VARIABLE};

use super::report::{Outputs, cannot_write};
use super::{Subcommand, run};
use crate::failure::{Failure, Status};
use crate::libraries::PROFILER;
use crate::profile::folder::Folder;
use crate::profile::{Profile, text, watch};

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "profile", describe, execute };

/// A longer delay is surely a mistake.
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

fn describe(command: Command) -> Command {
    let option = |name: &'static str| Arg::new(name).long(name);
    let folder =
        |name| option(name).value_name("FOLDER").value_parser(value_parser!(PathBuf)).value_hint(ValueHint::DirPath);
    let options = [
        Outputs::argument(),
        option("delay").value_name("SECONDS").value_parser(seconds).help("Leaves out the start of the run"),
        option("paused")
            .action(ArgAction::SetTrue)
            .conflicts_with("delay")
            .help("Records nothing until the program calls omp_control_tool(omp_control_tool_start, 0, NULL)"),
        folder("records").conflicts_with("scratch").help("Keeps the records in this new folder, for `omp report`"),
        folder("scratch").help(
            "Where to keep the records meanwhile, in place of TMPDIR. On a cluster, a folder that all nodes share",
        ),
    ];
    run::with_program(command.args(options))
        .about("Runs a program, and shows by source line where its threads work and wait")
        .override_usage("omp profile [OPTIONS] -- PROGRAM [ARGS]...")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|&duration| duration <= YEAR).ok_or("expected seconds, such as 2.5, and at most a year's")
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let mut launch = run::prepare(arguments)?;
    let outputs = Outputs::claim(arguments, for_this_rank)?;
    let records = match arguments.get_one::<PathBuf>("records").map(|folder| for_this_rank(folder)) {
        Some(folder) => Folder::kept_as(&folder).map_err(|cause| cannot_write(&folder, &cause))?,
        None => {
            let scratch = arguments.get_one("scratch").cloned().unwrap_or_else(env::temp_dir);
            Folder::temporary_in(&scratch).map_err(|cause| cannot_write(&scratch, &cause))?
        }
    };
    let from = arguments.get_one::<Duration>("delay").map_or(0, |delay| omp_profile::now() + delay.as_nanos() as u64);
    let is_paused = arguments.get_flag("paused");
    launch.set(START_VARIABLE, if is_paused { PAUSED.into() } else { from.to_string() });
    launch.set(FOLDER_VARIABLE, records.path());
    launch.set("OMP_TOOL", "enabled");
    launch.set("OMP_TOOL_LIBRARIES", launch.library(PROFILER));

    let ending = watch(launch, records.path(), if is_paused { u64::MAX } else { from })
        .map_err(|cause| Status::Internal.because(format!("cannot start the program: {cause}")))?;
    let profile = Profile::read(records.path());
    drop(records);

    let _ = io::stderr().write_all(format!("\n{}", text::for_terminal(&profile)).as_bytes());
    outputs.write(&profile)?;
    process::exit(ending.exit_status())
}

/// When each MPI rank runs a profiler of its own, they must not all write one file.
fn for_this_rank(file: &Path) -> PathBuf {
    let Some(rank) = omp_profile::rank() else { return file.into() };
    file.with_extension(format!("rank{rank}")).with_added_extension(file.extension().unwrap_or_default())
}
