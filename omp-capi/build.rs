//! Tells the linker how to make a library that can stand in for libomp and libgomp.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");

    // A program's tool must override ours.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--export-dynamic-symbol=ompt_start_tool");
    omp_abi::linker::stand_in_for("libomp.so.5", concat!(omp_abi::gnu_version_list!(), "VERSION").split(','))
}
