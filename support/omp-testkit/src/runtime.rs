//! The library under test.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::succeed;

/// The names under which binaries ask for an OpenMP runtime.
const SONAMES: [&str; 4] = ["libomp.so", "libomp.so.5", "libgomp.so.1", "libiomp5.so"];

/// The `libomp.so` of the running test's profile, brought up to date first.
///
/// To check the tests themselves against another runtime, name its file in `OMP_TEST_RUNTIME`.
pub fn runtime() -> &'static Path {
    static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
        let library = env::var_os("OMP_TEST_RUNTIME")
            .map_or_else(|| build(&["--package", "omp-capi"]).join("libomp.so"), PathBuf::from);
        library.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", library.display()))
    });
    &RUNTIME
}

/// Makes every runtime's name in `folder` lead to [`runtime`], for use in `LD_LIBRARY_PATH`.
pub fn link_runtime(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for name in SONAMES {
        symlink(runtime(), folder.join(name)).unwrap();
    }
}

/// A package's example that is a cdylib, brought up to date first.
pub fn example_library(package: &str, name: &str) -> PathBuf {
    build(&["--package", package, "--example", name]).join(format!("examples/lib{name}.so"))
}

/// A package's binary, brought up to date first. `selection` is what else cargo needs in order to find it.
pub fn executable(selection: &[&str], name: &str) -> PathBuf {
    build(&[selection, &["--bin", name]].concat()).join(name)
}

/// `cargo test` does not build a cdylib, so whatever file is there may be stale. Returns the profile's folder.
pub(crate) fn build(selection: &[&str]) -> PathBuf {
    // A test is <target>/<profile>/deps/<name>.
    let test = env::current_exe().unwrap();
    let output = test.ancestors().nth(2).unwrap();
    let profile = output.file_name().unwrap();
    succeed(
        Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["build", "--quiet"])
            .args(selection)
            .arg("--profile")
            .arg(if profile == "debug" { "dev".as_ref() } else { profile })
            .arg("--target-dir")
            .arg(output.parent().unwrap()),
    );
    output.to_owned()
}
