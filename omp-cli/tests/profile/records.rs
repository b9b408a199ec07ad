//! Pauses, and the records as a stored format.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use omp_testkit::{Compiler, Trial, trial};

use crate::known::{Known, Test, line};
use crate::report::{MS, Report};
use crate::sandbox::{OMP, Sandbox, assert_says, stdout};

pub fn trials() -> Vec<Trial> {
    let tests: [Test; 7] = [
        ("a_pause_leaves_out_its_time_and_its_regions", pause),
        ("a_delay_leaves_out_the_start", delay),
        ("a_running_or_killed_job_is_reported_from_its_private_records", running_and_killed),
        ("a_program_can_record_blocks_of_its_own", blocks),
        ("other_folders_and_formats_are_refused", refusals),
        ("a_slow_report_shows_its_progress", progress),
        ("a_file_size_limit_does_not_end_the_program", size_limit),
    ];
    tests.map(|(name, test)| trial(name, true, move || test(&Known::build(Compiler::Gcc)))).into()
}

fn with_options(sandbox: &Sandbox, options: &[&str], case: &str) -> Report {
    let words = [&["profile", "-o", "out.json"], options, &["--", "./known", case]].concat();
    Report::new(sandbox, sandbox.omp(&words).output().unwrap())
}

/// Asserts that the process's life is at least `skipped` shorter than the run.
#[track_caller]
fn assert_skips(sandbox: &Sandbox, options: &[&str], case: &str, skipped: f64) -> Report {
    let start = std::time::Instant::now();
    let report = with_options(sandbox, options, case);
    report.assert_within(&report.table("processes")[0]["time"], ..start.elapsed().as_nanos() as f64 - skipped);
    report.assert_says(&["of it was recorded"]);
    report
}

fn pause(Known { sandbox, .. }: &Known) {
    for (options, calls) in [(&[][..], 3), (&["--paused"], 2)] {
        let report = assert_skips(sandbox, options, "paused", 600.0 * MS);
        assert_eq!((report.table("constructs").len(), report.stdout.as_str()), (1, "0 0"), "{}", report.text);
        assert_eq!(report.row("parallel", &line("shared"))["calls"], calls);
    }
}

fn delay(Known { sandbox, .. }: &Known) {
    assert_skips(sandbox, &["--delay", "0.25"], "serial", 250.0 * MS);
    let report = with_options(sandbox, &["--delay", "3600"], "serial");
    assert!(report.table("constructs").is_empty(), "{}", report.text);
}

fn running_and_killed(Known { sandbox, .. }: &Known) {
    let mut command = sandbox.omp(&["profile", "--records", "kept", "--", "./known", "die"]);
    let mut omp = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    omp.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let running = Report::from_records(sandbox, "kept");
    killpg(Pid::from_raw(omp.id() as i32), Signal::SIGKILL).unwrap();
    omp.stdout.as_mut().unwrap().read_to_end(&mut Vec::new()).unwrap();
    omp.wait().unwrap();

    running.assert_says(&["./known die", "on 2 threads so far"]);
    running.assert_within(&running.row("parallel", &line("last"))["time"], 200.0 * MS..);
    let killed = Report::from_records(sandbox, "kept");
    assert_eq!(killed.row("parallel", &line("last"))["calls"], 1);
    assert_eq!(stdout(sandbox.command("find").args(["kept", "-perm", "/077"])), "");
    let mode =
        stdout(sandbox.command("sh").args(["-c", "$0 profile sh -c 'stat -c %a $OMP_PROFILE_RECORDS' 2>log", OMP]));
    assert_eq!(
        (mode.as_str(), fs::metadata(sandbox.path("kept")).unwrap().permissions().mode() & 0o777),
        ("700\n", 0o700)
    );
}

fn blocks(Known { sandbox, .. }: &Known) {
    let script = "mkdir first second; OMP_TOOL_LIBRARIES=$LD_LIBRARY_PATH/profiler.so ./known blocks";
    assert_eq!(stdout(&mut sandbox.run(&["sh", "-c", script])), "0 1 0");
    for (folder, calls) in [("first", 1), ("second", 2)] {
        let report = Report::from_records(sandbox, folder);
        let row = report.row("parallel", &line("shared"));
        assert_eq!((report.table("constructs").len(), &row["calls"]), (1, &calls.into()), "{}", report.text);
        report.assert_within(&row["work"], f64::from(calls) * 20.0 * MS..);
    }
}

fn refusals(Known { sandbox, .. }: &Known) {
    assert_says(&mut sandbox.omp(&["report", "nowhere"]), 125, &["cannot read \"nowhere\""]);
    assert_says(&mut sandbox.omp(&["report", "tmp"]), 125, &["holds no records"]);
    assert_says(&mut sandbox.omp(&["profile", "--records", "tmp", "true"]), 125, &["tmp", "exists"]);
    assert_says(&mut sandbox.omp(&["profile", "--delay", "soon", "true"]), 2, &["expected seconds"]);

    with_options(sandbox, &["--records", "kept"], "region");
    let process = stdout(sandbox.command("sh").args(["-c", "truncate -s 100 kept/*/0; printf %s kept/*.process"]));
    Report::from_records(sandbox, "kept").assert_says(&["The totals lack 1 record"]);
    fs::File::options().write(true).open(sandbox.path(&process)).unwrap().write_at(&99_u32.to_ne_bytes(), 12).unwrap();
    assert_says(&mut sandbox.omp(&["report", "kept"]), 125, &["have format 99"]);
}

fn progress(Known { sandbox, .. }: &Known) {
    with_options(sandbox, &["--records", "kept"], "region");
    // A pipe in place of a file stands for a slow disk.
    let script =
        "file=$(echo kept/*/maps); mv $file maps; mkfifo $file; (sleep 2.1; cat maps) > $file & $0 report kept";
    assert_says(sandbox.command("sh").args(["-c", script, OMP]), 0, &["making the report: thread 1 of 2"]);
}

fn size_limit(known: &Known) {
    // The libraries are unpacked beforehand.
    known.profile(&["region"]);
    for blocks in ["0", "100"] {
        let mut limited = known.sandbox.command("sh");
        limited.args(["-c", "ulimit -f $1; exec $0 profile ./known region", OMP, blocks]);
        assert_says(&mut limited, 0, &["is not profiled", "ulimit -f", "ran for"]);
    }
}
