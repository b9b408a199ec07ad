//! Running a process so that neither the caller's settings nor a hang can spoil a test.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

const TIME_LIMIT: &str = "60s";
/// What coreutils' `timeout` exits with.
const TIMED_OUT: i32 = 124;

/// A command with only `PATH` in its environment. It and its children are ended after a minute.
pub fn command(executable: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5s", TIME_LIMIT]).arg(executable);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let outcome = match output.status.code() {
        Some(0) => return stdout.into_owned(),
        Some(TIMED_OUT) => "timed out".to_owned(),
        _ => output.status.to_string(),
    };
    panic!("{outcome}: {command:?}\n{stdout}{stderr}")
}

/// Whether `PATH` has a program of this name.
pub fn is_on_path(name: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).is_file())
}
