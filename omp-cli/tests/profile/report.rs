//! Runs `omp profile`, and reads what it says.

use std::fs;
use std::process::{Command, Output};

use omp_testkit::Compiler;
use serde_json::Value;

use crate::sandbox::{OMP, Sandbox, stdout};

/// A millisecond, in the report's unit.
pub const MS: f64 = 1e6;

pub struct Report {
    pub status: Option<i32>,
    pub stdout: String,
    /// What the terminal shows.
    pub text: String,
    pub trace: Value,
}

/// `omp profile` on `words`, writing `out.json` and `out.html`.
pub fn command(sandbox: &Sandbox, words: &[&str]) -> Command {
    let mut command = sandbox.command(OMP);
    command.args(["profile", "-o", "out.json", "-o", "out.html", "--"]).args(words);
    command
}

/// A sandbox with `source` in `file`, built as a program that has that file's stem. `flags` come last.
pub fn build(compiler: Compiler, file: &str, source: &str, flags: &str) -> Sandbox {
    let (sandbox, program) = (Sandbox::new(), file.split('.').next().unwrap());
    fs::write(sandbox.path(file), source).unwrap();
    stdout(
        sandbox
            .command(compiler.executable())
            .args(["-O2", "-w", "-fopenmp", file, "-o", program])
            .args(flags.split(' ')),
    );
    sandbox
}

impl Report {
    /// What `omp report` says.
    pub fn from_records(sandbox: &Sandbox, folder: &str) -> Self {
        let mut done = sandbox.omp(&["report", "-o", "out.json", folder]).output().unwrap();
        done.stderr.append(&mut done.stdout);
        Self::new(sandbox, done)
    }

    /// Profiles a program that has to succeed within a minute.
    #[track_caller]
    pub fn of(sandbox: &Sandbox, words: &[&str]) -> Self {
        let report = Self::new(sandbox, command(sandbox, &[&["timeout", "60"], words].concat()).output().unwrap());
        assert_eq!(report.status, Some(0), "{}", report.text);
        report
    }

    #[track_caller]
    pub fn new(sandbox: &Sandbox, done: Output) -> Self {
        let trace = serde_json::from_slice(&fs::read(sandbox.path("out.json")).unwrap());
        let trace = trace.unwrap_or_else(|cause| panic!("{cause}: {done:?}"));
        let [stdout, text] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: done.status.code(), stdout, text, trace }
    }

    /// The rows of `constructs`, `processes` or `serial`.
    pub fn table(&self, name: &str) -> &[Value] {
        self.trace["metadata"][name].as_array().unwrap()
    }

    /// The first row for this construct whose place starts with `place`.
    #[track_caller]
    pub fn row(&self, construct: &str, place: &str) -> &Value {
        let matches = |row: &&Value| row["construct"] == construct && row["where"].as_str().unwrap().starts_with(place);
        self.table("constructs")
            .iter()
            .find(matches)
            .unwrap_or_else(|| panic!("no {construct} at {place}:\n{}", self.text))
    }

    #[track_caller]
    pub fn assert_within(&self, figure: &Value, range: impl std::ops::RangeBounds<f64> + std::fmt::Debug) {
        assert!(
            figure.as_f64().is_some_and(|figure| range.contains(&figure)),
            "{figure} is not in {range:?}:\n{}",
            self.text
        );
    }

    #[track_caller]
    pub fn assert_says(&self, phrases: &[&str]) {
        let has_all = |line: &str| phrases.iter().all(|phrase| line.contains(phrase));
        assert!(self.text.lines().any(has_all), "no line with {phrases:?}:\n{}", self.text);
    }
}

/// `FILE:LINE` of the line in `source` that has `[name]`.
pub fn marked(file: &str, source: &str, name: &str) -> String {
    format!("{file}:{}", 1 + source.lines().position(|line| line.contains(&format!("[{name}]"))).unwrap())
}
