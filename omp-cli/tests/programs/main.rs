//! Real OpenMP programs under `omp run`.

mod clients;
#[expect(dead_code, reason = "shared with the other test target")]
#[path = "../omp/sandbox.rs"]
mod sandbox;

use std::fs;
use std::process::Command;

use omp_testkit::{Compiler, Program, is_on_path, offload_is_installed, run_trials, trial};
use sandbox::{OMP, Sandbox, assert_says, stdout};

const TEAM: &str = include_str!("team.c");
const HOST: &str = include_str!("host.c");

fn main() {
    let mut trials = vec![
        trial("a_gcc_program_and_its_children_run_on_us", true, || runs_on_us(Compiler::Gcc)),
        trial("a_clang_program_and_its_children_run_on_us", Compiler::Clang.is_installed(), || {
            runs_on_us(Compiler::Clang)
        }),
        trial("we_win_over_a_runtime_in_the_rpath", true, over_rpath),
        trial("we_win_over_a_renamed_copy_in_a_wheel", true, over_renamed_copy),
        trial("dlsym_finds_us_under_every_name", true, by_every_name),
        trial("cpu_images_get_our_offload_library_and_amd_images_keep_llvms", offload_is_installed(), offloading),
        trial("a_system_library_counts_primes_on_us", is_on_path("primecount"), primecount),
    ];
    trials.extend(clients::trials());
    run_trials(trials);
}

/// `omp run -n 3 -- WORDS`, with a time limit.
fn with_three_threads(sandbox: &Sandbox, words: &[&str]) -> Command {
    let mut command = sandbox.command("timeout");
    command.args(["60", OMP, "run", "-n", "3", "--"]).args(words);
    command
}

fn our_folder(sandbox: &Sandbox) -> String {
    stdout(&mut sandbox.run(&["printenv", "LD_LIBRARY_PATH"])).trim_end().into()
}

/// `words` runs `team.c`: alone on another runtime, and under `omp run` on ours.
#[track_caller]
fn assert_swapped(sandbox: &Sandbox, words: &[&str]) {
    let ours = format!("3 {}/libomp.so\n", our_folder(sandbox));
    assert_ne!(stdout(sandbox.command(words[0]).args(&words[1..]).env("OMP_NUM_THREADS", "3")), ours);
    assert_eq!(stdout(&mut with_three_threads(sandbox, words)), ours);
}

fn runs_on_us(compiler: Compiler) {
    let (sandbox, program) = (Sandbox::new(), Program::build("tests/programs/team.c", compiler, &["-fPIE", "-pie"]));
    let path = program.path();
    assert_swapped(&sandbox, &[path.to_str().unwrap()]);
    assert_swapped(&sandbox, &["sh", "-c", "env \"$0\"; true", path.to_str().unwrap()]);
}

/// Copies the system's libgomp into `lib`, as `name`. That has the length of the soname, which it replaces.
fn bundle_libgomp(sandbox: &Sandbox, name: &str) {
    let mut bytes = fs::read(stdout(sandbox.command("gcc").arg("-print-file-name=libgomp.so")).trim_end()).unwrap();
    let soname = memchr::memmem::find(&bytes, b"libgomp.so.1\0").unwrap();
    bytes[soname..][..name.len()].copy_from_slice(name.as_bytes());
    fs::write(sandbox.folder("lib").join(name), bytes).unwrap();
}

fn over_rpath() {
    let sandbox = Sandbox::new();
    bundle_libgomp(&sandbox, "libgomp.so.1");
    sandbox.gcc("program", TEAM, "-fopenmp -fPIE -pie -ldl -Wl,--disable-new-dtags,-rpath,$ORIGIN/lib");
    assert_swapped(&sandbox, &["./program"]);
}

fn over_renamed_copy() {
    let sandbox = Sandbox::new();
    bundle_libgomp(&sandbox, "libgomp-a.so");
    let options = "-fopenmp lib/libgomp-a.so -ldl -Wl,--as-needed,--disable-new-dtags,-rpath,$ORIGIN/lib";
    sandbox.library("extension.so", TEAM, options);
    sandbox.gcc("host", HOST, "-ldl");
    assert!(stdout(sandbox.command("./host").args(["./extension.so", "report"])).ends_with("libgomp-a.so\n"));
    assert_swapped(&sandbox, &["./host", "./extension.so", "report"]);
}

fn by_every_name() {
    let sandbox = Sandbox::new();
    sandbox.gcc("host", HOST, "-ldl");
    for name in ["libgomp.so", "libgomp.so.1", "libgomp.so.1.0.0", "libomp.so", "libomp.so.5", "libiomp5.so"] {
        let mut command = with_three_threads(&sandbox, &["./host", name, "omp_get_max_threads"]);
        let binding = format!("to {}/libomp.so [0]: normal symbol `omp_get_max_threads'", our_folder(&sandbox));
        assert_says(command.env("LD_DEBUG", "bindings"), 3, &[&binding]);
    }
}

fn offloading() {
    const AMD_GPU: u16 = 224;
    let sandbox = Sandbox::new();
    let ours = format!("{}/", our_folder(&sandbox));
    for rpath in [&[][..], &["-Wl,--disable-new-dtags,-rpath,$ORIGIN"]] {
        let program = Program::build_offloading("tests/programs/offload.c", &[&["-fPIE", "-pie"], rpath].concat());
        let llvms = "/usr/lib/llvm-22/lib/libomptarget.so.22.1";
        std::os::unix::fs::symlink(llvms, program.folder().join("libomptarget.so.22.1")).unwrap();
        let path = program.path();
        let path = path.to_str().unwrap();
        let report = stdout(&mut with_three_threads(&sandbox, &[path]));
        assert!(report.starts_with(&format!("device {ours}")), "{report}");

        program.relabel_image(AMD_GPU);
        // There is no GPU here, so LLVM's library does what it would have done without us.
        let report = stdout(&mut with_three_threads(&sandbox, &[path]));
        assert_eq!(report, stdout(&mut sandbox.command(path)));
        if rpath.is_empty() {
            assert_says(&mut with_three_threads(&sandbox, &["env", path]), 0, &["has GPU code", "takes over"]);
        }
    }
}

fn primecount() {
    let sandbox = Sandbox::new();
    let binding = format!("to {}/libomp.so [0]: normal symbol `GOMP_parallel'", our_folder(&sandbox));
    let mut command = with_three_threads(&sandbox, &["primecount", "1e13"]);
    let done = assert_says(command.env("LD_DEBUG", "bindings"), 0, &[&binding]);
    assert_eq!(String::from_utf8_lossy(&done.stdout), "346065536839\n");
}
