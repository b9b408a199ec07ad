//! Whose code a call is in.

use std::ffi::OsStr;
use std::path::Path;

use super::Place;
use crate::libraries::{PROFILER, is_openmp_runtime};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// A package whose source the program's author has installed, and has not written.
    Dependency,
    Runtime,
    /// A language's standard library or its interpreter, which any of the others may have called.
    System,
}

const RUNTIME_CRATES: [&str; 5] = ["omp-core", "omp-engine", "omp-ompt", "omp-shared", "rayon-core"];
const RUNTIME_PATHS: [&str; 5] = ["omp_core::", "omp_engine::", "omp_ompt::", "omp_shared::", "rayon_core::"];
const SYSTEM_MODULES: &[&str] = &[
    "libc.so",
    "libc-",
    "libm.so",
    "libm-",
    "libmvec",
    "libstdc++",
    "libgcc_s",
    "libgfortran",
    "libpthread",
    "ld-",
    "[vdso]",
    "libffi",
    "_ctypes.",
];
const SYSTEM_PATHS: [&str; 5] = ["std::", "core::", "alloc::", "__rust", "parking_lot"];
/// Parts of the paths of dependencies' sources: Cargo's, the system's headers, and Python's libraries.
const DEPENDENCY_FOLDERS: [&str; 7] = [
    "/registry/src/",
    "/git/checkouts/",
    "/usr/include/",
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib64/python3",
];

/// Whether `module` is the runtime or the profiler, whose debug information is large and would not be shown.
pub fn is_runtime_module(module: &Path) -> bool {
    is_openmp_runtime(module.as_os_str()) || module.ends_with(PROFILER)
}

/// Whether `module` is a Python interpreter.
pub fn is_interpreter(module: &Path) -> bool {
    let name = module.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let version = name.trim_start_matches("lib").strip_prefix("python");
    version.is_some_and(|version| version.is_empty() || version.starts_with(|letter: char| letter.is_ascii_digit()))
}

impl Place {
    pub fn owner(&self) -> Owner {
        let module = self.module.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let function = self.function.as_deref().unwrap_or_default().trim_start_matches('<');
        let file = self.line.as_ref().map(|(file, _)| file.to_string_lossy()).unwrap_or_default();
        let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        // A closure is named after the function that it stands in, whoever calls it. So a line says more than a name.
        let is_named = |prefixes: &[&str]| file.is_empty() && starts(function, prefixes);
        if is_runtime_module(&self.module) || is_named(&RUNTIME_PATHS) || is_runtime_source(&file) {
            Owner::Runtime
        } else if starts(module, SYSTEM_MODULES)
            || is_interpreter(&self.module)
            || is_named(&SYSTEM_PATHS)
            || starts(&file, &["/rustc/", "/rust/deps/", "library/", "<frozen "])
            || file.contains("/rustlib/src/")
            || function == "_start"
        {
            Owner::System
        } else if DEPENDENCY_FOLDERS.iter().any(|folder| file.contains(folder)) || is_named(&["rayon::"]) {
            Owner::Dependency
        } else {
            Owner::Program
        }
    }

    /// Whether it is a line that the program's author can change.
    pub fn is_own_line(&self) -> bool {
        self.line.is_some() && self.owner() == Owner::Program
    }

    pub fn is_in_shared_library(&self) -> bool {
        let name = self.module.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".so") || name.contains(".so.")
    }
}

/// A crate's folder has its name, and in Cargo's registry its version too.
fn is_runtime_source(file: &str) -> bool {
    file.contains("omp-capi/shared/src/")
        || file.match_indices("/src/").any(|(end, _)| {
            let folder = file[..end].rsplit('/').next().unwrap_or_default();
            let is_version =
                |rest: &str| rest.strip_prefix('-').is_some_and(|it| it.starts_with(|c: char| c.is_numeric()));
            RUNTIME_CRATES
                .iter()
                .filter_map(|name| folder.strip_prefix(name))
                .any(|rest| rest.is_empty() || is_version(rest))
        })
}
