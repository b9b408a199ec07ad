//! `omp profile`: runs a program, and reports where its threads spend their time.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{env, process};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};

use super::{Subcommand, run};
use crate::failure::{Failure, Status};
use crate::libraries::PROFILER;
use crate::profile::{Format, Profile, Run, text};

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "profile", describe, execute };

/// How many constructs the table on the terminal lists.
const ROWS_ON_TERMINAL: usize = 25;

fn describe(command: Command) -> Command {
    let output = Arg::new("output")
        .short('o')
        .long("output")
        .value_name("FILE")
        .value_parser(PathBufValueParser::new().try_map(|file| Format::of(&file).map(|format| (file, format))))
        .value_hint(ValueHint::FilePath)
        .action(ArgAction::Append)
        .help("Also writes a page with a timeline (.html), a trace for Perfetto (.json) or the whole table (.txt)");
    let scratch = Arg::new("scratch")
        .long("scratch")
        .value_name("FOLDER")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::DirPath)
        .help("Where to keep the records meanwhile, in place of TMPDIR. On a cluster, a folder that all nodes share");
    run::with_program(command.args([output, scratch]))
        .about("Runs a program, and shows by source line where its threads work and wait")
        .override_usage("omp profile [-o FILE]... [-n THREADS] -- PROGRAM [ARGS]...")
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let mut launch = run::prepare(arguments)?;
    let outputs = arguments.get_many::<(PathBuf, Format)>("output").into_iter().flatten();
    let outputs: Vec<(PathBuf, Format)> = outputs.map(|(file, format)| (for_this_rank(file), *format)).collect();
    // A mistake in a name should cost a moment, and not the run.
    for (file, _) in &outputs {
        File::options().append(true).create(true).open(file).map_err(|cause| cannot_write(file, &cause))?;
    }

    let scratch = arguments.get_one("scratch").cloned().unwrap_or_else(env::temp_dir);
    let records = tempfile::Builder::new().prefix("omp-profile-").tempdir_in(&scratch);
    let records = records.map_err(|cause| cannot_write(&scratch, &cause))?;
    launch.set(omp_profile::FOLDER_VARIABLE, records.path());
    launch.set("OMP_TOOL", "enabled");
    launch.set("OMP_TOOL_LIBRARIES", launch.library(PROFILER));

    let run = Run::watch(launch, records.path())
        .map_err(|cause| Status::Internal.because(format!("cannot start the program: {cause}")))?;
    let status = run.ending.exit_status();
    let profile = Profile::read(run, records.path());
    drop(records);

    let _ = io::stderr().write_all(format!("\n{}", text::report(&profile, ROWS_ON_TERMINAL)).as_bytes());
    for (file, format) in outputs {
        let written = File::create(&file).map(BufWriter::new).and_then(|mut output| {
            format.write(&profile, &mut output)?;
            output.flush()
        });
        written.map_err(|cause| cannot_write(&file, &cause))?;
    }
    process::exit(status)
}

/// When each MPI rank runs a profiler of its own, they must not all write one file.
fn for_this_rank(file: &Path) -> PathBuf {
    let extension = file.extension().unwrap_or_default().display();
    omp_profile::rank().map_or(file.into(), |rank| file.with_extension(format!("rank{rank}.{extension}")))
}

fn cannot_write(file: &Path, cause: &io::Error) -> Failure {
    Status::Internal.because(format!("cannot write to {file:?}: {cause}"))
}
