//! `omp install`, and building against what it lays out.

#[expect(dead_code, reason = "shared with the other test targets")]
#[path = "../omp/sandbox.rs"]
mod sandbox;

use std::fs;
use std::path::Path;

use omp_testkit::{Compiler, OFFLOAD_FLAGS, is_on_path, offload_is_installed, run_trials, trial};
use sandbox::{Sandbox, assert_says, stdout};

const PROJECT: &str = "
cmake_minimum_required(VERSION 3.16)
project(team C)
find_package(OpenMP REQUIRED)
add_executable(team team.c)
target_link_libraries(team OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
set_target_properties(team PROPERTIES POSITION_INDEPENDENT_CODE ON)
";

fn main() {
    let mut trials = vec![
        trial("only_our_own_files_are_replaced_unless_forced", true, replacing),
        trial("an_offload_program_builds_against_us", offload_is_installed() && is_on_path("pkg-config"), offload),
    ];
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        for (tool, test) in [("cmake", cmake as fn(Compiler)), ("pkg-config", pkg_config)] {
            let name = format!("a_program_built_with_{tool}_runs_on_us::{compiler:?}").to_lowercase();
            trials.push(trial(name, is_on_path(tool) && compiler.is_installed(), move || test(compiler)));
        }
    }
    run_trials(trials);
}

/// A sandbox with `team.c`, and an installation that has been moved to `prefix`.
fn installed(prefix: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    stdout(&mut sandbox.omp(&["install", "staging/usr"]));
    fs::rename(sandbox.path("staging/usr"), sandbox.path(prefix)).unwrap();
    fs::write(sandbox.path("team.c"), include_str!("../programs/team.c")).unwrap();
    sandbox
}

#[track_caller]
fn assert_runs_on_us(sandbox: &Sandbox, program: &str, prefix: &str) {
    let said = stdout(sandbox.command("timeout").args(["60", program]).env("OMP_NUM_THREADS", "3"));
    let runtime = Path::new(said.trim_end().strip_prefix("3 ").unwrap()).canonicalize().unwrap();
    assert_eq!(runtime, sandbox.path(prefix).join("lib/libomp.so"));
}

fn cmake(compiler: Compiler) {
    let sandbox = installed("my prefix");
    fs::write(sandbox.path("CMakeLists.txt"), PROJECT).unwrap();
    let mut configure = sandbox.command("cmake");
    stdout(
        configure.args(["-C", "my prefix/lib/cmake/omp/use-omp.cmake", "-B", "build"]).env("CC", compiler.executable()),
    );
    stdout(sandbox.command("cmake").args(["--build", "build"]));
    assert_runs_on_us(&sandbox, "build/team", "my prefix");
    let headers = fs::read_to_string(sandbox.path("build/CMakeFiles/team.dir/team.c.o.d")).unwrap();
    assert!(headers.contains("prefix/include/omp.h"), "{headers}");
}

fn build_with_pkg_config(sandbox: &Sandbox, command: &str, package: &str) {
    let script = format!("{command} -o program $(pkg-config --cflags --libs {package})");
    stdout(sandbox.command("sh").args(["-c", &script]).env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig")));
}

fn pkg_config(compiler: Compiler) {
    let sandbox = installed("prefix");
    build_with_pkg_config(&sandbox, &format!("{} -fPIE -pie team.c", compiler.executable()), "omp");
    assert_runs_on_us(&sandbox, "./program", "prefix");
}

fn offload() {
    let sandbox = installed("prefix");
    fs::write(sandbox.path("offload.c"), include_str!("../profile/offload.c")).unwrap();
    let command = format!("{} {} offload.c", Compiler::Clang.executable(), OFFLOAD_FLAGS.join(" "));
    build_with_pkg_config(&sandbox, &command, "omp-offload");
    let mut program = sandbox.command("./program");
    assert_says(
        program.env("LD_DEBUG", "bindings").env("OMP_TARGET_OFFLOAD", "mandatory"),
        0,
        &["omp-offload/libomptarget.so"],
    );
}

fn replacing() {
    let sandbox = installed("prefix");
    stdout(&mut sandbox.omp(&["install", "prefix"]));
    assert!(sandbox.path("prefix/lib/libompd.so").exists() && !sandbox.path("prefix/lib/profiler.so").exists());

    let other = sandbox.folder("other/lib").join("libgomp.so.1");
    fs::write(&other, "another runtime").unwrap();
    assert_says(&mut sandbox.omp(&["install", "other"]), 125, &["lib/libgomp.so.1", "--force"]);
    assert_eq!(
        (fs::read_to_string(&other).unwrap(), sandbox.path("other").read_dir().unwrap().count()),
        ("another runtime".into(), 1)
    );
    stdout(&mut sandbox.omp(&["install", "--force", "other"]));
    assert_eq!(other.read_link().unwrap(), Path::new("libomp.so"));
    assert_says(&mut sandbox.omp(&["install", "team.c/prefix"]), 125, &["team.c/prefix", "Not a directory"]);
}
