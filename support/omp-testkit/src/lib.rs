//! Builds C, C++ and Fortran programs and runs them on this workspace's runtime, for tests.
//!
//! A test target sets `harness = false`, so that a test whose compiler is missing can show as ignored:
//!
//! ```no_run
//! use omp_testkit::{Compiler, Program, run_trials, trial};
//!
//! run_trials(vec![trial("hello_counts_its_threads", Compiler::Clang.is_installed(), || {
//!     let program = Program::build("tests/hello.c", Compiler::Clang, &[]);
//!     assert_eq!(omp_testkit::succeed(program.command().env("OMP_NUM_THREADS", "3")), "3\n");
//! })]);
//! ```
//!
//! Everything here reports failure by panicking.
#![forbid(unsafe_code)]

mod compiler;
mod offload;
mod process;
mod program;
mod runtime;

pub use compiler::Compiler;
pub use libtest_mimic::{self, Trial};
pub use offload::{OFFLOAD_FLAGS, offload_is_installed, offload_library};
pub use process::{command, is_on_path, succeed};
pub use program::Program;
pub use runtime::{example_library, executable, link_runtime, runtime};

/// A test that needs outside tools. Without them it is ignored, or fails if `CI` is `true`.
pub fn trial(name: impl Into<String>, tools_are_installed: bool, test: impl FnOnce() + Send + 'static) -> Trial {
    let on_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    let trial = Trial::test(name, move || {
        if !tools_are_installed {
            return Err("a tool that this test needs is not installed".into());
        }
        test();
        Ok(())
    });
    trial.with_ignored_flag(!tools_are_installed && !on_ci)
}

/// Runs the tests that the command line selects, and exits.
pub fn run_trials(trials: Vec<Trial>) -> ! {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit()
}
