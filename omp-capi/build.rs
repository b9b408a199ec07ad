//! Tells the linker how to make a library that can stand in for libomp and libgomp.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

#[expect(dead_code, reason = "only the list of versions is needed here")]
#[macro_use]
#[path = "src/versions.rs"]
mod versions;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Left unset, the same sources make a plain Rust library, which a program can link with any linker.
    println!("cargo::rustc-cfg=omp_symbol_versions");

    // The script only declares the versions. `entry!` puts the symbols in them.
    let script = Path::new(&env::var("OUT_DIR")?).join("versions.map");
    let names = concat!(gnu_version_list!(), "VERSION").split(',');
    fs::write(&script, names.map(|name| format!("{name} {{}};\n")).collect::<String>())?;

    // GNU ld refuses a second version script beside rustc's own, so use the lld that comes with Rust.
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    let lld = format!("{}/lib/rustlib/{}/bin/gcc-ld", String::from_utf8(sysroot)?.trim_end(), env::var("HOST")?);

    for argument in [
        &format!("-B{lld}"),
        "-fuse-ld=lld",
        "-Xlinker",
        &format!("--version-script={}", script.display()),
        "-Wl,-soname,libomp.so.5",
        // Workers outlive a `dlclose`, so their code must too.
        "-Wl,-z,nodelete",
        "-Wl,--hash-style=gnu",
        // Our calls to our own functions need no look-up at load time. A program's tool must still override ours.
        "-Wl,-Bsymbolic-functions",
        "-Wl,--export-dynamic-symbol=ompt_start_tool",
    ] {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }

    // No panic leaves this library, so it can have a private unwinder, and spare each process loading libgcc_s.
    if env::var("CARGO_CFG_TARGET_ENV")? == "gnu" {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    Ok(())
}
