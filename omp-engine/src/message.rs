//! Messages for the person running the program. They start as libomp's do, for scripts that search a job's log.

#![forbid(unsafe_code)]

use std::fmt::Display;

use crate::sys;

/// Says what was wrong and what happens instead. The program goes on.
#[cold]
pub fn warn(text: impl Display) {
    print("Warning", &text);
}

/// Reports an error, for a caller that chooses the exit status itself.
#[cold]
pub fn error(text: impl Display) {
    print("Error", &text);
}

/// Reports an error that the program cannot go on from, and ends it with status 1.
#[cold]
pub fn fatal(text: impl Display) -> ! {
    error(text);
    std::process::exit(1)
}

/// Reports an error, and aborts the process. Unlike an exit, that runs no more of the program's code.
#[cold]
pub fn abort(text: impl Display) -> ! {
    error(text);
    std::process::abort()
}

fn print(severity: &str, text: &dyn Display) {
    // One write keeps the line whole among other threads' output. A closed stream is not our error.
    let _ = sys::process::write_to_stderr(format!("OMP: {severity}: {text}\n").as_bytes());
}
