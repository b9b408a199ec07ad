//! Tells the linker how to make a library that can stand in for libomp and libgomp.

use std::error::Error;

#[expect(dead_code, reason = "only the list of versions is needed here")]
#[macro_use]
#[path = "src/versions.rs"]
mod versions;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Left unset, the same sources make a plain Rust library, which a program can link with any linker.
    println!("cargo::rustc-cfg=omp_symbol_versions");

    // A program's tool must override ours.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--export-dynamic-symbol=ompt_start_tool");
    omp_abi::linker::stand_in_for("libomp.so.5", concat!(gnu_version_list!(), "VERSION").split(','))
}
