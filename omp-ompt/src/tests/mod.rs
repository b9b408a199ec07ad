//! Tests of the adapters and the guard, against a mock runtime.

mod c_tools;
mod guard;
mod mock;
mod round_trip;
mod tracing;

use std::process::Command;

/// Runs the calling test's body in a process of its own, since a process has only one C tool.
fn in_own_process(body: impl FnOnce()) {
    const IS_CHILD: &str = "OMP_OMPT_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains("1 passed"), "{}\n{stdout}{stderr}", output.status);
}
