//! `omp report`: makes the report from the records of a run that is over, was killed, or is still going on.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use nix::sys::signal::{SigSet, Signal};

use super::Subcommand;
use crate::failure::{Failure, Status};
use crate::profile::{Format, Profile, folder, text};

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "report", describe, execute };

fn describe(command: Command) -> Command {
    let folder = Arg::new("FOLDER").required(true).value_parser(value_parser!(PathBuf)).value_hint(ValueHint::DirPath);
    command
        .about("Makes a profile's report from its records, also for a job that was killed or is still running")
        .args([Outputs::argument(), folder.help("The records, as `omp profile --records` keeps them")])
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let records: &PathBuf = arguments.get_one("FOLDER").expect("clap requires it");
    folder::check(records).map_err(|cause| Status::Internal.because(cause))?;
    let outputs = Outputs::claim(arguments, Path::to_owned)?;
    // A file that grows beyond its limit then gives an error, and does not end the command.
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
    let profile = Profile::read(records);
    super::print(&text::for_terminal(&profile))?;
    outputs.write(&profile)
}

/// The files that `-o` names.
pub(super) struct Outputs(Vec<(PathBuf, Format)>);

impl Outputs {
    pub fn argument() -> Arg {
        Arg::new("output")
            .short('o')
            .long("output")
            .value_name("FILE")
            .value_parser(PathBufValueParser::new().try_map(|file| Format::of(&file).map(|format| (file, format))))
            .value_hint(ValueHint::FilePath)
            .action(ArgAction::Append)
            .help("Also writes a page with a timeline (.html), a trace for Perfetto (.json) or the whole table (.txt)")
    }

    /// A mistake in a name should cost a moment, and not the run.
    pub fn claim(arguments: &ArgMatches, rename: fn(&Path) -> PathBuf) -> Result<Self, Failure> {
        let named = arguments.get_many::<(PathBuf, Format)>("output").into_iter().flatten();
        let outputs: Vec<(PathBuf, Format)> = named.map(|(file, format)| (rename(file), *format)).collect();
        for (file, _) in &outputs {
            File::options().append(true).create(true).open(file).map_err(|cause| cannot_write(file, &cause))?;
        }
        Ok(Self(outputs))
    }

    pub fn write(self, profile: &Profile) -> Result<(), Failure> {
        self.0.into_iter().try_for_each(|(file, format)| {
            let written = File::create(&file).map(BufWriter::new).and_then(|mut output| {
                format.write(profile, &mut output)?;
                output.flush()
            });
            written.map_err(|cause| cannot_write(&file, &cause))
        })
    }
}

pub(super) fn cannot_write(file: &Path, cause: &io::Error) -> Failure {
    Status::Internal.because(format!("cannot write to {file:?}: {cause}"))
}
