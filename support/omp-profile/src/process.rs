//! Makes this process's files, and hands them to its threads.
//!
//! A forked child must leave its parent's files and locks alone, so it starts with no [`Process`] and makes its own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, ptr};

use crossbeam_utils::CachePadded;

use crate::record::{self, MAPS_FILE, PROCESS_EXTENSION, ProcessRecord};
use crate::recorder::Recorder;
use crate::{FOLDER_VARIABLE, sys};

/// Null, or a leaked box. Release and Acquire publish the box; its `OnceLock` publishes the process.
static CURRENT: AtomicPtr<OnceLock<Option<Process>>> = AtomicPtr::new(ptr::null_mut());
/// Read once, since the program may change its environment before it forks.
static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();

/// What the threads of a process share.
pub struct Process {
    folder: PathBuf,
    /// Padded, since every event reads what lies beside it.
    record: CachePadded<Mutex<&'static mut ProcessRecord>>,
    threads: AtomicUsize,
    /// The recorders of threads that have ended.
    #[expect(clippy::vec_box, reason = "threads hold them by a pointer")]
    spare: Mutex<Vec<Box<Recorder>>>,
    /// The mappings that are in the file of mappings.
    saved: Mutex<Vec<Range<u64>>>,
}

impl Process {
    /// The calling process, if it has made its files.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        Self::slot()?.get()?.as_ref()
    }

    #[inline]
    fn slot() -> Option<&'static OnceLock<Option<Self>>> {
        // SAFETY: the pointer is null or comes from a box that is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    /// The calling process. If it cannot make its files, it says so once.
    pub fn start(processors: usize) -> Option<&'static Self> {
        extern "C" fn forget_parent() {
            CURRENT.store(ptr::null_mut(), Relaxed);
        }
        let folder = FOLDER.get_or_init(|| {
            sys::on_fork(forget_parent);
            env::var_os(FOLDER_VARIABLE).map(PathBuf::from)
        });
        if Self::slot().is_none() {
            let _ = CURRENT.compare_exchange(ptr::null_mut(), Box::into_raw(Box::default()), Release, Relaxed);
        }
        let folder = folder.as_ref()?;
        let create = || {
            let own = folder.join(format!("{}-{}", std::process::id(), sys::now()));
            or_warn(Self::create(own, processors), "process", folder)
        };
        Self::slot()?.get_or_init(create).as_ref()
    }

    fn create(folder: PathBuf, processors: usize) -> io::Result<Self> {
        fs::create_dir(&folder)?;
        let record: &mut ProcessRecord = record::create(&folder.with_extension(PROCESS_EXTENSION))?;
        record.describe_this_process(processors);
        Ok(Self {
            folder,
            record: Mutex::new(record).into(),
            threads: 0.into(),
            spare: Mutex::default(),
            saved: Mutex::default(),
        })
    }

    #[inline]
    pub fn record(&self) -> MutexGuard<'_, &'static mut ProcessRecord> {
        lock(&self.record)
    }

    /// A recorder for a new thread.
    pub fn take_recorder(&'static self) -> Option<Box<Recorder>> {
        let spare = lock(&self.spare).pop();
        spare.or_else(|| {
            let file = self.folder.join(self.threads.fetch_add(1, Relaxed).to_string());
            Some(Box::new(Recorder::new(self, or_warn(record::create(&file), "thread", &self.folder)?)))
        })
    }

    pub fn return_recorder(&self, recorder: Box<Recorder>) {
        lock(&self.spare).push(recorder);
    }

    /// Notes which file `address` is in, now, while the process lives and the file is loaded.
    pub fn save_mapping_of(&self, address: u64) -> io::Result<()> {
        let mut saved = lock(&self.saved);
        if address == 0 || saved.iter().any(|range| range.contains(&address)) {
            return Ok(());
        }
        for line in fs::read("/proc/self/maps")?.split_inclusive(|&byte| byte == b'\n') {
            if let Some(range) = range_of(line).filter(|range| range.contains(&address)) {
                let line = self.save_memory_file(line).unwrap_or_else(|| line.into());
                File::options().append(true).create(true).open(self.folder.join(MAPS_FILE))?.write_all(&line)?;
                saved.push(range);
            }
        }
        Ok(())
    }

    /// A device's code is loaded from a file in memory, which ends with the process. If `line` maps such a file, this
    /// copies it, and gives a line that names the copy.
    fn save_memory_file(&self, line: &[u8]) -> Option<Vec<u8>> {
        let (fields, _) = str::from_utf8(line).ok()?.split_once("/memfd:")?;
        let inode: u64 = fields.split_whitespace().last()?.parse().ok()?;
        let is_it = |file: &PathBuf| {
            file.read_link().is_ok_and(|name| name.as_os_str().as_bytes().starts_with(b"/memfd:"))
                && file.metadata().is_ok_and(|metadata| metadata.ino() == inode)
        };
        let original = fs::read_dir("/proc/self/fd").ok()?.flatten().map(|entry| entry.path()).find(is_it)?;
        let copy = self.folder.with_file_name(format!("device-image-{}-{inode}", std::process::id()));
        fs::copy(original, &copy).ok()?;
        Some([fields.as_bytes(), copy.as_os_str().as_bytes(), b"\n"].concat())
    }
}

fn range_of(line: &[u8]) -> Option<Range<u64>> {
    let mut numbers = line.split(|byte| b"- ".contains(byte));
    let mut number = || u64::from_str_radix(str::from_utf8(numbers.next()?).ok()?, 16).ok();
    Some(number()?..number()?)
}

fn or_warn<T>(result: io::Result<T>, what: &str, folder: &Path) -> Option<T> {
    let warn =
        |cause| format!("OMP: Warning: this {what} is not profiled, as it cannot write in {folder:?}: {cause}\n");
    result.map_err(|cause| io::stderr().write_all(warn(cause).as_bytes())).ok()
}

#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
