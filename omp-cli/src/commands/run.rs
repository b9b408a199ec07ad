//! `omp run`: runs an existing program on this runtime.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};

use super::Subcommand;
use crate::failure::Failure;
use crate::launch::Launch;

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "run", describe, execute };

fn describe(command: Command) -> Command {
    with_program(command)
        .about("Runs a program built by clang, gcc or gfortran on this runtime, children included")
        .override_usage("omp run [-n THREADS] -- PROGRAM [ARGS]...")
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    Err(prepare(arguments)?.exec())
}

/// Adds the arguments that name a program and its threads.
pub(super) fn with_program(command: Command) -> Command {
    let threads = Arg::new("threads")
        .short('n')
        .long("threads")
        .value_name("THREADS")
        .value_parser(thread_counts)
        .allow_negative_numbers(true)
        .help("Sets OMP_NUM_THREADS: a count, or one for each level of nesting (4,2)");
    let program = Arg::new("program")
        .value_name("PROGRAM")
        .value_parser(value_parser!(OsString))
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_hint(ValueHint::CommandWithArguments)
        .help("The program and its arguments");
    command
        .after_help(
            "The exit status is the program's; or 125 if omp failed, 126 if the program cannot run, \
             and 127 if it was not found.",
        )
        .args([threads, program])
}

/// The program that the arguments of [`with_program`] name.
pub(super) fn prepare(arguments: &ArgMatches) -> Result<Launch, Failure> {
    let words = arguments.get_many("program").expect("clap requires a program").cloned().collect();
    let mut launch = Launch::prepare(words)?;
    if let Some(threads) = arguments.get_one::<String>("threads") {
        launch.set("OMP_NUM_THREADS", threads);
    }
    Ok(launch)
}

fn thread_counts(text: &str) -> Result<String, &'static str> {
    let count = |item: &str| item.trim().parse::<i32>().ok().filter(|&count| count > 0).map(|count| count.to_string());
    let counts: Option<Vec<String>> = text.split(',').map(count).collect();
    counts.map(|counts| counts.join(",")).ok_or("expected positive integers, such as 8 or 4,2")
}
