//! Runs the programs in `cases/`: kinds of fault that users report against other runtimes.
//!
//! Each one sets up its own environments and deadlines, and prints a verdict for each of its parts.

use std::fs;

use omp_testkit::{Compiler, Program, libtest_mimic, succeed, trial};

/// A runtime that allocates without bound must fail its case, not the machine.
const LIMITS: [&str; 3] = ["prlimit", "--core=0", "--as=8589934592"];

fn main() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let mut sources: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    sources.sort();

    let has_tool_header = Compiler::Clang.header("omp-tools.h").is_some();
    let mut trials = Vec::new();
    for source in sources {
        for &compiler in Compiler::for_source(&source) {
            let name = format!("{}::{}", source.file_stem().unwrap().display(), compiler.executable());
            let ready = compiler.is_installed() && (has_tool_header || !name.starts_with("ompt_"));
            let source = source.clone();
            trials.push(trial(name, ready, move || {
                // Linked against libgomp, a program exports its `ompt_start_tool` only with -rdynamic.
                let program = Program::build(source, compiler, &["-w", "-rdynamic"]);
                succeed(&mut program.command_under(&LIMITS));
            }));
        }
    }

    // The cases measure CPU time and have short deadlines, so they take turns.
    let mut arguments = libtest_mimic::Arguments::from_args();
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit()
}
