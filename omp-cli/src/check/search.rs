//! Finds the libraries that a program starts with, in the order that ld.so(8) describes.
//!
//! Asking the loader itself would cost a process, which takes as long as all the rest of `omp run`.

use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};

use super::loader_cache::LoaderCache;
use crate::elf::Elf;
use crate::libraries::is_openmp_runtime;
use crate::{environment, sys};

const SYSTEM_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// The program, or one of its libraries.
pub struct Object {
    /// Where it was found.
    pub path: PathBuf,
    /// The file.
    pub bytes: Mmap,
    /// The libraries that it names.
    pub needed: Vec<OsString>,
    /// Its `DT_RPATH`, and then those of the objects that brought it in.
    rpath: Vec<PathBuf>,
    /// Its `DT_RUNPATH`, which turns `rpath` off and is not inherited.
    runpath: Option<Vec<PathBuf>>,
}

/// The program and then its libraries, without OpenMP runtimes and without those that cannot be found.
pub fn load_order(program: &Path, bytes: Mmap, machine: u16) -> Vec<Object> {
    // The program's `$ORIGIN` is where its file really is. A library's is where it was found.
    let real = program.canonicalize().unwrap_or_else(|_| program.into());
    let Some(mut program) = Object::read(real, bytes, machine, &[]) else { return Vec::new() };
    program.needed.splice(..0, environment::user_preloads());
    let library_path = env::var_os("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
    let library_path = library_path.map_or(Vec::new(), |list| folders(&list, &program.path));
    let cache = LoaderCache::open();

    let (mut objects, mut seen, mut next) = (vec![program], HashSet::new(), 0);
    while let Some(parent) = objects.get(next) {
        let names = parent.needed.iter().filter(|&name| !is_openmp_runtime(name) && seen.insert(name.clone()));
        let found: Vec<Object> = names.filter_map(|name| parent.find(name, &library_path, &cache, machine)).collect();
        objects.extend(found);
        next += 1;
    }
    objects
}

impl Object {
    fn read(path: PathBuf, bytes: Mmap, machine: u16, inherited: &[PathBuf]) -> Option<Self> {
        let elf = Elf::parse(&bytes).filter(|elf| elf.machine() == machine)?;
        let list = |tag| elf.entries(tag).first().map(|list| folders(list, &path));
        let runpath = list(DT_RUNPATH);
        let mut rpath = list(DT_RPATH).filter(|_| runpath.is_none()).unwrap_or_default();
        rpath.extend_from_slice(inherited);
        let needed = elf.entries(DT_NEEDED).into_iter().map(OsString::from).collect();
        Some(Self { path, bytes, needed, rpath, runpath })
    }

    /// Whether the loader would take this library from its RPATH, which comes before `LD_LIBRARY_PATH`.
    pub fn has_in_rpath(&self, name: &OsStr) -> bool {
        self.runpath.is_none() && self.rpath.iter().any(|folder| folder.join(name).exists())
    }

    fn find(&self, name: &OsStr, library_path: &[PathBuf], cache: &LoaderCache, machine: u16) -> Option<Self> {
        let read = |path: PathBuf| {
            let bytes = sys::map(&path).ok()?;
            Self::read(path, bytes, machine, &self.rpath)
        };
        if name.as_bytes().contains(&b'/') {
            return read(expand_origin(name.as_bytes(), &self.path));
        }
        let rpath = self.rpath.iter().filter(|_| self.runpath.is_none());
        let own = rpath.chain(library_path).chain(self.runpath.iter().flatten()).map(|folder| folder.join(name));
        let system = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join(name));
        own.chain(cache.paths(name)).chain(system).find_map(read)
    }
}

fn folders(list: &OsStr, owner: &Path) -> Vec<PathBuf> {
    list.as_bytes().split(|&byte| byte == b':').map(|folder| expand_origin(folder, owner)).collect()
}

fn expand_origin(path: &[u8], owner: &Path) -> PathBuf {
    match path.strip_prefix(b"$ORIGIN").or_else(|| path.strip_prefix(b"${ORIGIN}")) {
        Some(rest) => {
            let mut expanded = Path::new(".").join(owner).parent().unwrap_or(owner).as_os_str().to_owned();
            expanded.push(OsStr::from_bytes(rest));
            expanded.into()
        }
        None => OsStr::from_bytes(path).into(),
    }
}
