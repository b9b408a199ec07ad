//! Runs the programs in `tools/` under tools: their own, Rust ones, and LLVM's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omp_testkit::{Compiler, Program, Trial, command, example_library, run_trials, succeed, trial};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools");
const ARCHER: &str = "/usr/lib/llvm-22/lib/libarcher.so";
/// The seeds of `random_nests.c` that each run covers.
const SEEDS: u32 = 150;

fn main() {
    let has_clang = Compiler::Clang.header("omp-tools.h").is_some();
    let mut own_tools: Vec<_> = fs::read_dir(source("own")).unwrap().map(|entry| entry.unwrap().path()).collect();
    if cfg!(target_arch = "x86_64") {
        own_tools.push(source("inquiries_hold_at_every_instruction.c"));
    }
    own_tools.sort();

    let mut trials = Vec::new();
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        trials.push(with(compiler, "random_nests_give_exact_events", random_nests_give_exact_events));
        trials.push(with(compiler, "long_work_is_shared_under_a_tool", long_work_is_shared_under_a_tool));
        for path in own_tools.clone() {
            let name = format!("{}::{}", path.file_stem().unwrap().display(), compiler.executable());
            trials.push(trial(name, has_clang, move || _ = succeed(&mut build(&path, compiler).command())));
        }
    }
    for compiler in [Compiler::Gfortran, Compiler::Flang] {
        trials.push(with(compiler, "fortran_gives_exact_events", fortran_gives_exact_events));
    }
    let has_archer = Path::new(ARCHER).exists() && Compiler::Clang.header("sanitizer/tsan_interface.h").is_some();
    trials.extend([
        with(Compiler::Gcc, "legacy_entries_give_exact_events", |compiler| {
            assert_checked(&mut build(&source("legacy_entries.c"), compiler).command());
        }),
        with(Compiler::Clang, "free_agents_give_exact_events", free_agents_give_exact_events),
        with(Compiler::Clang, "a_rust_tool_loads_here_and_in_libomp", a_rust_tool_loads_here_and_in_libomp),
        with(Compiler::Clang, "two_tools_share_through_the_multiplexer", two_tools_share_through_the_multiplexer),
        with(Compiler::Clang, "late_code_from_gcc_brings_one_warning", late_code_from_gcc_brings_one_warning),
        with(Compiler::Flang, "distribute_is_told_from_a_loop", distribute_is_told_from_a_loop),
        trial("archer_reports_only_real_races", has_archer, archer_reports_only_real_races),
        trial("archer_finds_races_between_short_siblings", has_archer, archer_finds_races_between_short_siblings),
    ]);
    run_trials(trials)
}

fn with(compiler: Compiler, name: &str, test: fn(Compiler)) -> Trial {
    trial(format!("{name}::{}", compiler.executable()), compiler.is_installed(), move || test(compiler))
}

fn source(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

/// Linked against libgomp, a program exports its `ompt_start_tool` only with -rdynamic.
fn build(source: &Path, compiler: Compiler) -> Program {
    Program::build(source, compiler, &["-w", "-rdynamic", "-latomic"])
}

/// Builds a shared library in the program's folder.
fn build_library(program: &Program, name: &str, compiler: Compiler, flags: &[&str]) -> PathBuf {
    let library = program.folder().join(name).with_extension("so");
    let mut build = command(compiler.executable());
    succeed(build.args(["-w", "-shared", "-fPIC"]).args(flags).arg(source(name)).arg("-o").arg(&library));
    library
}

fn assert_checked(program: &mut Command) {
    let output = succeed(program.env("OMP_TOOL_LIBRARIES", example_library("omp-ompt", "checker")));
    assert!(output.contains("events were in order"), "the checker did not finish: {output}");
}

fn random_nests_give_exact_events(compiler: Compiler) {
    let program = build(&source("random_nests.c"), compiler);
    for (first, cancellation) in [(0, "false"), (SEEDS, "true")] {
        let seeds = [first, first + SEEDS].map(|seed| seed.to_string());
        assert_checked(program.command().args(seeds).env("OMP_CANCELLATION", cancellation));
    }
}

fn long_work_is_shared_under_a_tool(compiler: Compiler) {
    let source = source("../programs/sharing/long_work_is_shared_among_tiny_work.c");
    let program = Program::build(source, compiler, &["-I", &format!("{FOLDER}/../programs")]);
    for threads in ["2", "7", "64"] {
        assert_checked(program.command().args(["100", "108"]).env("OMP_NUM_THREADS", threads));
    }
}

fn free_agents_give_exact_events(compiler: Compiler) {
    let program = Program::build(source("free_agents.c"), compiler, &["-w", "-fopenmp-version=60"]);
    assert_checked(program.command().env("OMP_NUM_THREADS", "3"));
    let program = build(&source("../programs/target/nowait_overlaps_outside_regions.c"), compiler);
    assert_checked(program.command().arg("without a fork or a pause"));
}

fn fortran_gives_exact_events(compiler: Compiler) {
    for name in ["parallel/fortran_constructs", "fortran/loops_of_any_length", "fortran/tasks_and_synchronization"] {
        assert_checked(&mut build(&source(&format!("../programs/{name}.f90")), compiler).command());
    }
}

fn a_rust_tool_loads_here_and_in_libomp(compiler: Compiler) {
    let program = build(&source("three_regions.c"), compiler);
    for mut run in [program.command(), command(program.path())] {
        let output = run.env("OMP_TOOL_LIBRARIES", example_library("omp-ompt", "regions")).output().unwrap();
        assert!(output.status.success() && output.stderr.starts_with(b"3 regions from 0x"), "{run:?}: {output:?}");
    }
}

fn two_tools_share_through_the_multiplexer(compiler: Compiler) {
    let program = build(&source("three_regions.c"), compiler);
    let first = build_library(&program, "multiplexer.c", compiler, &[]);
    let second = example_library("omp-ompt", "regions");
    let output = program.command().env("OMP_TOOL_LIBRARIES", first).env("SECOND_TOOL", second).output().unwrap();
    assert!(output.status.success() && output.stderr.starts_with(b"3 regions from 0x"), "{output:?}");
    assert_eq!(output.stdout, b"7 implicit tasks\n");
}

fn late_code_from_gcc_brings_one_warning(compiler: Compiler) {
    let program = build(&source("opens_a_library.c"), compiler);
    // The second has only libgomp's name, as the stand-in that `omp run` preloads.
    let libraries = [(compiler, "library.so", 0), (compiler, "libgomp.so.1", 0), (Compiler::Gcc, "library.so", 1)];
    for (builder, soname, warnings) in libraries {
        let library = build_library(&program, "library.c", builder, &["-fopenmp", &format!("-Wl,-soname,{soname}")]);
        let output = program.command().arg(library).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{messages}");
        assert_eq!(messages.matches("OMP: Warning: code built by gcc").count(), warnings, "{messages}");
    }
}

fn distribute_is_told_from_a_loop(compiler: Compiler) {
    let program = build(&source("distribute.f90"), compiler);
    let tool = build_library(&program, "print_work.c", Compiler::Clang, &[]);
    let events = succeed(program.command().env("OMP_TOOL_LIBRARIES", tool));
    assert_eq!(events, "distribute 3\ndistribute 4\ndistribute 5\nloop 5\n");
}

fn archer_reports_only_real_races() {
    let program =
        Program::build(source("archer.c"), Compiler::Clang, &["-g", "-O1", "-fsanitize=thread", "-fopenmp-version=60"]);
    let run = |threads: &str| {
        let mut command = program.command();
        command.env("OMP_TOOL_LIBRARIES", ARCHER).env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1");
        command.env("OMP_NUM_THREADS", threads);
        command
    };
    for threads in ["2", "3", "10"] {
        succeed(&mut run(threads));
    }
    let report = String::from_utf8(run("2").arg("race").output().unwrap().stderr).unwrap();
    assert_eq!(report.matches("WARNING: ThreadSanitizer: data race").count(), 1, "{report}");
}

/// On one CPU, as on a busy machine, a creator would otherwise be through all its tasks before any thief had run.
fn archer_finds_races_between_short_siblings() {
    let program = Program::build(source("racing_siblings.c"), Compiler::Clang, &["-g", "-fsanitize=thread"]);
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let cpus = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let cpu = cpus.trim().split([',', '-']).next().unwrap();
    let finds_race = |_: &_| {
        let mut command = program.command_under(&["taskset", "--cpu-list", cpu]);
        command.env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1 symbolize=0 atexit_sleep_ms=0");
        let output = command.env("OMP_TOOL_LIBRARIES", ARCHER).output().unwrap();
        String::from_utf8_lossy(&output.stderr).contains("WARNING: ThreadSanitizer: data race")
    };
    let found = (0..20).filter(finds_race).count();
    assert!(found >= 15, "the race was found in {found} of 20 runs");
}
