//! `program.rs`, built as a user would: optimized, on rayon from the registry, with our `rayon-core` patched in.

use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = include_str!("program.rs");

/// `program.rs:N`, for the line that has `[name]`.
pub fn line(name: &str) -> String {
    format!("program.rs:{}", 1 + SOURCE.lines().position(|line| line.contains(&format!("[{name}]"))).unwrap())
}

/// Gives the program's path. The build is kept from one run to the next.
pub fn build() -> String {
    let (package, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("rayon"));
    let (source, layer) = (package.join("tests/rayon/program.rs"), package.with_file_name("rayon-core"));
    let manifest = format!(
        "package = {{ name = 'program', edition = '2024' }}
         bin = [{{ name = 'program', path = {source:?} }}]
         dependencies = {{ rayon = '~1.12' }}
         patch.crates-io.rayon-core.path = {layer:?}
         profile.release = {{ debug = 'limited', package.'*'.opt-level = 0 }}
         [workspace]"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    let done = cargo.current_dir(&folder).args(["build", "--release", "--target-dir", "target"]).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    folder.join("target/release/program").to_str().unwrap().into()
}
