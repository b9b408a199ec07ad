//! The program takes over the process: status, signals, streams and environment.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::sandbox::{OMP, Sandbox, stdout};

#[test]
fn streams_and_exit_status_pass_through() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("input"), "in").unwrap();
    let mut command = sandbox.run(&["sh", "-c", "cat; printf err >&2; exit 42"]);
    let done = command.stdin(File::open(sandbox.path("input")).unwrap()).output().unwrap();
    assert_eq!((done.status.code(), &done.stdout[..], &done.stderr[..]), (Some(42), &b"in"[..], &b"err"[..]));
}

#[test]
fn a_signal_to_omp_reaches_the_program_and_shows_in_the_status() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.run(&["sh", "-c", "echo $$; read line"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let id = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(id, child.id().to_string());
    stdout(sandbox.command("sh").args(["-c", &format!("kill -TERM {id}")]));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn ignored_signals_and_open_files_are_the_callers() {
    let sandbox = Sandbox::new();
    for setup in [":", "trap '' PIPE HUP", "exec <&- 7>/dev/null"] {
        for probe in ["grep -E ^Sig(Ign|Blk) /proc/self/status", "ls /proc/self/fd"] {
            let observe = |prefix: &[&str]| {
                let script = format!("{setup}; exec \"$@\"");
                stdout(sandbox.command("sh").args(["-c", &script, "sh"]).args(prefix).args(probe.split(' ')))
            };
            assert_eq!(observe(&[OMP, "run", "--"]), observe(&[]), "{setup}");
        }
    }
}

#[test]
fn the_program_keeps_the_name_it_was_called_by() {
    assert_eq!(stdout(&mut Sandbox::new().run(&["sh", "-c", "echo $0"])), "sh\n");
}

#[test]
fn the_users_lists_are_kept() {
    let sandbox = Sandbox::new();
    for (name, theirs) in [("LD_LIBRARY_PATH", "/one:/t wo"), ("ASAN_OPTIONS", "detect_leaks=0")] {
        let alone = stdout(sandbox.run(&["printenv", name]).env(name, ""));
        assert!(!alone.contains(':'), "{alone}");
        assert_eq!(stdout(sandbox.run(&["printenv", name]).env(name, theirs)), format!("{}:{theirs}\n", alone.trim()));
    }
}

#[test]
fn preloads_stay_in_front_unless_they_are_runtimes() {
    let sandbox = Sandbox::new();
    sandbox.library("liballocator.so", "", "");
    sandbox.library("libiomp5.so", "", "");
    let ours = stdout(&mut sandbox.run(&["printenv", "LD_PRELOAD"]));
    let both = stdout(sandbox.run(&["printenv", "LD_PRELOAD"]).env("LD_PRELOAD", "./liballocator.so ./libiomp5.so"));
    assert_eq!(both, format!("./liballocator.so:{}:./libiomp5.so\n", ours.trim()));
}

#[test]
fn omp_inside_omp_changes_nothing_more() {
    let sandbox = Sandbox::new();
    assert_eq!(stdout(&mut sandbox.run(&[OMP, "run", "--", "env"])), stdout(&mut sandbox.run(&["env"])));
}
