//! Embeds the shared library that a `cdylib` dependency builds.
//!
//! Cargo builds such a dependency before its dependant, and rebuilds the dependant after it, but does not say where
//! the file is. A build script runs too early to look, so a macro does, in the folder that rustc is given.

mod locate;

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

use proc_macro::TokenStream;

/// `cdylib!(name)` is a `(&[u8], u64)`: the file `libname.so`, and a hash of it.
///
/// `cargo check` and `cargo doc` build no library and link no program, so there the bytes are empty.
#[proc_macro]
pub fn cdylib(name: TokenStream) -> TokenStream {
    let code = expand(&name.to_string()).unwrap_or_else(|cause| format!("compile_error!({cause:?})"));
    code.parse().expect("the expansion is valid Rust")
}

fn expand(name: &str) -> Result<String, String> {
    let arguments = compiler_arguments()?;
    if !arguments.iter().any(|word| word.starts_with("--emit=") && word.contains("link")) {
        return Ok("(&[], 0)".into());
    }
    // When cross-compiling, the target's folder comes before the host's.
    let folder = arguments.iter().find_map(|word| word.strip_prefix("dependency="));
    let folder = Path::new(folder.ok_or("rustc was given no folder of dependencies: build with cargo")?);
    let version = env::var("CARGO_PKG_VERSION").map_err(|cause| format!("CARGO_PKG_VERSION: {cause}"))?;
    let file = locate::library(name, &version, folder, Path::new("."))?;
    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(&file).map_err(|cause| format!("{}: {cause}", file.display()))?);
    Ok(format!("(include_bytes!({file:?}), {})", hasher.finish()))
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
