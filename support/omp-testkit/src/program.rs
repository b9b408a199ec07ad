//! A program built for the system's runtime, and run on ours.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::{Compiler, command, link_runtime, runtime, succeed};

/// An executable in a folder of its own, which goes when this is dropped.
pub struct Program {
    folder: TempDir,
}

impl Program {
    /// Builds `source` against the compiler's own runtime, as a user's existing binary was, and proves that
    /// [`Self::command`] swaps that runtime for ours. `flags` come last, so they may name libraries.
    ///
    /// With Clang installed, every compiler can include `omp-tools.h`.
    ///
    /// `OMP_TEST_FLAGS` adds flags to every build. `OMP_TEST_ARCH`, such as `aarch64`, builds with Debian's GCC for that
    /// CPU and runs under qemu-user.
    pub fn build(source: impl AsRef<Path>, compiler: Compiler, flags: &[&str]) -> Self {
        let program = Self { folder: TempDir::new().unwrap() };
        let folder = program.folder();
        link_runtime(&program.libraries());
        // A copy, since the other headers beside it suit only Clang.
        if let Some(header) = Compiler::Clang.header("omp-tools.h") {
            fs::copy(header, folder.join("omp-tools.h")).unwrap();
        }

        let prefix = foreign_arch().map_or_else(String::new, |arch| format!("{arch}-linux-gnu-"));
        let mut build = command(prefix + compiler.executable());
        build.args(env::var("OMP_TEST_FLAGS").unwrap_or_default().split_whitespace());
        if matches!(compiler, Compiler::Gfortran | Compiler::Flang) {
            build.arg("-J").arg(folder);
        }
        if compiler.family() == "gcc" {
            // It builds for every GPU whose compiler is installed, and the tests' regions use the host's C library.
            build.arg("-foffload=disable");
        }
        if compiler == Compiler::Flang {
            // Its default, 3.1, has no `teams` or `taskloop`.
            build.arg("-fopenmp-version=52");
        }
        build.args(["-O2", "-fopenmp", "-pthread", "-I"]).arg(folder).arg(source.as_ref());
        succeed(build.arg("-o").arg(program.path()).args(flags).args(["-lm", "-ldl"]));
        program.assert_runtime_is_swapped();
        program
    }

    /// The executable. Started directly, it runs on the system's runtime.
    pub fn path(&self) -> PathBuf {
        self.folder().join("program")
    }

    /// The program's folder, where a test may keep other files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the program on our runtime, with a clean environment and a time limit.
    pub fn command(&self) -> Command {
        self.command_under::<&str>(&[])
    }

    /// Like [`Self::command`], through a launcher such as `["taskset", "1"]`.
    pub fn command_under<S: AsRef<OsStr>>(&self, launcher: &[S]) -> Command {
        let mut command = command("env");
        command.args(launcher);
        if let Some(arch) = foreign_arch() {
            command.arg(format!("qemu-{arch}")).env("QEMU_LD_PREFIX", format!("/usr/{arch}-linux-gnu"));
        }
        command.arg(self.path()).env("LD_LIBRARY_PATH", self.libraries());
        command
    }

    fn libraries(&self) -> PathBuf {
        self.folder().join("lib")
    }

    fn assert_runtime_is_swapped(&self) {
        // The loader prints "name => path (address)" for each library, and stops.
        let for_guest = if foreign_arch().is_some() { "QEMU_SET_ENV=" } else { "" };
        let listing = succeed(&mut self.command_under(&[format!("{for_guest}LD_TRACE_LOADED_OBJECTS=1")]));
        let mut runtimes = listing
            .lines()
            .filter_map(|line| line.trim().rsplit_once(" (")?.0.split_once(" => "))
            .filter(|(name, _)| ["libomp.", "libgomp", "libiomp"].iter().any(|runtime| name.starts_with(runtime)))
            .map(|(_, path)| fs::canonicalize(path).unwrap())
            .peekable();
        let swapped = runtimes.peek().is_some() && runtimes.all(|path| path == runtime());
        assert!(swapped, "the program does not run on {}:\n{listing}", runtime().display());
    }
}

fn foreign_arch() -> Option<String> {
    env::var("OMP_TEST_ARCH").ok()
}
