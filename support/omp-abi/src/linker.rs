//! For build scripts: how to link a library that stands in for another.
#![forbid(unsafe_code)]

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Gives the package's `cdylib` this soname, and declares these symbol versions. `entry!` puts the symbols in them.
pub fn stand_in_for<'a>(soname: &str, versions: impl IntoIterator<Item = &'a str>) -> Result<(), Box<dyn Error>> {
    // The engine's names for debuggers are defined in assembly, so only this script exports them.
    let node = |name| format!("{name} {{ {} }};\n", if name == "VERSION" { "ompd_*;" } else { "" });
    let script = Path::new(&env::var("OUT_DIR")?).join("versions.map");
    fs::write(&script, versions.into_iter().map(node).collect::<String>())?;

    // GNU ld refuses a second version script beside rustc's own, so use the lld that comes with Rust.
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    let lld = format!("{}/lib/rustlib/{}/bin/gcc-ld", String::from_utf8(sysroot)?.trim_end(), env::var("HOST")?);

    for argument in [
        &format!("-B{lld}"),
        "-fuse-ld=lld",
        "-Xlinker",
        &format!("--version-script={}", script.display()),
        &format!("-Wl,-soname,{soname}"),
        // Threads and callbacks outlive a `dlclose`, so their code must too.
        "-Wl,-z,nodelete",
        "-Wl,--hash-style=gnu",
        "-Wl,-z,start-stop-visibility=hidden",
        // Our calls to our own functions need no look-up at load time.
        "-Wl,-Bsymbolic-functions",
    ] {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }

    // No panic leaves the library, so it can have a private unwinder, and spare each process loading libgcc_s.
    if env::var("CARGO_CFG_TARGET_ENV")? == "gnu" {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    Ok(())
}
