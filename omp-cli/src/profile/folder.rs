//! The folder of records: where it is made, and whether it can be read.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use omp_profile::record::{PROCESS_EXTENSION, VERSION, version_of};
use tempfile::TempDir;

use super::run::RUN_FILE;

/// Records hold the command line and the program's names, so only their owner may read them.
const PRIVATE: u32 = 0o700;

pub enum Folder {
    Temporary(TempDir),
    Kept(PathBuf),
}

impl Folder {
    pub fn temporary_in(scratch: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(PRIVATE);
        tempfile::Builder::new().prefix("omp-profile-").permissions(private).tempdir_in(scratch).map(Self::Temporary)
    }

    /// Fails if it exists.
    pub fn kept_as(path: &Path) -> io::Result<Self> {
        DirBuilder::new().mode(PRIVATE).create(path)?;
        path::absolute(path).map(Self::Kept)
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Kept(path) => path,
        }
    }
}

pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn process_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files_in(folder).filter(|file| file.extension() == Some(PROCESS_EXTENSION.as_ref()))
}

/// Says why no report can be made from `folder`.
pub fn check(folder: &Path) -> Result<(), String> {
    fs::read_dir(folder).map_err(|cause| format!("cannot read {folder:?}: {cause}"))?;
    let versions: Vec<u32> = process_files(folder).filter_map(|file| version_of(&file)).collect();
    match versions.iter().find(|&&version| version != VERSION) {
        Some(other) => Err(format!(
            "the records in {folder:?} have format {other}, and this omp reads format {VERSION}. Use the omp that made them"
        )),
        None if versions.is_empty() && !folder.join(RUN_FILE).exists() => {
            Err(format!("{folder:?} holds no records of `omp profile`"))
        }
        None => Ok(()),
    }
}
