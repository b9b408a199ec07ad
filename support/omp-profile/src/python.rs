//! Reads a Python interpreter's stacks with py-spy, without stopping it.
#![forbid(unsafe_code)]

use py_spy::config::LockingStrategy;
use py_spy::{Config, PythonSpy};
use serde::{Deserialize, Serialize};

/// A call in Python.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The source file, or a name such as `<stdin>`.
    pub file: String,
    /// The line that is running.
    pub line: u32,
    /// The function's name.
    pub function: String,
}

/// What a thread is doing in Python.
pub struct Stack {
    /// The thread's `pthread_t`.
    pub pthread: u64,
    /// Its id in the kernel, which Python knows from 3.11 on.
    pub tid: Option<u64>,
    /// The innermost first.
    pub frames: Vec<Frame>,
}

/// The interpreter in some process.
pub struct Interpreter(PythonSpy);

impl Interpreter {
    /// `None` if the process has no interpreter that has started, or one of an unknown kind.
    pub fn of(pid: i32) -> Option<Self> {
        let config =
            Config { blocking: LockingStrategy::NonBlocking, collect_thread_names: false, ..Config::default() };
        // What it reads from a running process may be torn.
        std::panic::catch_unwind(|| PythonSpy::new(pid, &config).ok()).ok()?.map(Self)
    }

    /// Its major and minor version.
    pub fn version(&self) -> (u64, u64) {
        (self.0.version.major, self.0.version.minor)
    }

    /// `None` if a thread has changed its stack under the reader.
    pub fn stacks(&mut self) -> Option<Vec<Stack>> {
        let read = std::panic::AssertUnwindSafe(|| self.0.get_stack_traces().ok());
        let stacks = std::panic::catch_unwind(read).ok()??.into_iter().map(|trace| {
            // From 3.13 on, the interpreter puts a frame of its own under a constructor's.
            let frames = trace.frames.into_iter().filter(|frame| frame.filename != "__init__");
            let frames = frames.map(|it| Frame { file: it.filename, line: it.line.max(0) as u32, function: it.name });
            Stack { pthread: trace.thread_id, tid: trace.os_thread_id, frames: frames.collect() }
        });
        Some(stacks.collect())
    }
}
