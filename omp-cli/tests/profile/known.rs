//! Programs whose profiles are known beforehand.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use omp_testkit::{Compiler, Trial, trial};
use serde_json::json;

use crate::report::{self, MS, Report, marked};
use crate::sandbox::{Sandbox, assert_says, stdout};

/// `known.c`, built as `./known` in a sandbox.
pub struct Known {
    pub sandbox: Sandbox,
    compiler: Compiler,
}

impl Known {
    pub fn build(compiler: Compiler) -> Self {
        Self { sandbox: report::build(compiler, "known.c", include_str!("known.c"), "-g"), compiler }
    }

    #[track_caller]
    pub fn profile(&self, arguments: &[&str]) -> Report {
        Report::of(&self.sandbox, &[&["./known"], arguments].concat())
    }
}

pub fn line(name: &str) -> String {
    marked("known.c", include_str!("known.c"), name)
}

pub type Test = (&'static str, fn(&Known));

pub fn trials() -> Vec<Trial> {
    let with_both: [Test; 6] = [
        ("an_uneven_loop_is_found", imbalance),
        ("the_serial_share_includes_the_time_before_openmp_starts", serial),
        ("a_contended_lock_is_told_from_a_free_one", contention),
        ("a_long_single_and_a_short_loop_get_their_own_advice", narrow),
        ("combined_constructs_have_the_lines_of_their_directives", combined),
        ("tasks_are_counted_and_sized", tasks),
    ];
    let with_gcc: [Test; 11] = [
        ("children_are_covered_however_they_start_and_end", family),
        ("threads_that_come_and_go_share_records", churn),
        ("the_time_before_an_exec_is_counted_once", exec),
        ("nested_teams_are_counted_together_and_not_compared", nested),
        ("a_crash_leaves_a_report", crash),
        ("a_lock_that_was_held_at_a_crash_is_given_no_time", crash_in_critical),
        ("a_crashed_child_is_not_counted_beyond_its_death", crashed_child),
        ("ctrl_c_and_kill_leave_a_report", interruption),
        ("a_flood_of_events_is_counted_in_bounded_space", flood),
        ("separate_or_missing_debug_information_still_gives_places", stripped),
        ("mistakes_are_reported_before_the_run", mistakes),
    ];
    let run = |compiler: Compiler, (name, test): Test| {
        let name = format!("{name}::{compiler:?}").to_lowercase();
        trial(name, compiler.is_installed(), move || test(&Known::build(compiler)))
    };
    let gcc = with_both.into_iter().chain(with_gcc).map(|test| run(Compiler::Gcc, test));
    gcc.chain(with_both.map(|test| run(Compiler::Clang, test))).collect()
}

fn imbalance(known: &Known) {
    let report = known.profile(&["imbalance"]);
    let row = report.row("parallel", &line("uneven"));
    assert_eq!(row["calls"], 1);
    report.assert_within(&row["time"], 400.0 * MS..);
    report.assert_within(&row["wait"], 800.0 * MS..);
    // Three quarters, unless the machine holds a thread up while it counts as working.
    report.assert_within(&row["imbalance"], 0.5..0.751);
    report.assert_says(&[&line("uneven"), "threads wait", "try `schedule(dynamic)`"]);
    if known.compiler == Compiler::Clang {
        report.assert_within(&report.row("static loop", &line("uneven"))["work"], 400.0 * MS..);
    }
}

fn serial(known: &Known) {
    let report = known.profile(&["serial"]);
    let process = &report.table("processes")[0];
    report.assert_within(&process["parallel"], 100.0 * MS..=report.stdout.parse().unwrap());
    let [time, parallel] = ["time", "parallel"].map(|key| process[key].as_f64().unwrap());
    report.assert_within(&report.trace["metadata"]["serial_share"], 300.0 * MS / time..1.001 - parallel / time);
    report.assert_says(&["of the run is serial", &format!("just before {}", line("after serial"))]);
}

fn contention(known: &Known) {
    let report = known.profile(&["contention"]);
    let (contended, free) = (report.row("critical", &line("contended")), report.row("lock", &line("free")));
    assert_eq!((&contended["calls"], &free["calls"]), (&json!(4), &json!(4)));
    report.assert_within(&contended["work"], 400.0 * MS..);
    report.assert_within(&contended["lock_wait"], 400.0 * MS..);
    report.assert_within(&free["lock_wait"], ..contended["lock_wait"].as_f64().unwrap() / 2.0);
    report.assert_says(&[&line("contended"), "for this critical section"]);
}

fn narrow(known: &Known) {
    let report = known.profile(&["narrow"]);
    report.assert_says(&["threads wait", "one runs the `single` block"]);
    report.assert_says(&["threads wait", "it has 2 iterations for", "`collapse`"]);
}

fn tasks(known: &Known) {
    let report = known.profile(&["tasks"]);
    let row = report.row("task", &line("task"));
    assert_eq!((&row["tasks"], &report.row("parallel", "")["tasks"]), (&json!(12), &json!(12)));
    report.assert_within(&row["max_task"], 100.0 * MS..);
    report.assert_within(&row["mean_task"], 17.5 * MS..row["max_task"].as_f64().unwrap());
    assert_eq!(assert_spans_nest(&report)["task"], 12);
}

/// Perfetto drops a span that overlaps another in part. Gives the number of spans in each category.
fn assert_spans_nest(report: &Report) -> HashMap<&str, usize> {
    let (mut open, mut counts) = (HashMap::<u64, Vec<f64>>::new(), HashMap::new());
    for span in report.trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X") {
        let [start, length] = ["ts", "dur"].map(|key| (1000.0 * span[key].as_f64().unwrap()).round());
        let ends = open.entry(span["tid"].as_u64().unwrap()).or_default();
        ends.retain(|&end| end > start);
        assert!(ends.iter().all(|&end| start + length <= end), "{span}");
        ends.push(start + length);
        *counts.entry(span["cat"].as_str().unwrap()).or_default() += 1;
    }
    counts
}

fn family(known: &Known) {
    let report = known.profile(&["family"]);
    assert_eq!((report.table("processes").len(), &report.row("parallel", &line("shared"))["calls"]), (3, &json!(4)));
    assert_eq!(assert_spans_nest(&report)["region"], 8);
}

fn combined(known: &Known) {
    let report = known.profile(&["combined"]);
    for name in ["combined loop", "combined sections"] {
        assert_eq!(report.row("parallel", &line(name))["calls"], 1);
    }
}

fn exec(known: &Known) {
    let start = std::time::Instant::now();
    let report = known.profile(&["become"]);
    let lives: Vec<f64> = report.table("processes").iter().map(|process| process["time"].as_f64().unwrap()).collect();
    assert_eq!(lives.len(), 2, "{}", report.text);
    report.assert_within(&json!(lives[0]), 300.0 * MS..);
    report.assert_within(&json!(lives[0] + lives[1]), ..start.elapsed().as_nanos() as f64);
    assert!(!report.text.contains("2 processes with"), "{}", report.text);
}

fn nested(known: &Known) {
    let report = known.profile(&["nested"]);
    report.assert_says(&["on 4 threads"]);
    assert!(report.row("parallel", &line("inner"))["imbalance"].is_null(), "{}", report.text);
}

fn crash_in_critical(Known { sandbox, .. }: &Known) {
    let done = report::command(sandbox, &["./known", "die_in_critical"]).output().unwrap();
    Report::new(sandbox, done).assert_says(&["for this critical section, which has not been released"]);
}

fn churn(known: &Known) {
    let report = known.profile(&["churn"]);
    assert_eq!(report.row("parallel", &line("shared"))["calls"], 20);
    let events = report.trace["traceEvents"].as_array().unwrap();
    report.assert_within(&json!(events.iter().filter(|event| event["name"] == "thread_name").count()), 2.0..10.0);
}

#[track_caller]
fn assert_cut_short(report: &Report, signal: Signal) {
    assert_eq!(report.status, Some(128 + signal as i32), "{}", report.text);
    report.assert_says(&[&format!("until {signal} ended it")]);
    report.assert_says(&["ended within a parallel region"]);
    report.assert_within(&report.row("parallel", &line("last"))["time"], 200.0 * MS..);
}

fn crash(Known { sandbox, .. }: &Known) {
    for signal in [Signal::SIGSEGV, Signal::SIGKILL] {
        let done = report::command(sandbox, &["./known", "die", &(signal as i32).to_string()]).output().unwrap();
        assert_cut_short(&Report::new(sandbox, done), signal);
    }
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

fn crashed_child(Known { sandbox, .. }: &Known) {
    let script = "start=$(date +%s%N); ./known die 9; echo $(($(date +%s%N) - start)); sleep 2";
    let report = Report::of(sandbox, &["sh", "-c", script]);
    let lifetime: f64 = report.stdout.trim().parse().unwrap();
    report.assert_within(&report.row("parallel", &line("last"))["time"], 200.0 * MS..lifetime + 1500.0 * MS);
}

fn interruption(Known { sandbox, .. }: &Known) {
    // A terminal signals the whole group, and a batch system only the process that it started.
    for (signal, to_group) in [(Signal::SIGINT, true), (Signal::SIGTERM, false)] {
        let mut command = report::command(sandbox, &["env", "--default-signal", "./known", "die"]);
        let mut omp = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        omp.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        kill(Pid::from_raw(omp.id() as i32 * if to_group { -1 } else { 1 }), signal).unwrap();
        assert_cut_short(&Report::new(sandbox, omp.wait_with_output().unwrap()), signal);
    }
}

fn flood(known: &Known) {
    let report = known.profile(&["flood", "1000000"]);
    assert_eq!(report.row("lock", &line("flood"))["calls"], 2_000_000);
    report.assert_within(&report.stdout.trim().parse().unwrap(), ..2500.0);
    report.assert_says(&["The timeline was thinned"]);
    assert_eq!(assert_spans_nest(&report)["region"], 2);
}

fn stripped(known: &Known) {
    let shell = |script| stdout(known.sandbox.command("sh").args(["-ec", script]));
    shell("objcopy --only-keep-debug --compress-debug-sections known known.debug; strip -g known");
    let report = known.profile(&["region"]);
    assert!(["region+0x", "main+0x"].iter().any(|place| report.text.contains(place)), "{}", report.text);
    report.assert_says(&["build with -g"]);
    shell("strip known");
    known.profile(&["region"]).row("parallel", "known+0x");
    shell("objcopy --add-gnu-debuglink=known.debug known");
    known.profile(&["region"]).row("parallel", &line("shared"));
}

fn mistakes(Known { sandbox, .. }: &Known) {
    let omp = |options: &[&str]| sandbox.omp(&[&["profile"], options, &["--", "touch", "ran"]].concat());
    assert_says(&mut omp(&["-o", "out.svg"]), 2, &["out.svg", ".html, .json or .txt"]);
    assert_says(&mut omp(&["-o", "nowhere/out.HTML"]), 125, &["nowhere/out.HTML"]);
    assert_says(&mut omp(&["--scratch", "nowhere"]), 125, &["nowhere"]);
    assert!(!sandbox.path("ran").exists());
    assert_says(&mut sandbox.omp(&["profile", "sh", "-c", "exit 3"]), 3, &["status 3", "No process used OpenMP"]);
}
