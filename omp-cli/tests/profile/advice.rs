//! Each piece of advice, on a program where it is true and on the same program once that has followed it.

use omp_testkit::{Compiler, Trial, trial};
use serde_json::Value;

use crate::report::{Report, build};
use crate::sandbox::{Sandbox, stdout};

/// A case of `advised.c`, what it must be told, and what it must not.
const FAULTS: [(&str, &str, &str); 14] = [
    ("static_loop", "try `schedule(dynamic)`", "chunks"),
    ("large_chunks", "its chunks have 10 iterations, so try smaller ones", "schedule(dynamic)"),
    ("guided", "its first chunks are too large", "smaller ones"),
    ("long_iteration", "a few long iterations hold the others up", "smaller"),
    ("few_iterations", "it has 2 iterations for 4 threads, so try `collapse`", "schedule(dynamic)"),
    ("single", "one runs the `single` block", "schedule(dynamic)"),
    ("sections", "even out its 2 sections", "schedule(dynamic)"),
    ("critical", "move work out of it", "collapse"),
    ("few_tasks", "too few tasks", "schedule(dynamic)"),
    ("lock", "give each part of the data its own", "critical"),
    ("ordered", "for this ordered block", "reduction"),
    ("taking_turns", "a different one has the most work each time", "collapse"),
    ("chain", "its tasks form a long chain", "more and smaller"),
    ("long_task", "a few long tasks hold the others up", "schedule(dynamic)"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("even_work_on_a_crowded_machine_is_not_called_uneven", true, crowded),
        trial("empty_regions_are_not_given_a_schedule", true, empty_regions),
        trial("tiny_tasks_are_given_a_grainsize", true, tiny_tasks),
        trial("code_without_source_is_given_settings", true, without_source),
        trial("the_scaling_estimate_names_its_cap_and_stays_below_it", true, scaling),
        trial("a_serial_part_is_named_until_it_is_shared_out", true, serial),
        // gcc does not tell the runtime of the construct.
        trial("advice_is_true_and_helps::masked::clang", Compiler::Clang.is_installed(), || {
            follow(Compiler::Clang, ("masked", "one runs a `masked` block", "schedule(dynamic)"))
        }),
    ];
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        let name = format!("the_scaling_estimate_replays_the_tasks::{}", compiler.family());
        trials.push(trial(name, compiler.is_installed(), move || replay(compiler)));
        let name = format!("a_doacross_loop_is_not_said_to_scale::{}", compiler.family());
        trials.push(trial(name, compiler.is_installed(), move || doacross(compiler)));
        trials.extend(FAULTS.map(|fault| {
            let name = format!("advice_is_true_and_helps::{}::{}", fault.0, compiler.family());
            trial(name, compiler.is_installed(), move || follow(compiler, fault))
        }));
    }
    trials
}

fn advised(compiler: Compiler, flags: &str) -> Sandbox {
    build(compiler, "advised.c", include_str!("advised.c"), flags)
}

fn advice(report: &Report) -> String {
    report.trace["metadata"]["advice"].to_string()
}

#[track_caller]
fn assert_advises(report: &Report, said: &str, unsaid: &str) {
    assert!(
        advice(report).contains(said) && !advice(report).contains(unsaid),
        "{said:?}, {unsaid:?}:\n{}",
        report.text
    );
}

/// A machine that holds one sleeper up for long makes even work uneven, and the report then says so truly. So the
/// program that has followed the advice must either be rid of it, or wait less.
fn follow(compiler: Compiler, (case, said, unsaid): (&str, &str, &str)) {
    let sandbox = advised(compiler, "-g");
    let [faulty, fixed] =
        [&["./advised", case][..], &["./advised", case, "fixed"]].map(|words| Report::of(&sandbox, words));
    assert_advises(&faulty, said, unsaid);
    let waiting = |report: &Report| report.row("parallel", "advised.c")["waiting"].as_f64().unwrap_or(0.0);
    assert!(
        !advice(&fixed).contains(said) || waiting(&fixed) < waiting(&faulty) / 2.0,
        "{}{}",
        faulty.text,
        fixed.text
    );
}

fn crowded() {
    let sandbox = advised(Compiler::Gcc, "-g");
    let script = "cpu=$(sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status)
                  OMP_NUM_THREADS=$0 exec taskset -c $cpu ./advised crowded";
    let report = Report::of(&sandbox, &["sh", "-c", script, "2"]);
    assert_advises(
        &report,
        "3 teams at a time, with 6 threads in all, have 1 processor: set `OMP_NUM_THREADS=1`",
        "schedule",
    );
    report.assert_within(&report.row("parallel", "advised.c")["no_cpu"], 0.05..);
    assert_advises(
        &Report::of(&sandbox, &["sh", "-c", script, "1"]),
        "No region had more than one thread",
        "threads wait",
    );
}

fn empty_regions() {
    let sandbox = advised(Compiler::Gcc, "-g");
    let report = Report::of(&sandbox, &["./advised", "empty_regions"]);
    assert_advises(&report, "this region runs 20,000 times for only", "schedule");
    assert_advises(&Report::of(&sandbox, &["./advised", "empty_regions", "fixed"]), "", "times for only");
}

fn tiny_tasks() {
    let sandbox = advised(Compiler::Gcc, "-g");
    assert_advises(&Report::of(&sandbox, &["./advised", "tiny_tasks"]), "400,000 tasks average only", "schedule");
    assert_advises(&Report::of(&sandbox, &["./advised", "tiny_tasks", "fixed"]), "", "grainsize");
}

fn without_source() {
    let sandbox = advised(Compiler::Gcc, "-s");
    for case in ["static_loop", "critical", "empty_regions"] {
        assert_advises(&Report::of(&sandbox, &["./advised", case]), "lower OMP_NUM_THREADS", "`schedule");
    }
}

fn doacross(compiler: Compiler) {
    let sandbox = advised(compiler, "-g");
    let report = Report::of(&sandbox, &["./advised", "doacross"]);
    assert_advises(&report, "this loop's iterations wait for each other", "memory bandwidth");
    assert!(report.trace["metadata"]["scaling"].is_null(), "{}", report.text);
    assert_eq!(report.row("ordered", "advised.c")["calls"], 19);
    assert_advises(&Report::of(&sandbox, &["./advised", "ordered"]), "", "wait for each other");
}

fn serial() {
    let sandbox = advised(Compiler::Gcc, "-g");
    let [faulty, fixed] =
        [&["./advised", "serial"][..], &["./advised", "serial", "fixed"]].map(|words| Report::of(&sandbox, words));
    assert_advises(&faulty, "of the run is serial", "--delay");
    let share = |report: &Report| report.trace["metadata"]["serial_share"].as_f64().unwrap();
    assert_eq!(advice(&fixed).contains("of the run is serial"), 0.75 * share(&fixed) >= 0.05, "{}", fixed.text);
    assert!(share(&fixed) < share(&faulty), "{}{}", faulty.text, fixed.text);
}

/// Without the graphs, as in older records, the estimate comes from the work and the critical path alone.
fn replay(compiler: Compiler) {
    let sandbox = advised(compiler, "-g");
    let with_and_without_graphs = |case: &str, column: usize| {
        assert!(sandbox.omp(&["profile", "--records", case, "./advised", case]).output().unwrap().status.success());
        let speed_up = || {
            let report = Report::from_records(&sandbox, case);
            report.trace["metadata"]["scaling"]["speed_ups"][column].as_f64().unwrap()
        };
        let with = speed_up();
        stdout(sandbox.command("find").args([case, "-name", "*.graph", "-delete"]));
        (with, speed_up())
    };
    // On 4 cores the tree takes 9 rounds or more, and not the 8 that its work would fill.
    let (with, without) = with_and_without_graphs("tree", 0);
    assert!(with < without, "{with} {without}");
    // On 256 each iteration has a task of its own.
    let (with, without) = with_and_without_graphs("taskloop", 6);
    assert!(with > without, "{with} {without}");
}

fn scaling() {
    let sandbox = advised(Compiler::Gcc, "-g");
    for (case, cap, most) in [
        ("few_iterations", "which has only 2 iterations", 2.0),
        ("long_iteration", "the longest iteration of the loop at advised.c", 1.0),
        ("large_chunks", "the longest chunk of the loop at advised.c", 1.0),
        ("sections", "the longest section of the `sections` at advised.c", 1.0),
        ("alone", "the critical path of the region at advised.c", 1.0),
        ("chains", "the critical path of the region at advised.c", 2.0),
        ("critical", "the lock at advised.c", 1.0),
    ] {
        let report = Report::of(&sandbox, &["./advised", case]);
        report.assert_says(&["On 256 cores", cap]);
        let speed_ups: &Vec<Value> = report.trace["metadata"]["scaling"]["speed_ups"].as_array().unwrap();
        speed_ups.iter().for_each(|speed_up| report.assert_within(speed_up, 0.55 * most..1.15 * most));
    }
}
