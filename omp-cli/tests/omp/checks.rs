//! What `omp run` says about a program that it cannot put on this runtime.

use std::fs;
use std::os::unix::fs::symlink;

use crate::sandbox::{OMP, Sandbox, assert_says, set_mode, stdout};

const DEFINES_NEW_ROUTINE: &str = "void omp_from_the_future(void) {}";
const CALLS_NEW_ROUTINE: &str = "void omp_from_the_future(void); int main(void) { omp_from_the_future(); }";
const EMPTY: &str = "int main(void) {}";

#[test]
fn a_missing_symbol_is_named_with_its_version() {
    let sandbox = Sandbox::new();
    for (runtime, version) in [("libgomp.so.1", "OMP_1.0"), ("libomp.so.5", "VERSION"), ("libgomp-a3.so.1", "OMP_99")] {
        sandbox.other_runtime(runtime, version, DEFINES_NEW_ROUTINE);
        sandbox.gcc("program", CALLS_NEW_ROUTINE, runtime);
        assert_says(&mut sandbox.run(&["./program"]), 126, &["/program\"", &format!("omp_from_the_future@{version}")]);
    }
}

#[test]
fn a_symbol_that_we_have_only_in_other_versions_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.other_runtime("libgomp.so.1", "OMP_99", "int omp_get_thread_num(void) { return 0; }");
    sandbox.gcc("program", "int omp_get_thread_num(void); int main(void) { omp_get_thread_num(); }", "libgomp.so.1");
    assert_says(&mut sandbox.run(&["./program"]), 126, &["omp_get_thread_num@OMP_99"]);
}

#[test]
fn a_weak_symbol_needs_only_its_version() {
    let sandbox = Sandbox::new();
    let asks = "__attribute__((weak)) void omp_from_the_future(void); int main(void) { return !!omp_from_the_future; }";
    for (version, status, phrase) in [("OMP_1.0", 0, ""), ("OMP_99", 126, "OMP_99")] {
        sandbox.other_runtime("libgomp.so.1", version, DEFINES_NEW_ROUTINE);
        sandbox.gcc("program", asks, "libgomp.so.1");
        assert_says(&mut sandbox.run(&["./program"]), status, &[phrase]);
    }
}

#[test]
fn a_symbol_without_a_version_may_come_from_another_library() {
    let sandbox = Sandbox::new();
    sandbox.library("libomp.so", DEFINES_NEW_ROUTINE, "");
    sandbox.gcc("program", CALLS_NEW_ROUTINE, "libomp.so");
    assert_says(&mut sandbox.run(&["./program"]), 126, &["lacks: omp_from_the_future\n"]);
    sandbox.library("libextras.so", DEFINES_NEW_ROUTINE, "");
    stdout(sandbox.run(&["./program"]).env("LD_PRELOAD", "./libextras.so"));
}

#[test]
fn a_library_that_needs_a_missing_symbol_is_named_however_it_is_found() {
    let sandbox = Sandbox::new();
    sandbox.other_runtime("libgomp.so.1", "OMP_1.0", DEFINES_NEW_ROUTINE);
    sandbox.library("lib/libinner.so", CALLS_NEW_ROUTINE, "libgomp.so.1");
    sandbox.library("lib/libouter.so", "", "lib/libinner.so");
    symlink("../program", sandbox.path("home/link")).unwrap();
    for (options, library_path) in [
        ("lib/libouter.so -Wl,--disable-new-dtags,-rpath,$ORIGIN/lib", ""),
        ("lib/libinner.so -Wl,--enable-new-dtags,-rpath,/nowhere:${ORIGIN}/lib", ""),
        ("lib/libouter.so", "/nowhere:lib"),
    ] {
        sandbox.gcc("program", EMPTY, &format!("{options} -Wl,-rpath-link,.:lib"));
        let mut command = sandbox.run(&["home/link"]);
        assert_says(command.env("LD_LIBRARY_PATH", library_path), 126, &["libinner.so\" needs", "omp_from_the_future"]);
    }
}

#[test]
fn openacc_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.gcc("program", "int main(void) {\n#pragma acc parallel\n;}", "-fopenacc");
    assert_says(&mut sandbox.run(&["./program"]), 126, &["uses OpenACC", "GOACC_parallel"]);
}

#[test]
fn a_runtime_linked_into_the_program_is_reported_even_when_stripped() {
    let sandbox = Sandbox::new();
    let parallel =
        "int main(void) { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+ : n)\nn++; return n; }";
    for options in ["-static", "-l:libgomp.a -Wl,--as-needed"] {
        sandbox.gcc("program", parallel, &format!("-s -fopenmp {options}"));
        assert_says(&mut sandbox.run(&["./program"]), 3, &["Warning: \"./program\" is statically linked with its own"]);
    }
}

#[test]
fn programs_without_openmp_run_without_comment() {
    let sandbox = Sandbox::new();
    sandbox.gcc("program", EMPTY, "-static");
    stdout(&mut sandbox.run(&["./program"]));
    stdout(&mut sandbox.run(&[OMP, "--version"]));
}

#[test]
fn a_set_uid_program_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.gcc("program", EMPTY, "");
    set_mode(&sandbox.path("program"), 0o4700);
    assert_says(&mut sandbox.run(&["./program"]), 0, &["Warning: \"./program\" is set-uid", "cannot be replaced"]);
}

#[test]
fn a_damaged_library_is_left_to_the_loader() {
    let sandbox = Sandbox::new();
    sandbox.library("libbroken.so", "", "");
    sandbox.gcc("program", EMPTY, "libbroken.so -Wl,-rpath,$ORIGIN");
    let whole = fs::read(sandbox.path("libbroken.so")).unwrap();
    for length in [0, 20, 100] {
        fs::write(sandbox.path("libbroken.so"), &whole[..length]).unwrap();
        assert_says(&mut sandbox.run(&["./program"]), 127, &["libbroken.so"]);
    }
}
