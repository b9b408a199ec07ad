//! Embeds the shared library that a `cdylib` dependency builds, and its headers.
//!
//! Cargo builds such a dependency before its dependant, and rebuilds the dependant after it, but does not say where
//! the file is. So a macro looks in the folders that rustc is given with `-L dependency=`, whatever their layout. It
//! relies on the library being in one of them, as `libNAME.so` or `libNAME-HASH.so`, beside rustc's dep-info file.
//!
//! Stable Cargo has no public way to do this:
//!
//! - Artifact dependencies (`-Z bindeps`) are made for it, and should replace this crate once they are stable.
//! - A build script may run before the library is linked, and gets no `links` metadata from a package that is only a
//!   `cdylib`. A package that is an `rlib` too loses its link-time optimization.
//! - A second Cargo, run by a build script, would not see the first one's `--config`, `--locked` or `--offline`. It
//!   could so build other sources than the user asked for.
#![forbid(unsafe_code)]

mod locate;

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro::TokenStream;

use crate::locate::Build;

/// `cdylib!(name)` is a `(&[u8], u64)`: the file `libname.so`, and a hash of it.
///
/// `cargo check` and `cargo doc` build no library and link no program, so there the bytes are empty.
#[proc_macro]
pub fn cdylib(name: TokenStream) -> TokenStream {
    expand(name, "(&[], 0)", |Build { file, .. }| {
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(&file)?);
        Ok(format!("(include_bytes!({file:?}), {})", hasher.finish()))
    })
}

/// `headers!(name)` is a `&[(&str, &[u8])]`: the name and contents of each `include/*.h` in the package that built
/// `libname.so`. A relative path would not do, since a published package lies in a folder of another name.
#[proc_macro]
pub fn headers(name: TokenStream) -> TokenStream {
    expand(name, "&[]", |Build { source, .. }| {
        let folder = fs::canonicalize(source.with_file_name("../include"))?;
        let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension() == Some("h".as_ref()));
        files.sort();
        let item = |file: &PathBuf| format!("({:?}, include_bytes!({file:?})),", file.file_name().unwrap_or_default());
        Ok(format!("&[{}]", files.iter().map(item).collect::<String>()))
    })
}

fn expand(name: TokenStream, unlinked: &str, embed: impl FnOnce(Build) -> io::Result<String>) -> TokenStream {
    let code = find(&name.to_string()).and_then(|build| match build {
        Some(build) => embed(build).map_err(|cause| format!("cannot read the files of lib{name}.so: {cause}")),
        None => Ok(unlinked.into()),
    });
    code.unwrap_or_else(|cause| format!("compile_error!({cause:?})")).parse().expect("the expansion is valid Rust")
}

/// Gives `None` if this compilation links nothing.
fn find(name: &str) -> Result<Option<Build>, String> {
    let arguments = compiler_arguments()?;
    if !arguments.iter().any(|word| word.starts_with("--emit=") && word.contains("link")) {
        return Ok(None);
    }
    let folders: Vec<_> = arguments.iter().filter_map(|word| word.strip_prefix("dependency=")).map(Path::new).collect();
    let version = env::var("CARGO_PKG_VERSION").map_err(|cause| format!("CARGO_PKG_VERSION: {cause}"))?;
    locate::library(name, &version, &folders, Path::new(".")).map(Some)
}

/// The command line of the rustc that runs this macro. Cargo passes a long one as `@file`.
fn compiler_arguments() -> Result<Vec<String>, String> {
    let mut arguments = Vec::new();
    for word in env::args() {
        match word.strip_prefix('@') {
            Some(file) => {
                let lines = fs::read_to_string(file).map_err(|cause| format!("{file}: {cause}"))?;
                arguments.extend(lines.lines().map(String::from));
            }
            None => arguments.push(word),
        }
    }
    Ok(arguments)
}
