//! gdb, with LLVM's OMPD plugin as Debian ships it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use omp_testkit::{Compiler, Program, Trial, is_on_path, succeed, trial};

use crate::rust_program;
use crate::stage::Stage;

const PLUGIN: &str = "/usr/lib/llvm-22/share/gdb/python/ompd/__init__.py";
/// Runs to the undeferred task that lies in four regions.
const START: [&str; 4] = ["set language c", "ompd init", "break innermost", "continue"];

pub fn trials() -> Vec<Trial> {
    let has_plugin = is_on_path("gdb") && Path::new(PLUGIN).exists() && Compiler::Clang.is_installed();
    vec![
        trial("the_plugin_shows_a_gcc_program", has_plugin, || shows_compiled(Compiler::Gcc)),
        trial("the_plugin_shows_a_clang_program", has_plugin, || shows_compiled(Compiler::Clang)),
        trial("the_plugin_shows_a_rust_program", has_plugin, shows_rust),
        trial("the_plugin_reads_a_core_file", has_plugin, reads_core),
        trial("the_fork_and_join_points_show_the_region_and_the_encountering_task", has_plugin, fork_and_join),
        trial("each_breakpoint_is_passed_once_for_its_event_and_only_under_omp_debug", has_plugin, counts),
    ]
}

fn build(compiler: Compiler) -> Program {
    Program::build("tests/debuggers/programs/nested.c", compiler, &["-O0", "-g"])
}

fn gdb(stage: &Stage, commands: &[&str], arguments: &[&dyn AsRef<OsStr>]) -> Command {
    let mut gdb = stage.command("sh");
    gdb.args(["-c", "exec gdb \"$@\" 2>&1", "gdb", "-batch", "-nx", "-x", PLUGIN]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command])).args(arguments.iter().map(|word| word.as_ref()));
    gdb.current_dir(stage.folder()).env("OMP_MAX_ACTIVE_LEVELS", "2").env("LC_ALL", "C.UTF-8");
    gdb
}

/// The output has these phrases in this order, whatever its spacing, and no error from the plugin.
#[track_caller]
fn assert_shows(gdb: &mut Command, phrases: &[&str]) {
    let output = succeed(gdb);
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = words.as_str();
    for phrase in ["Loaded OMPD lib successfully!"].iter().chain(phrases) {
        rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place in:\n{output}")).1;
    }
    assert!(!["Traceback", "Python Exception", "error occ"].iter().any(|error| output.contains(error)), "{output}");
}

const TEAMS: [&str; 4] = [
    "Nesting Level 4: Team Size: 1",
    "Nesting Level 3: Team Size: 1",
    "Nesting Level 2: Team Size: 3",
    "Nesting Level 1: Team Size: 2",
];
const ICVS: [&str; 5] = [
    "debug-var address_space 1",
    " levels-var parallel 4",
    "active-levels-var parallel 2",
    "implicit-task-var task 0",
    "team-size-var parallel 1",
];

fn shows_compiled(compiler: Compiler) {
    let (stage, program) = (Stage::new(), build(compiler));
    let commands = [&START[..], &["ompd threads", "ompd parallel", "ompd icvs", "ompd bt on", "bt"]].concat();
    let threads = ["is an OpenMP thread; state: ompt_state_"];
    let tasks = ["innermost \"#pragma omp task\"", "make_tasks \"#pragma omp parallel\""];
    let phrases = [&threads[..], &TEAMS, &["nested.c:27", "run-sched-var task guided,7"], &ICVS, &tasks].concat();
    assert_shows(&mut gdb(&stage, &commands, &[&program.path()]), &phrases);
}

fn shows_rust() {
    let (stage, program) = (Stage::new(), std::env::current_exe().unwrap());
    let commands = [&START[..], &["ompd icvs"]].concat();
    assert_shows(&mut gdb(&stage, &commands, &[&"--args", &program, &rust_program::ARGUMENT]), &ICVS);
}

fn reads_core() {
    let (stage, program) = (Stage::new(), build(Compiler::Gcc));
    let mut dump = gdb(&stage, &["break innermost", "run", "generate-core-file core"], &[&program.path()]);
    succeed(dump.env("OMP_STACKSIZE", "256K").env("MALLOC_ARENA_MAX", "1"));
    let mut read = gdb(&stage, &["ompd init", "ompd parallel", "ompd icvs"], &[&program.path(), &"core"]);
    assert_shows(read.env_remove("LD_LIBRARY_PATH"), &[&TEAMS[..], &ICVS].concat());
}

fn fork_and_join() {
    let (stage, program) = (Stage::new(), build(Compiler::Clang));
    let commands = [
        &["ompd init", "tbreak ompd_bp_parallel_begin", "continue", "ompd icvs"][..],
        &["tbreak ompd_bp_task_begin", "continue", "ompd parallel"],
        &["tbreak ompd_bp_parallel_end", "continue", "ompd icvs"],
    ];
    let at_fork = [" levels-var parallel 1", "team-size-var parallel 2"];
    let at_join = [" levels-var parallel 4", "team-size-var parallel 1"];
    let phrases = [&at_fork[..], &[TEAMS[3], "nested.c:27"], &at_join].concat();
    assert_shows(&mut gdb(&stage, &commands.concat(), &[&program.path()]), &phrases);
}

fn counts() {
    // One outer region, two inner ones, and two serialized ones for each of six threads. Each thread makes four
    // tasks twice. Workers do not end before the process does.
    let (regions, tasks) = (1 + 2 + 12, 2 + 6 + 12 + 6 * 8);
    let points = [("thread_begin", 6), ("parallel_begin", regions), ("parallel_end", regions)];
    let points = points.into_iter().chain([("task_begin", tasks), ("task_end", tasks)]);
    let traces: Vec<_> =
        points.clone().map(|(point, _)| format!("dprintf ompd_bp_{point},\"at {point}\\n\"")).collect();
    let commands =
        ["start"].into_iter().chain(traces.iter().map(String::as_str)).chain(["continue"]).collect::<Vec<_>>();
    let (stage, program) = (Stage::new(), build(Compiler::Gcc));
    for (setting, share) in [("enabled", 1), ("disabled", 0)] {
        let output = succeed(gdb(&stage, &commands, &[&program.path()]).env("OMP_DEBUG", setting));
        assert!(output.contains("exited normally"), "{output}");
        for (point, count) in points.clone() {
            assert_eq!(output.matches(&format!("at {point}\n")).count(), share * count, "{point} in:\n{output}");
        }
    }
}
