//! Folders whose contents no other user can read or replace.
#![forbid(unsafe_code)]

use std::env;
use std::fs::{self, DirBuilder, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::sys;

/// The places for the user's folder, best first.
pub fn candidates() -> impl Iterator<Item = PathBuf> {
    let under = |variable, name: &str| {
        env::var_os(variable).map(PathBuf::from).filter(|base| base.is_absolute()).map(|base| base.join(name))
    };
    let with_user = format!("omp-runtime-{}", sys::user());
    let places = [
        under("XDG_CACHE_HOME", "omp-runtime"),
        under("HOME", ".cache/omp-runtime"),
        under("XDG_RUNTIME_DIR", "omp-runtime"),
        under("TMPDIR", &with_user),
        Some(Path::new("/tmp").join(&with_user)),
    ];
    places.into_iter().flatten()
}

/// Creates `folder` if need be, and gives its real path if it is private and the loader can use it.
pub fn claim(folder: &Path) -> io::Result<PathBuf> {
    // In a container, root's files may appear under another id.
    let trusted = [sys::user(), 0, fs::metadata("/")?.uid()];
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let folder = claim_parent(parent, &trusted)?.join(name);
    check_spelling(&folder)?;
    create(&folder)?;
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || metadata.uid() != sys::user() || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other("it is not a folder of yours that is closed to others"));
    }
    if sys::forbids_execution(&folder)? {
        return Err(io::Error::other("its file system is mounted noexec"));
    }
    Ok(folder)
}

/// Creates a folder for the user alone, unless something of that name exists.
pub fn create(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

/// Checks from the top down, so that nothing is created in another user's home, as under `sudo`.
fn claim_parent(folder: &Path, trusted: &[u32]) -> io::Result<PathBuf> {
    let real = match (folder.canonicalize(), folder.parent()) {
        (Err(cause), Some(parent)) if cause.kind() == ErrorKind::NotFound => {
            check_spelling(folder)?;
            claim_parent(parent, trusted)?;
            create(folder)?;
            folder.canonicalize()?
        }
        (result, _) => result?,
    };
    for ancestor in real.ancestors() {
        if others_can_rename_in(&ancestor.symlink_metadata()?, trusted) {
            return Err(io::Error::other(format!("other users can change {ancestor:?}")));
        }
    }
    Ok(real)
}

fn others_can_rename_in(folder: &Metadata, trusted: &[u32]) -> bool {
    !trusted.contains(&folder.uid()) || (folder.mode() & 0o022 != 0 && folder.mode() & libc::S_ISVTX == 0)
}

/// The loader's variables have no quoting: these characters separate entries or start a substitution.
fn check_spelling(folder: &Path) -> io::Result<()> {
    match folder.as_os_str().as_bytes().iter().find(|byte| b" :;$".contains(byte)) {
        Some(&byte) => Err(io::Error::other(format!("the loader cannot take a path with {:?}", char::from(byte)))),
        None => Ok(()),
    }
}
