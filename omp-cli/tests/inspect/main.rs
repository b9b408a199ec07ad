//! `omp inspect` on real programs. Unless a test says so, they run without `OMP_DEBUG`.

#[path = "../rayon/mod.rs"]
mod rayon;
mod rust_program;
#[expect(dead_code, reason = "shared with the other test targets")]
#[path = "../omp/sandbox.rs"]
mod sandbox;
mod subject;

use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use omp_testkit::{Compiler, is_on_path, run_trials, trial};
use sandbox::{OMP, Sandbox, assert_says, stdout};
use serde_json::json;
use subject::{Subject, build, marked};

fn main() {
    match env::args().nth(1).as_deref() {
        Some(rust_program::ARGUMENT) => return rust_program::run(),
        Some(rust_program::ON_THE_POOL) => return rust_program::run_on_the_pool(),
        _ => {}
    }
    let mut trials = vec![
        trial("a_rust_program_is_explained_even_when_stripped", true, rust),
        trial("a_program_is_explained_after_its_files_are_gone", true, files_gone),
        trial("free_agents_are_shown_beside_their_teams", Compiler::Clang.is_installed(), free_agents),
        trial("an_open_team_lacks_no_member", true, open_team),
        trial("a_rayon_program_s_threads_are_shown_by_its_own_lines", true, patched_rayon),
        trial("a_launcher_s_descendants_are_inspected", true, launcher),
        trial("python_s_calls_are_shown", is_on_path("python3"), python),
        trial("a_stopped_program_stays_stopped", true, stopped),
        trial("each_refusal_names_its_cause", true, refusals),
        trial("omp_run_puts_the_debugger_library_beside_the_runtime", true, library_is_unpacked),
    ];
    let for_each_compiler: [(_, fn(_)); 7] = [
        ("a_task_s_calls_stand_under_it_at_the_end_of_a_region", tasks_at_the_end),
        ("a_two_lock_deadlock_is_explained", two_locks),
        ("an_inlined_call_is_shown_with_its_caller", inlined),
        ("a_mismatched_barrier_is_explained", mismatched_barrier),
        ("other_deadlocks_are_explained", other_deadlocks),
        ("nested_teams_and_tasks_are_shown_and_go_on", nested),
        ("a_busy_program_is_unharmed_and_has_no_deadlock", busy),
    ];
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        trials.extend(for_each_compiler.map(|(name, test)| {
            trial(format!("{name}::{}", compiler.family()), compiler.is_installed(), move || test(compiler))
        }));
    }
    run_trials(trials);
}

const LOCK_CYCLE: &str = "Deadlock: a lock cycle.";

fn two_locks(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let subject = Subject::run(&sandbox, &program, "two_locks");
    let (pid, place) = (subject.pid(), marked("second lock"));
    subject.comes_to_show(&[
        LOCK_CYCLE,
        &format!("thread 0 (LWP {pid}) at {place} in transfer waits for lock `checking`, held by thread 1 (LWP "),
        &format!(") at {place} in transfer waits for lock `savings`, held by thread 0 (LWP {pid})"),
        &format!("called from {}", marked("first transfer")),
        "waits at the end of the region for thread 0",
    ]);
    let report = subject.json();
    let lwp = |num: usize| &report["teams"][1]["members"][num]["lwp"];
    assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report:#}");
    assert_eq!(report["findings"][0]["kind"], "lock_cycle");
    assert_eq!(report["findings"][0]["waiting"], json!([lwp(0), lwp(1)]));
    let primary = &report["threads"][0];
    assert_eq!((&primary["state"], &primary["lock"]["variable"]), (&json!("wait_lock"), &json!("checking")));
    assert_eq!(primary["waits_for"], json!([lwp(1)]));
    assert_eq!(primary["tasks"][1]["frames"][0]["function"], "transfer");
}

fn inlined(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    Subject::run(&sandbox, &program, "inlined").comes_to_show(&[
        &format!("at {} in set_twice", marked("inlined lock")),
        &format!("called from {} in inlined", marked("inlined call")),
    ]);
}

fn mismatched_barrier(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let never = |num| format!("Deadlock: a mismatched barrier. It will never be reached by thread {num} (LWP ");
    for (case, skipper) in [("primary_skips_barrier", 0), ("worker_skips_barrier", 5)] {
        let subject = Subject::run(&sandbox, &program, case);
        let waits = format!("waits at a barrier for thread {skipper} (LWP ");
        let text = subject.comes_to_show(&[&never(skipper), &waits, &marked("lonely barrier")]);
        assert_eq!(text.matches("Deadlock").count(), 1, "{text}");

        // There the end of the region is a barrier too, so the others get past the first.
        let mut debugged = sandbox.run(&[program.path().to_str().unwrap(), case]);
        Subject::start(&sandbox, debugged.env("OMP_DEBUG", "enabled")).comes_to_show(&[&never(skipper)]);
    }
}

fn other_deadlocks(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let cycle = "Deadlock: these threads wait for each other.";
    let cases: [(_, &[_]); 4] = [
        ("lock_across_barrier", &[cycle, "waits at a barrier for thread", "waits for lock `savings`, held by thread"]),
        ("abandoned_lock", &["Deadlock: a task has ended without unsetting a lock.", "1 of them in no team"]),
        ("task_wants_parents_section", &[LOCK_CYCLE, "section `ledger`, held by its own suspended implicit task"]),
        ("task_elsewhere_wants_parents_lock", &[cycle, "waits at a taskwait for its tasks, which run on thread 1"]),
    ];
    for (case, phrases) in cases {
        Subject::run(&sandbox, &program, case).comes_to_show(phrases);
    }
}

fn nested(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let subject = Subject::run(&sandbox, &program, "nested_reader");
    subject.comes_to_show(&[
        "4 OpenMP threads",
        "\n└─ team of 2 at level 1\n",
        "\n      └─ team of 3 at level 2\n",
        &format!("implicit task, at {}", marked("inner region")),
        "waits at a barrier for thread 1.2",
        "explicit task",
        &marked("read"),
        "No deadlock found.",
    ]);
    subject.finish();
}

fn busy(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let subject = Subject::run(&sandbox, &program, "busy");
    subject.comes_to_show(&["4 OpenMP threads", "1 other thread"]);
    for _ in 0..20 {
        let report = subject.json();
        assert_eq!(report["findings"], json!([]), "{report:#}");
    }
    subject.finish();
}

fn rust() {
    let (sandbox, program) = (Sandbox::new(), env::current_exe().unwrap());
    let start = |file: &str| Subject::start(&sandbox, sandbox.command(file).arg(rust_program::ARGUMENT));
    // The release profile has symbols, and no lines.
    let place = if cfg!(debug_assertions) { "implicit task, at rust_program.rs:28 " } else { "rust_program::run" };
    start(program.to_str().unwrap()).comes_to_show(&[LOCK_CYCLE, place]);
    stdout(sandbox.command("strip").arg(program).args(["-o", "stripped"]));
    start("./stripped").comes_to_show(&[LOCK_CYCLE, "team of 2"]);
}

fn files_gone() {
    let (sandbox, program) = (Sandbox::new(), build(Compiler::Gcc));
    let subject = Subject::run(&sandbox, &program, "two_locks");
    drop(program);
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    subject.comes_to_show(&[LOCK_CYCLE, "implicit task, at program (deleted)+0x"]);
}

fn free_agents() {
    let (sandbox, program) = (Sandbox::new(), build(Compiler::Clang));
    let subject = Subject::run(&sandbox, &program, "agent_wants_creators_lock");
    subject.comes_to_show(&[
        "Deadlock: these threads wait for each other.",
        "waits at a taskwait for its tasks, which run on free agent ",
        &format!("explicit task, at {}", marked("agent's lock")),
    ]);
    let subject = Subject::run(&sandbox, &program, "agents_read");
    let text = subject.comes_to_show(&[
        "\nfree agent ",
        "─ target task",
        &marked("target's read"),
        "team of 2 at level 1",
        "waits at a barrier for its tasks, which run on free agent ",
        "waits at a barrier for thread 0",
        "No deadlock found.",
    ]);
    assert_eq!((text.matches("initial thread").count(), text.matches("initial task").count()), (1, 1), "{text}");
    let threads = subject.json()["threads"].take();
    let agents = threads.as_array().unwrap().iter().filter(|thread| thread["state"] == "work_free_agent");
    assert_eq!(agents.count(), 1, "{threads:#}");
    subject.finish();
}

fn open_team() {
    let (sandbox, program) = (Sandbox::new(), env::current_exe().unwrap());
    for debug in ["disabled", "enabled"] {
        let mut command = sandbox.command(program.to_str().unwrap());
        let subject = Subject::start(&sandbox, command.arg(rust_program::ON_THE_POOL).env("OMP_DEBUG", debug));
        let text = subject.comes_to_show(&["open team of up to 4 at level 1", "for its tasks, which run on thread "]);
        let is_false = ["Deadlock", "has not started", "does not exist", "has finished"];
        assert!(!is_false.iter().any(|claim| text.contains(claim)), "{text}");
        subject.finish();
    }
}

fn tasks_at_the_end(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), build(compiler));
    let mut subject = Subject::run(&sandbox, &program, "tasks_at_the_end");
    subject.expect_line("ready");
    let report = subject.json();
    let tasks = report["threads"].as_array().unwrap().iter().flat_map(|thread| thread["tasks"].as_array().unwrap());
    let stuck = tasks.filter(|task| task["frames"].to_string().contains("stuck_in_a_task"));
    assert_eq!(Vec::from_iter(stuck.map(|task| &task["kind"])), ["explicit"; 3], "{report:#}");
}

fn launcher() {
    let (sandbox, program) = (Sandbox::new(), build(Compiler::Gcc));
    let path = program.path();
    // The shell has the runtime loaded, and `timeout` outside it has not.
    let words = ["-s", "KILL", "60", OMP, "run", "--", "sh", "-c", "$0 two_locks; true", path.to_str().unwrap()];
    let subject =
        Subject::start(&sandbox, sandbox.command("timeout").args(words).env("TESTER", std::process::id().to_string()));
    subject.comes_to_show(&["(timeout) has not used OpenMP, and 1 descendant has", LOCK_CYCLE]);
    let report = subject.json();
    let stuck = report["descendants"][0]["pid"].to_string();
    stdout(sandbox.command("sh").args(["-c", "kill $0", &stuck]));
    assert_eq!(
        (&report["findings"][0]["kind"], report["findings"][0]["pid"].to_string()),
        (&json!("lock_cycle"), stuck)
    );
}

fn python() {
    let sandbox = Sandbox::new();
    let source = "#include <stdio.h>\n#include <sys/prctl.h>\nvoid step(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
                  _Pragma(\"omp parallel num_threads(2)\") { _Pragma(\"omp masked\") puts(\"started\"), fflush(stdout), getchar(); } }";
    sandbox.library("libstep.so", source, "-fopenmp");
    fs::write(
        sandbox.path("model.py"),
        "import ctypes\ndef train():\n    ctypes.CDLL('./libstep.so').step()\ntrain()\n",
    )
    .unwrap();
    let subject = Subject::start(&sandbox, &mut sandbox.run(&["python3", "model.py"]));
    subject.comes_to_show(&["in Python, at model.py:3 in train", "called from model.py:4 in <module>", "team of 2"]);
    assert_eq!(subject.json()["threads"][0]["python"][0]["line"], 3);
}

fn patched_rayon() {
    let sandbox = Sandbox::new();
    let subject = Subject::start(&sandbox, sandbox.command(&rayon::build()).arg("read").env("RAYON_NUM_THREADS", "2"));
    subject.comes_to_show(&["2 OpenMP threads", &rayon::line("read"), &rayon::line("waits for the reader")]);
    subject.finish();
}

fn stopped() {
    let (sandbox, program) = (Sandbox::new(), build(Compiler::Gcc));
    let subject = Subject::run(&sandbox, &program, "nested_reader");
    let signal = |name| stdout(sandbox.command("sh").args(["-c", "kill -s $0 $1", name, &subject.pid()]));
    subject.comes_to_show(&[&marked("read")]);
    signal("STOP");
    subject.comes_to_show(&[&marked("read")]);
    while !fs::read_to_string(format!("/proc/{}/status", subject.pid())).unwrap().contains("T (stopped)") {
        std::thread::yield_now();
    }
    signal("CONT");
    subject.finish();
}

fn refusals() {
    let (sandbox, program) = (Sandbox::new(), build(Compiler::Gcc));
    let path = program.path();
    // The kernel's ids end below this.
    assert_says(&mut sandbox.omp(&["inspect", "4194305"]), 125, &["there is no process 4194305"]);
    assert_says(&mut sandbox.omp(&["inspect", "0"]), 2, &["invalid value"]);

    let elsewhere = Subject::start(&sandbox, sandbox.command(path.to_str().unwrap()).arg("unused"));
    assert_says(&mut elsewhere.inspect(), 125, &["uses another OpenMP runtime", "libgomp", "omp run"]);
    Subject::run(&sandbox, &program, "unused").comes_to_show(&["It has not used OpenMP yet."]);

    let source = "#include <stdio.h>\n#include <sys/prctl.h>\nint main(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); \
                  puts(\"started\"); fflush(stdout); return getchar(); }";
    sandbox.gcc("plain", source, "");
    let plain = Subject::start(&sandbox, &mut sandbox.command("./plain"));
    assert_says(&mut plain.inspect(), 125, &["(plain) has loaded no OpenMP runtime"]);

    let mut private = Subject::run(&sandbox, &program, "undumpable");
    private.expect_line("ready");
    let mut inspect = private.inspect();
    if sandbox.path("home").metadata().unwrap().uid() == 0 {
        inspect = sandbox.command("setpriv");
        inspect.args(["--bounding-set=-sys_ptrace", OMP, "inspect", &private.pid()]);
    }
    assert_says(&mut inspect, 125, &["no permission to inspect process", "CAP_SYS_PTRACE"]);
}

fn library_is_unpacked() {
    let sandbox = Sandbox::new();
    let exports = stdout(&mut sandbox.run(&["sh", "-c", "nm -D \"$LD_LIBRARY_PATH/libompd.so\""]));
    assert!(exports.contains(" T ompd_initialize"), "{exports}");
}
