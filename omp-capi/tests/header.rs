//! `include/omp.h` is what cbindgen makes of [`omp_abi::header`], and programs build against it and our library alone.
//!
//! To write the header anew: `OMP_WRITE_HEADER=1 cargo test -p omp-capi --test header`.

use std::path::Path;
use std::{env, fs};

use omp_testkit::{Compiler, command, link_runtime, run_trials, succeed, trial};

const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// Between them, these use each type that a compiler looks up in the header.
const C_PROGRAMS: [&str; 6] = [
    "depend/objects_iterators_and_scope.c",
    "icv/routines_read_back.c",
    "lock/locks_exclude_and_nest.c",
    "memory/allocate_clause_uses_the_allocator.c",
    "memory/routines_honour_traits.c",
    "task/detached_tasks_wait_for_their_event.c",
];

fn main() {
    let generated = generate();
    let header = Path::new(INCLUDE).join("omp.h");
    if env::var_os("OMP_WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    let mut trials = vec![trial("the_header_is_up_to_date", true, move || {
        assert!(fs::read_to_string(header).unwrap() == generated, "run this test with OMP_WRITE_HEADER=1");
    })];
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        let name = format!("c_programs_need_nothing_else::{}", compiler.executable());
        trials.push(trial(name, compiler.is_installed(), move || {
            C_PROGRAMS.iter().for_each(|source| build_and_run(compiler, &Path::new(PROGRAMS).join(source)));
        }));
    }
    for compiler in [Compiler::Gxx, Compiler::Clangxx] {
        let name = format!("the_library_has_every_routine::{}", compiler.executable());
        trials.push(trial(name, compiler.is_installed(), move || use_every_routine(compiler)));
    }
    run_trials(trials)
}

fn generate() -> String {
    let config = cbindgen::Config::from_file(format!("{INCLUDE}/cbindgen.toml")).unwrap();
    let source = tempfile::Builder::new().suffix(".rs").tempfile().unwrap();
    fs::write(&source, omp_abi::header::source()).unwrap();
    let mut text = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(&source).generate().unwrap().write(&mut text);
    String::from_utf8(text).unwrap()
}

/// Links without `-fopenmp`, which would add the compiler's own runtime.
fn build_and_run(compiler: Compiler, source: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    link_runtime(folder);
    let compile = ["-fopenmp", "-Werror", "-I", INCLUDE, "-I", PROGRAMS, "-c", "-o", "program.o"];
    succeed(command(compiler.executable()).current_dir(folder).args(compile).arg(source));
    succeed(command(compiler.executable()).current_dir(folder).args(["program.o", "-L.", "-lomp", "-pthread"]));
    succeed(command(folder.join("a.out")).env("LD_LIBRARY_PATH", folder).env("OMP_NUM_THREADS", "3"));
}

fn use_every_routine(compiler: Compiler) {
    let addresses: Vec<_> = omp_abi::header::NAMES.iter().map(|name| format!("(void *){name}")).collect();
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let main = "int main() { omp_free(omp_alloc(1)); }";
    fs::write(&source, format!("#include <omp.h>\nvoid *all[] = {{{}}};\n{main}\n", addresses.join(", "))).unwrap();
    build_and_run(compiler, source.path());
}
