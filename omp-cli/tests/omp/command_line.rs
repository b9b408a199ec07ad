//! Options, and finding the program.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::sandbox::{Sandbox, assert_says, stdout};

#[test]
fn help_and_version_go_to_standard_output() {
    let sandbox = Sandbox::new();
    assert_eq!(stdout(&mut sandbox.omp(&["--version"])), concat!("omp ", env!("CARGO_PKG_VERSION"), "\n"));
    assert!(stdout(&mut sandbox.omp(&["--help"])).contains("  run "));
    assert!(stdout(&mut sandbox.omp(&["run", "--help"])).contains("omp run [-n THREADS] -- PROGRAM"));
    assert_says(&mut sandbox.omp(&[]), 2, &["Usage"]);
    assert_says(&mut sandbox.omp(&["run"]), 2, &["PROGRAM"]);
}

#[test]
fn the_thread_option_overrides_the_variable() {
    let sandbox = Sandbox::new();
    for (options, expected) in [(&["-n", "3"][..], "3\n"), (&["--threads", " 4, 2 "], "4,2\n"), (&[], "7\n")] {
        let mut command = sandbox.omp(&["run"]);
        command.args(options).args(["--", "printenv", "OMP_NUM_THREADS"]).env("OMP_NUM_THREADS", "7");
        assert_eq!(stdout(&mut command), expected);
    }
}

#[test]
fn a_bad_thread_count_is_refused() {
    let sandbox = Sandbox::new();
    for count in ["0", "-2", "four", "", "2,", "99999999999"] {
        assert_says(&mut sandbox.omp(&["run", "-n", count, "--", "true"]), 2, &[count, "positive integers"]);
    }
}

#[test]
fn arguments_reach_the_program_untouched() {
    let sandbox = Sandbox::new();
    for separator in [&["--"][..], &[]] {
        let mut command = sandbox.omp(&["run"]);
        command.args(separator).args(["sh", "-c", "printf '<%s>' \"$@\"", "sh", "-n", "--help", "--", "", "a $b"]);
        let done = command.arg(OsStr::from_bytes(b"\xff")).output().unwrap();
        assert_eq!(done.stdout, b"<-n><--help><--><><a $b><\xff>");
    }
}

#[test]
fn a_missing_program_is_named() {
    let sandbox = Sandbox::new();
    assert_says(&mut sandbox.run(&["no-such-solver"]), 127, &["\"no-such-solver\"", "PATH"]);
    assert_says(&mut sandbox.run(&["./no-such-solver"]), 127, &["\"./no-such-solver\"", "does not exist"]);
    sandbox.script("nearby-solver", "");
    assert_says(&mut sandbox.run(&["nearby-solver"]), 127, &["write \"./nearby-solver\""]);
}

#[test]
fn a_file_that_cannot_be_executed_is_named() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("home/notes"), "").unwrap();
    assert_says(&mut sandbox.run(&["home/notes"]), 126, &["home/notes", "not an executable file"]);
    assert_says(sandbox.run(&["notes"]).env("PATH", "home"), 126, &["home/notes", "not an executable file"]);
    assert_says(&mut sandbox.run(&["./home"]), 126, &["./home", "not an executable file"]);
}

#[test]
fn the_search_passes_over_a_file_that_cannot_be_executed() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("home/solver"), "").unwrap();
    sandbox.script("bin/solver", "echo a script with no first line");
    assert_eq!(stdout(sandbox.run(&["solver"]).env("PATH", "home:bin")), "a script with no first line\n");
}

#[test]
fn a_missing_interpreter_is_named() {
    let sandbox = Sandbox::new();
    sandbox.script("from-windows", "#!/bin/sh\r\ntrue\r\n");
    assert_says(&mut sandbox.run(&["./from-windows"]), 126, &[r#"interpreter "/bin/sh\r" does not exist"#]);
    sandbox.gcc("foreign", "int main(void) {}", "-Wl,--dynamic-linker=/no/such/ld.so");
    assert_says(&mut sandbox.run(&["./foreign"]), 126, &["/no/such/ld.so"]);
}

#[test]
fn bash_completes_subcommands_and_their_options() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("omp.bash"), stdout(&mut sandbox.omp(&["completions", "Bash"]))).unwrap();
    let script = r#"source omp.bash; COMP_WORDS=(omp "$@"); COMP_CWORD=$#; _omp omp "${@: -1}" ""; echo "$COMPREPLY""#;
    for (typed, expected) in [(&["pro"][..], "profile\n"), (&["profile", "--scr"], "--scratch\n")] {
        assert_eq!(stdout(sandbox.command("bash").args(["-c", script, "bash"]).args(typed)), expected);
    }
    assert_says(&mut sandbox.omp(&["completions", "csh"]), 2, &["csh", "zsh"]);
}
