//! Runs each self-checking program in `programs/<construct>/`, from every compiler, at several team sizes.
//!
//! A program passes by exiting with status 0. Comment lines (`//`, or `!` in Fortran) at its top can say:
//! - `compilers: gcc` or `compilers: clang`, to leave out the other family;
//! - `flags: -x -y`, for the compiler;
//! - `env: A=1 B=2`, to run with those variables. With several such lines, it runs once for each;
//! - `threads: 1 4`, in place of the usual values of `OMP_NUM_THREADS`.

use std::fs;
use std::path::{Path, PathBuf};

use omp_testkit::{Compiler, Program, run_trials, succeed, trial};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
const TEAM_SIZES: &str = "1 2 3 7 64";

fn main() {
    let mut trials = Vec::new();
    for source in entries(Path::new(PROGRAMS)).iter().filter(|path| path.is_dir()).flat_map(|path| entries(path)) {
        let text = fs::read_to_string(&source).unwrap();
        for &compiler in Compiler::for_source(&source) {
            if directives(&text, "compilers:").all(|family| family == compiler.family()) {
                let stem = source.strip_prefix(PROGRAMS).unwrap().with_extension("");
                let name = format!("{}::{}", stem.display(), compiler.executable());
                let (source, text) = (source.clone(), text.clone());
                trials.push(trial(name, compiler.is_installed(), move || check(&source, &text, compiler)));
            }
        }
    }
    run_trials(trials)
}

fn check(source: &Path, text: &str, compiler: Compiler) {
    let mut flags = vec!["-I", PROGRAMS];
    flags.extend(directives(text, "flags:").flat_map(str::split_whitespace));
    let program = Program::build(source, compiler, &flags);

    let mut environments: Vec<_> = directives(text, "env:").collect();
    if environments.is_empty() {
        environments.push("");
    }
    for threads in directives(text, "threads:").next().unwrap_or(TEAM_SIZES).split_whitespace() {
        for environment in &environments {
            let variables = environment.split_whitespace().map(|pair| pair.split_once('=').expect("NAME=value"));
            succeed(program.command().env("OMP_NUM_THREADS", threads).envs(variables));
        }
    }
}

/// What follows `key` in each of the leading comment lines that start with it.
fn directives<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let comments = text.lines().map_while(|line| line.strip_prefix("//").or(line.strip_prefix('!')));
    comments.filter_map(move |comment| Some(comment.trim().strip_prefix(key)?.trim()))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
