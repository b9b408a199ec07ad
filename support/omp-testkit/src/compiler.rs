//! The compilers whose output the runtime must run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// A compiler with OpenMP support.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// GCC for C.
    Gcc,
    /// GCC for C++.
    Gxx,
    /// GCC for Fortran.
    Gfortran,
    /// Clang for C.
    Clang,
    /// Clang for C++.
    Clangxx,
    /// LLVM's compiler for Fortran.
    Flang,
}

impl Compiler {
    /// The compilers of the language that `source` is written in; none if it is not a program.
    pub fn for_source(source: &Path) -> &'static [Self] {
        match source.extension().and_then(|extension| extension.to_str()) {
            Some("c") => &[Self::Gcc, Self::Clang],
            Some("cpp") => &[Self::Gxx, Self::Clangxx],
            Some("f90") => &[Self::Gfortran, Self::Flang],
            _ => &[],
        }
    }

    /// The name of its executable.
    pub fn executable(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Gxx => "g++",
            Self::Gfortran => "gfortran",
            Self::Clang => "clang-22",
            Self::Clangxx => "clang++-22",
            Self::Flang => "flang-22",
        }
    }

    /// `gcc` or `clang`, whatever the language.
    pub fn family(self) -> &'static str {
        match self {
            Self::Gcc | Self::Gxx | Self::Gfortran => "gcc",
            Self::Clang | Self::Clangxx | Self::Flang => "clang",
        }
    }

    /// Whether it is installed, together with its own OpenMP runtime's development files.
    pub fn is_installed(self) -> bool {
        static INSTALLED: [OnceLock<bool>; 6] = [const { OnceLock::new() }; 6];
        *INSTALLED[self as usize].get_or_init(|| self.header("omp.h").is_some())
    }

    /// Finds a header that comes with the compiler, such as Clang's `omp-tools.h`.
    pub fn header(self, name: &str) -> Option<PathBuf> {
        let (question, folder) = match self {
            Self::Flang => ("-print-resource-dir", "include"),
            _ => ("-print-file-name=include", ""),
        };
        let output = Command::new(self.executable()).arg(question).output().ok()?;
        let header = Path::new(String::from_utf8(output.stdout).ok()?.trim_end()).join(folder).join(name);
        header.exists().then_some(header)
    }
}
