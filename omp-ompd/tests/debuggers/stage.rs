//! The two libraries as a user has them: side by side, and stripped.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use omp_testkit::{command, runtime, succeed};
use tempfile::TempDir;

/// Cargo builds it beside this test.
pub fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libompd.so")
}

pub struct Stage(TempDir);

impl Stage {
    pub fn new() -> Self {
        let stage = Self(TempDir::new().unwrap());
        for (library, name) in [(runtime(), "libomp.so"), (&library(), "libompd.so")] {
            succeed(command("strip").arg(library).arg("-o").arg(stage.folder().join(name)));
        }
        for name in ["libomp.so.5", "libgomp.so.1"] {
            symlink("libomp.so", stage.folder().join(name)).unwrap();
        }
        stage
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
        command.env("LD_LIBRARY_PATH", self.folder()).env("OMP_DEBUG", "enabled");
        command
    }
}
