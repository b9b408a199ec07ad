//! Runs seeded random nests of constructs, and compares their results with those of a build without OpenMP.

use std::fs::{self, File};

use omp_testkit::{Compiler, Program, command, run_trials, succeed, trial};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nests/results.c");
/// The seeds that each run covers.
const SEEDS: u32 = 100;

fn main() {
    let trials = [Compiler::Gcc, Compiler::Clang].map(|compiler| {
        let name = format!("random_nests_give_the_serial_results::{}", compiler.executable());
        trial(name, compiler.is_installed(), move || compare(compiler))
    });
    run_trials(trials.into())
}

fn compare(compiler: Compiler) {
    let program = Program::build(SOURCE, compiler, &["-w"]);
    let (serial, expected) = (program.folder().join("serial"), program.folder().join("expected"));
    succeed(command(compiler.executable()).args(["-O1", "-w", SOURCE, "-o"]).arg(&serial));
    for (first, callers, priority) in [(0, "1", "0"), (SEEDS, "3", "3")] {
        fs::write(&expected, succeed(command(&serial).args([first, SEEDS].map(|number| number.to_string())))).unwrap();
        let mut run = program.command();
        run.arg(callers).env("OMP_MAX_TASK_PRIORITY", priority).stdin(File::open(&expected).unwrap());
        assert_eq!(succeed(&mut run), format!("{SEEDS} seeds right\n"));
    }
}
