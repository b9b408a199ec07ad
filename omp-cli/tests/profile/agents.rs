//! Programs whose work goes to free agents. The test runs itself as the Rust ones.
//!
//! They sleep where real ones compute, so a busy machine only makes things longer.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::time::Duration;

use omp_core::team;
use omp_testkit::{Compiler, Trial, trial};

use crate::rayon;
use crate::report::{MS, Report, marked};
use crate::sandbox::{Sandbox, stdout};

pub const ARGUMENT: &str = "--be-the-program";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("a_balanced_loop_is_one_row_whoever_runs_its_parts", true, even_loop),
        trial("agents_that_a_loop_cannot_use_count_as_waiting", true, uneven_loop),
        trial("a_join_and_a_scope_show_their_tasks_and_idle_agents", true, join_and_scope),
        trial("detached_jobs_are_parallel_tasks", true, jobs),
        trial("a_rayon_program_is_shown_by_its_own_lines", true, patched_rayon),
        trial("pool_tasks_outside_regions_are_not_serial", Compiler::Clang.is_installed(), pool_tasks),
    ]
}

fn nap(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

#[inline(never)]
pub fn run(case: &str) {
    let (done, all) = (AtomicUsize::new(0), &Barrier::new(4));
    match case {
        "even" => team().for_each(0..400, |_, _| nap(2)),
        "uneven" => team().for_each(0..40, |_, index| {
            if index == 0 {
                while done.load(Relaxed) < 20 {
                    nap(1);
                }
                nap(400);
            }
            done.fetch_add(1, Relaxed);
        }),
        "join" => _ = omp_core::join(|| nap(300), || ()),
        "scope" => omp_core::scope(|cx| (0..4).for_each(|_| cx.task(|_| _ = (all.wait(), nap(200))))),
        _ => {
            let (sender, receiver) = mpsc::channel::<()>();
            // Unrolled, the loop would be two constructs.
            for sender in std::hint::black_box(vec![sender.clone(), sender]) {
                omp_core::spawn(move || drop((nap(400), sender)));
            }
            receiver.recv().unwrap_err();
        }
    }
}

fn profile(case: &str) -> Report {
    let program = std::env::current_exe().unwrap();
    Report::of(&Sandbox::new(), &["env", "OMP_NUM_THREADS=4", program.to_str().unwrap(), ARGUMENT, case])
}

fn even_loop() {
    let report = profile("even");
    let row = report.row("balanced loop", "");
    assert!(report.table("constructs").len() == 1 && row["calls"] == 1 && row["tasks"].is_null(), "{}", report.text);
    report.assert_within(&row["work"], 800.0 * MS..);
    let [time, work, wait] = ["time", "work", "wait"].map(|column| row[column].as_f64().unwrap_or(0.0));
    assert!(((work + wait) / time - 4.0).abs() < 0.01, "four threads' time is accounted for:\n{}", report.text);
}

fn uneven_loop() {
    let report = profile("uneven");
    let row = report.row("balanced loop", "");
    report.assert_within(&row["wait"], 600.0 * MS..);
    report.assert_within(&row["imbalance"], 0.5..0.76);
    report.assert_says(&["of this loop", "it balances itself"]);
    assert!(!report.text.contains("schedule"), "{}", report.text);
}

fn join_and_scope() {
    let report = profile("join");
    report.assert_within(&report.row("parallel", "")["wait"], 600.0 * MS..);
    report.assert_says(&["of this region", "too few tasks"]);
    let report = profile("scope");
    assert_eq!(report.row("task", "")["tasks"], 4);
    report.assert_within(&report.row("parallel", "")["work"], 800.0 * MS..);
}

fn jobs() {
    let report = profile("jobs");
    assert_eq!((report.table("constructs").len(), &report.row("task", "")["tasks"]), (1, &2.into()));
    assert_eq!(report.table("processes")[0]["threads"], 2);
    report.assert_within(&report.table("processes")[0]["parallel"], 400.0 * MS..);
}

fn patched_rayon() {
    let report = Report::of(&Sandbox::new(), &["env", "RAYON_NUM_THREADS=4", "OMP_NUM_THREADS=4", &rayon::build()]);
    let [even, uneven] = ["even", "uneven"].map(|name| report.row("parallel", &rayon::line(name)));
    assert_eq!((&even["calls"], &uneven["calls"]), (&3.into(), &1.into()), "{}", report.text);
    report.assert_within(&even["work"], 960.0 * MS..);
    report.assert_within(&uneven["wait"], 800.0 * MS..);
    let is_own = |row: &serde_json::Value| row["where"].as_str().unwrap().starts_with("program.rs:");
    assert!(report.table("constructs").iter().all(is_own), "{}", report.text);
    report.assert_says(&[&rayon::line("uneven"), "too few tasks"]);
    report.assert_says(&["of the serial time is in `program::", &format!("just before {}", rayon::line("even"))]);
}

fn pool_tasks() {
    let (sandbox, source) = (Sandbox::new(), include_str!("pool.c"));
    fs::write(sandbox.path("pool.c"), source).unwrap();
    let flags = ["-g", "-fopenmp", "-fopenmp-version=60", "pool.c", "-o", "pool"];
    stdout(sandbox.command(Compiler::Clang.executable()).args(flags));
    let report = Report::of(&sandbox, &["env", "OMP_NUM_THREADS=3", "./pool"]);
    let (row, process) = (report.row("task", &marked("pool.c", source, "pooled")), &report.table("processes")[0]);
    assert_eq!((&row["tasks"], &process["threads"]), (&3.into(), &3.into()), "{}", report.text);
    report.assert_within(&row["work"], 600.0 * MS..);
    report.assert_within(&process["parallel"], 200.0 * MS..);
    assert!(!report.text.contains("No region"), "{}", report.text);
}
