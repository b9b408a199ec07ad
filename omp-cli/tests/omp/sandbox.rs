//! A scratch folder with a home of its own, in which to build programs and run `omp`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const OMP: &str = env!("CARGO_BIN_EXE_omp");

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        set_mode(folder.path(), 0o700);
        let sandbox = Self(folder);
        sandbox.folder("home");
        sandbox.folder("tmp");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name)).unwrap();
        set_mode(&self.path(name), 0o700);
        self.path(name)
    }

    /// A command in this folder, with a bare environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn omp(&self, words: &[&str]) -> Command {
        let mut command = self.command(OMP);
        command.args(words);
        command
    }

    /// `omp run -- WORDS`.
    pub fn run(&self, words: &[&str]) -> Command {
        let mut command = self.omp(&["run", "--"]);
        command.args(words);
        command
    }

    /// Compiles `source` to `output`. The options are separated by spaces.
    pub fn gcc(&self, output: &str, source: &str, options: &str) {
        fs::write(self.path("source.c"), source).unwrap();
        fs::create_dir_all(self.path(output).parent().unwrap()).unwrap();
        let mut gcc = self.command("gcc");
        gcc.args(["source.c", "-o", output, "-Wl,--no-as-needed"]).args(options.split_whitespace());
        let done = gcc.output().unwrap();
        assert!(done.status.success(), "{done:?}");
    }

    /// Builds a shared library whose soname is its file's name.
    pub fn library(&self, output: &str, source: &str, options: &str) {
        let soname = output.rsplit('/').next().unwrap();
        self.gcc(output, source, &format!("-shared -fPIC -Wl,-soname,{soname} {options}"));
    }

    /// Builds a library that plays another runtime, with all of its symbols in `version`.
    pub fn other_runtime(&self, output: &str, version: &str, source: &str) {
        fs::write(self.path("versions.map"), format!("{version} {{ global: *; }};")).unwrap();
        self.library(output, source, "-Wl,--version-script=versions.map");
    }

    /// Writes an executable file. Another process writes it, because a file that this one had open while
    /// another test forked could not be executed.
    pub fn script(&self, name: &str, text: &str) {
        fs::write(self.path("script.txt"), text).unwrap();
        stdout(self.command("install").args(["-D", "script.txt", name]));
    }
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// The output of a command that has to succeed without a word on its error stream.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let done = command.output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

/// Asserts the command's exit status, and that its error stream holds each of `phrases`.
#[track_caller]
pub fn assert_says(command: &mut Command, status: i32, phrases: &[&str]) -> Output {
    let done = command.output().unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.code() == Some(status) && phrases.iter().all(|phrase| said.contains(phrase)), "{done:?}");
    done
}
