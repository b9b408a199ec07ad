//! Tells this build's library from those that earlier builds left in the same folder.

use std::fs;
use std::path::{Path, PathBuf};

/// A library in the folder, and the root source file that it was compiled from.
pub struct Build {
    pub file: PathBuf,
    pub source: PathBuf,
}

/// Finds `libNAME.so` or `libNAME-HASH.so` in the first of `folders` that has any: if a cross-compilation is given the
/// host's libraries too, they come later. Where it cannot be sure, it fails and does not guess.
pub fn library(name: &str, version: &str, folders: &[&Path], workspace: &Path) -> Result<Build, String> {
    let found =
        folders.iter().map(|folder| (folder, builds_in(folder, name, workspace))).find(|(_, all)| !all.is_empty());
    let (folder, mut builds) =
        found.ok_or(format!("rustc's folders hold no lib{name}.so: is its package a dependency?"))?;
    // Only a member of this workspace has a relative source. Its file has no hash, so cargo overwrites it.
    narrow(&mut builds, |build| build.source.is_relative());
    // A published package is unpacked into `PACKAGE-VERSION`, and the dependant asks for its own version exactly.
    narrow(&mut builds, |build| build.source.to_string_lossy().contains(&format!("-{version}/")));
    match builds.len() {
        1 => Ok(builds.remove(0)),
        _ => Err(format!("{} holds several builds of lib{name}.so: run `cargo clean`", folder.display())),
    }
}

/// Those whose sources still exist.
fn builds_in(folder: &Path, name: &str, workspace: &Path) -> Vec<Build> {
    let files = fs::read_dir(folder).into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()));
    files.filter_map(|file| Build::of(file, name)).filter(|build| workspace.join(&build.source).exists()).collect()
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
    /// workspace, and one under `gone` does not exist. A stem may start with the folder `a`, `b` or `c`.
    fn choose(builds: &[(&str, &str)]) -> Result<String, String> {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for (stem, source) in builds {
            let (folder, stem) = stem.split_once('/').unwrap_or(("a", stem));
            let folder = root.join(folder);
            fs::create_dir_all(&folder).unwrap();
            let source = source.strip_prefix('/').map_or(PathBuf::from(source), |outside| root.join(outside));
            if !source.starts_with("gone") {
                fs::create_dir_all(root.join(&source)).unwrap();
            }
            let escaped = source.to_str().unwrap().replace(' ', "\\ ");
            fs::write(folder.join(format!("{stem}.d")), format!("{stem}.d: {escaped} other.rs\n")).unwrap();
            fs::write(folder.join(format!("lib{stem}.so")), "").unwrap();
        }
        let folders = ["a", "b", "c"].map(|folder| root.join(folder));
        library("omp", "0.2.0", &folders.each_ref().map(PathBuf::as_path), root)
            .map(|build| build.file.file_name().unwrap().to_str().unwrap().into())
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
    fn the_first_folder_that_has_the_library_decides() {
        let builds = [("a/ompd", "ompd/lib.rs"), ("b/omp-1a", "/capi-0.2.0/lib.rs"), ("c/omp", "capi/lib.rs")];
        assert_eq!(choose(&builds).unwrap(), "libomp-1a.so");
    }

    #[test]
    fn doubt_is_an_error() {
        let twins = [("omp-1a", "/capi-0.2.0/lib.rs"), ("omp-2b", "/capi-0.2.0/lib.rs")];
        assert!(choose(&twins).unwrap_err().contains("several builds"));
        assert!(choose(&[("omp", "gone/lib.rs")]).unwrap_err().contains("no libomp.so"));
    }
}
