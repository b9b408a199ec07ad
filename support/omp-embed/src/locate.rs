//! Tells this build's library from those that earlier builds left in the same folder.

use std::fs;
use std::path::{Path, PathBuf};

/// A library in the folder, and the root source file that it was compiled from.
pub struct Build {
    pub file: PathBuf,
    pub source: PathBuf,
}

/// Finds `libNAME.so` or `libNAME-HASH.so` in `folder`. Where it cannot be sure, it fails and does not guess.
pub fn library(name: &str, version: &str, folder: &Path, workspace: &Path) -> Result<Build, String> {
    let entries = fs::read_dir(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut builds: Vec<Build> = entries.filter_map(|entry| Build::of(entry.ok()?.path(), name)).collect();
    builds.retain(|build| workspace.join(&build.source).exists());
    // Only a member of this workspace has a relative source. Its file has no hash, so cargo overwrites it.
    narrow(&mut builds, |build| build.source.is_relative());
    // A published package is unpacked into `PACKAGE-VERSION`, and the dependant asks for its own version exactly.
    narrow(&mut builds, |build| build.source.to_string_lossy().contains(&format!("-{version}/")));
    match builds.len() {
        1 => Ok(builds.remove(0)),
        0 => Err(format!("{} holds no lib{name}.so: is its package a dependency?", folder.display())),
        _ => Err(format!("{} holds several builds of lib{name}.so: run `cargo clean`", folder.display())),
    }
}

/// Keeps the builds that pass `test`, unless none does.
fn narrow(builds: &mut Vec<Build>, test: impl Fn(&Build) -> bool) {
    if builds.iter().any(&test) {
        builds.retain(test);
    }
}

impl Build {
    fn of(file: PathBuf, name: &str) -> Option<Self> {
        let stem = file.file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".so")?;
        if stem.split('-').next() != Some(name) {
            return None;
        }
        // rustc writes a Makefile rule beside each output: `output: root.rs other.rs`, with spaces escaped.
        let rules = fs::read_to_string(file.with_file_name(format!("{stem}.d"))).ok()?;
        let (_, sources) = rules.lines().next()?.split_once(": ")?;
        let source = sources.replace("\\ ", "\0").split(' ').next()?.replace('\0', " ").into();
        Some(Self { file, source })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lays out builds as (stem, source) and gives the chosen file's name. A source under `/` is outside the
    /// workspace, and one under `gone` does not exist.
    fn choose(builds: &[(&str, &str)]) -> Result<String, String> {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for (stem, source) in builds {
            let source = source.strip_prefix('/').map_or(PathBuf::from(source), |outside| root.join(outside));
            if !source.starts_with("gone") {
                fs::create_dir_all(root.join(&source)).unwrap();
            }
            let escaped = source.to_str().unwrap().replace(' ', "\\ ");
            fs::write(root.join(format!("{stem}.d")), format!("{stem}.d: {escaped} other.rs\n")).unwrap();
            fs::write(root.join(format!("lib{stem}.so")), "").unwrap();
        }
        library("omp", "0.2.0", root, root).map(|build| build.file.file_name().unwrap().to_str().unwrap().into())
    }

    #[test]
    fn a_checkout_takes_its_own_member() {
        let builds = [("omp-1a", "/capi-0.2.0/lib.rs"), ("omp", "capi/lib.rs"), ("ompd", "ompd/lib.rs")];
        assert_eq!(choose(&builds).unwrap(), "libomp.so");
    }

    #[test]
    fn a_package_passes_over_a_checkout_and_other_versions() {
        let builds = [("omp", "gone/lib.rs"), ("omp-1a", "/capi-0.1.0/lib.rs"), ("omp-2b", "/a b/capi-0.2.0/lib.rs")];
        assert_eq!(choose(&builds).unwrap(), "libomp-2b.so");
    }

    #[test]
    fn doubt_is_an_error() {
        let twins = [("omp-1a", "/capi-0.2.0/lib.rs"), ("omp-2b", "/capi-0.2.0/lib.rs")];
        assert!(choose(&twins).unwrap_err().contains("several builds"));
        assert!(choose(&[("omp", "gone/lib.rs")]).unwrap_err().contains("no libomp.so"));
    }
}
