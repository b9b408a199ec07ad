//! Why `omp` stops, and with which exit status.
#![forbid(unsafe_code)]

use omp_engine::message;

/// The statuses of `env` and `timeout`, which programs rarely use for themselves.
#[derive(Clone, Copy)]
pub enum Status {
    /// `omp` itself failed.
    Internal = 125,
    /// The program exists, but cannot run.
    CannotRun = 126,
    /// There is no such program.
    NotFound = 127,
}

/// An error for the person at the terminal.
pub struct Failure {
    status: Status,
    text: String,
}

impl Status {
    /// A failure with this status.
    pub fn because(self, text: String) -> Failure {
        Failure { status: self, text }
    }
}

impl Failure {
    /// Prints the message and ends the process.
    pub fn exit(self) -> ! {
        message::error(self.text);
        std::process::exit(self.status as i32)
    }
}
