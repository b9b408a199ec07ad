//! Unpacks the carried libraries into a folder named for their contents.
//!
//! A run that finds the folder intact takes no lock. Any other holds the lock file while it writes, and replaces only
//! what is wrong, by renaming. So no process sees half a file, and a good file keeps its inode, by which the loader
//! knows that all of its names are one library.
#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::check::Offload;
use crate::failure::{Failure, Status};
use crate::libraries::{self, Library};
use crate::private;

/// How many builds stay, apart from those that a process is using.
const BUILDS_KEPT: usize = 8;
/// How exactly a folder's time records its last use. Most runs then write nothing.
const USE_RESOLUTION: Duration = Duration::from_secs(60);
/// The hexadecimal digits in a build's name.
const KEY_DIGITS: usize = 16;

/// Gives a private folder that holds every library, under all of its names.
pub fn unpack(offload: Offload) -> Result<PathBuf, Failure> {
    let libraries = libraries::all(offload);
    let mut refusals = String::new();
    for place in private::candidates() {
        match private::claim(&place).and_then(|root| unpack_in(&root, &libraries)) {
            Ok(folder) => return Ok(folder),
            Err(cause) => refusals += &format!("\n  {place:?}: {cause}"),
        }
    }
    Err(Status::Internal
        .because(format!("found no private folder for the runtime. Set XDG_CACHE_HOME to one.{refusals}")))
}

fn unpack_in(root: &Path, libraries: &[Library]) -> io::Result<PathBuf> {
    let key = libraries.iter().fold(0, |key: u64, library| key.rotate_left(1) ^ library.digest);
    let folder = root.join(format!("{key:0KEY_DIGITS$x}"));
    // Neither this nor pruning is worth failing for: an intact copy on a read-only disk still serves.
    let _ = record_use(&folder);
    let intact = |library: &Library| {
        file_is_intact(&folder, library) && library.aliases.iter().all(|alias| links_to(&folder.join(alias), library))
    };
    if !libraries.iter().all(intact) {
        let lock = File::create(root.join("lock"))?;
        lock.lock()?;
        private::create(&folder)?;
        libraries.iter().try_for_each(|library| mend(&folder, library))?;
        let _ = prune(root, &folder);
    }
    Ok(folder)
}

fn record_use(folder: &Path) -> io::Result<()> {
    if folder.metadata()?.modified()?.elapsed().is_ok_and(|age| age < USE_RESOLUTION) {
        return Ok(());
    }
    File::open(folder)?.set_modified(SystemTime::now())
}

fn file_is_intact(folder: &Path, library: &Library) -> bool {
    let (path, expected) = (folder.join(library.file), &library.bytes);
    // A small buffer, used again and again, costs fewer page faults than the whole file would.
    let mut buffer = [0; 32 * 1024];
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == expected.len() as u64)
        && File::open(path).is_ok_and(|mut file| {
            expected.chunks(buffer.len()).all(|chunk| {
                let found = &mut buffer[..chunk.len()];
                file.read_exact(found).is_ok() && found == chunk
            })
        })
}

fn links_to(alias: &Path, library: &Library) -> bool {
    alias.read_link().is_ok_and(|target| target == Path::new(library.file))
}

fn mend(folder: &Path, library: &Library) -> io::Result<()> {
    if !file_is_intact(folder, library) {
        replace(&folder.join(library.file), |draft| {
            OpenOptions::new().write(true).create_new(true).mode(0o700).open(draft)?.write_all(&library.bytes)
        })?;
    }
    let mut broken = library.aliases.iter().map(|alias| folder.join(alias)).filter(|alias| !links_to(alias, library));
    broken.try_for_each(|alias| replace(&alias, |draft| symlink(library.file, draft)))
}

/// Has `write` make a draft, and renames that to `path`. The caller holds the lock.
fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_file_name("draft");
    // A run that was killed may have left one.
    let _ = fs::remove_file(&draft);
    write(&draft).and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Removes the least recently used builds. One that is loaded stays, for that program's later children.
fn prune(root: &Path, current: &Path) -> io::Result<()> {
    let is_key = |name: &[u8]| name.len() == KEY_DIGITS && name.iter().all(u8::is_ascii_hexdigit);
    let mut others = Vec::new();
    for entry in root.read_dir()? {
        let entry = entry?;
        if is_key(entry.file_name().as_bytes()) && entry.path() != current {
            others.push((Reverse(entry.metadata()?.modified()?), entry.path()));
        }
    }
    others.sort();
    let mut unwanted: Vec<PathBuf> = others.into_iter().skip(BUILDS_KEPT - 1).map(|(_, folder)| folder).collect();
    if !unwanted.is_empty() {
        for maps in fs::read_dir("/proc")?.filter_map(|process| fs::read(process.ok()?.path().join("maps")).ok()) {
            unwanted.retain(|folder| memchr::memmem::find(&maps, folder.as_os_str().as_bytes()).is_none());
        }
    }
    unwanted.iter().try_for_each(fs::remove_dir_all)
}
