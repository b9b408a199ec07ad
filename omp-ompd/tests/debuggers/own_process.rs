//! Tests whose debugger is `programs/debugger.h`. They take the interface's types from LLVM's `omp-tools.h`.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use omp_testkit::{Compiler, Program, Trial, command, succeed, trial};

use crate::rust_program;
use crate::stage::{Stage, library};

const QUERIES: [(&str, &str); 10] = [
    ("icvs", "icvs_equal_what_the_routines_return"),
    ("control_variables", "control_variables_are_listed_and_released"),
    ("waiting_threads", "a_waiting_thread_shows_its_state_and_lock"),
    ("stale_handles", "a_handle_goes_stale_when_its_subject_ends"),
    ("null_arguments", "bad_arguments_get_their_error_codes"),
    ("damaged_memory", "unreadable_or_damaged_memory_is_an_error"),
    ("other_runtimes", "another_layout_or_runtime_is_incompatible"),
    ("only_callbacks_allocate", "all_memory_comes_from_the_debugger"),
    ("without_omp_debug", "threads_and_teams_show_without_omp_debug"),
    ("forked_child", "a_forked_child_has_only_its_own_threads"),
];

const SETTINGS: [(&str, &str); 8] = [
    ("OMP_NUM_THREADS", "2,3,4"),
    ("OMP_PROC_BIND", "spread,close"),
    ("OMP_SCHEDULE", "monotonic:dynamic,5"),
    ("OMP_STACKSIZE", "2M"),
    ("OMP_WAIT_POLICY", "passive"),
    ("OMP_CANCELLATION", "true"),
    ("OMP_MAX_TASK_PRIORITY", "9"),
    ("OMP_THREAD_LIMIT", "40"),
];

pub fn trials() -> Vec<Trial> {
    let has_clang = Compiler::Clang.is_installed();
    let shared = Arc::new(LazyLock::new(build_queries));
    let mut trials = Vec::from(QUERIES.map(|(case, name)| {
        let shared = shared.clone();
        trial(name, has_clang, move || query(&shared, case))
    }));
    trials.extend([
        trial("ompd_agrees_with_ompt_in_a_gcc_program", has_clang, || compare_compiled(Compiler::Gcc)),
        trial("ompd_agrees_with_ompt_in_a_clang_program", has_clang, || compare_compiled(Compiler::Clang)),
        trial("ompd_agrees_with_ompt_in_a_rust_program", has_clang, compare_rust),
        trial("the_library_exports_the_interface_and_needs_no_runtime", has_clang, exports),
    ]);
    trials
}

fn build_queries() -> (Stage, Program) {
    let library = library();
    let flags = ["-O0", "-w", "-rdynamic", library.to_str().unwrap()];
    (Stage::new(), Program::build("tests/debuggers/programs/queries.c", Compiler::Clang, &flags))
}

fn query((stage, program): &(Stage, Program), case: &str) {
    let mut command = stage.command(program.path());
    if case == "without_omp_debug" {
        command.env_remove("OMP_DEBUG");
    }
    succeed(command.envs(SETTINGS).arg(case));
}

/// Runs the program under `programs/comparing_tool.c`.
fn compare(stage: &Stage, program: &mut Command) {
    let (tool, header) = (stage.folder().join("tool.so"), Compiler::Clang.header("omp-tools.h").unwrap());
    let mut build = command(Compiler::Gcc.executable());
    build.args(["-shared", "-fPIC", "tests/debuggers/programs/comparing_tool.c", "-idirafter"]);
    succeed(build.arg(header.parent().unwrap()).arg(library()).arg("-o").arg(&tool));
    let stops: u32 = succeed(program.env("OMP_TOOL_LIBRARIES", tool)).trim().parse().unwrap();
    assert!(stops > 200, "only {stops} stops were compared");
}

fn compare_compiled(compiler: Compiler) {
    let flags: &[&str] = if compiler == Compiler::Clang { &["-fopenmp-version=60"] } else { &[] };
    let (stage, program) = (Stage::new(), Program::build("tests/debuggers/programs/nested.c", compiler, flags));
    compare(&stage, &mut stage.command(program.path()));
}

fn compare_rust() {
    let (stage, program) = (Stage::new(), env::current_exe().unwrap());
    let symbols = succeed(command("nm").arg(&program));
    let address = symbols.lines().find_map(|line| line.strip_suffix(" ompd_layout")?.split(' ').next()).unwrap();
    let mut command = stage.command(&program);
    compare(
        &stage,
        command
            .arg(rust_program::ARGUMENT)
            .env("ompd_layout", address)
            .env("OMP_MAX_ACTIVE_LEVELS", "2")
            .env("OMP_NUM_THREADS", "4"),
    );
}

fn exports() {
    let header = fs::read_to_string(Compiler::Clang.header("omp-tools.h").unwrap()).unwrap();
    let declarations = header.split("ompd_rc_t").skip(1).filter_map(|rest| Some(rest.split_once('(')?.0.trim()));
    let declared: BTreeSet<_> = declarations.filter(|name| name.starts_with("ompd_") && !name.contains(' ')).collect();
    let symbols = succeed(command("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library()));
    assert_eq!(symbols.lines().collect::<BTreeSet<_>>(), declared);
    assert!(!succeed(command("ldd").arg(library())).contains("omp.so"));
    assert!(!succeed(command("nm").arg(library())).contains("omp_engine"));
}
