//! A process that a test has started in order to inspect it.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use omp_testkit::{Compiler, Program};
use serde_json::Value;

use crate::sandbox::{Sandbox, stdout};

const SOURCE: &str = include_str!("stuck.c");
const TIMEOUT: Duration = Duration::from_secs(60);

/// `stuck.c:N`, for the line that has this mark.
pub fn marked(mark: &str) -> String {
    format!("stuck.c:{}", 1 + SOURCE.lines().position(|line| line.ends_with(&format!("// mark: {mark}"))).unwrap())
}

pub fn build(compiler: Compiler) -> Program {
    let version = if compiler == Compiler::Clang { "-fopenmp-version=60" } else { "-fopenmp" };
    Program::build("tests/inspect/stuck.c", compiler, &["-O1", "-g", version])
}

/// It is killed when this is dropped.
pub struct Subject<'a> {
    sandbox: &'a Sandbox,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl<'a> Subject<'a> {
    /// Waits for the line that says that the program itself is running.
    pub fn start(sandbox: &'a Sandbox, command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut subject = Self { sandbox, output: BufReader::new(child.stdout.take().unwrap()), child };
        subject.expect_line("started");
        subject
    }

    /// A case of `stuck.c`, under `omp run`.
    pub fn run(sandbox: &'a Sandbox, program: &Program, case: &str) -> Self {
        Self::start(sandbox, &mut sandbox.run(&[program.path().to_str().unwrap(), case]))
    }

    #[track_caller]
    pub fn expect_line(&mut self, wanted: &str) {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), wanted);
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    pub fn inspect(&self) -> Command {
        self.sandbox.omp(&["inspect", &self.pid()])
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&stdout(self.inspect().arg("--json"))).unwrap()
    }

    /// The program gets to its final state in its own time. Returns the text that has all the phrases.
    #[track_caller]
    pub fn comes_to_show(&self, phrases: &[&str]) -> String {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let text = stdout(&mut self.inspect());
            match phrases.iter().find(|phrase| !text.contains(*phrase)) {
                None => return text,
                Some(missing) => assert!(Instant::now() < deadline, "no {missing:?} in:\n{text}"),
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Ends its input, after which it must run to a good end.
    pub fn finish(mut self) {
        drop(self.child.stdin.take());
        self.expect_line("finished");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Subject<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
