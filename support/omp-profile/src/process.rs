//! Makes this process's files, and hands them to its threads.
//!
//! A forked child must leave its parent's files and locks alone, so it starts with no [`Process`] and makes its own.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, ptr};

use crossbeam_utils::CachePadded;
use omp_ompt::Inquiry;
use rustc_hash::FxHashMap;

use crate::graph::{GraphWriter, Quotas};
use crate::record::{
    CALLERS_FILE, Caller, CallerId, GRAPH_EXTENSION, MAPS_FILE, Mapped, PROCESS_EXTENSION, Pauses, ProcessRecord,
};
use crate::recorder::Recorder;
use crate::{FOLDER_VARIABLE, PAUSED, START_VARIABLE, sys};

/// Null, or a leaked box. Release and Acquire publish the box; its `OnceLock` publishes the process.
static CURRENT: AtomicPtr<OnceLock<Option<Process>>> = AtomicPtr::new(ptr::null_mut());
/// Null, or a leaked box, which a forked child keeps. Release and Acquire publish it.
static ORDERS: AtomicPtr<Orders> = AtomicPtr::new(ptr::null_mut());

/// Where and when to record.
struct Orders {
    folder: PathBuf,
    /// Changed under the lock of the process's record. A child that is forked meanwhile does without them.
    pauses: Mutex<Pauses>,
    /// Nothing before this time belongs to the records.
    given: u64,
}

impl Orders {
    fn get() -> Option<&'static Self> {
        // SAFETY: the pointer is null or comes from a box that is never freed.
        unsafe { ORDERS.load(Acquire).as_ref() }
    }

    fn give(self) {
        ORDERS.store(Box::into_raw(Box::new(self)), Release);
    }
}

/// What the threads of a process share.
pub struct Process {
    folder: PathBuf,
    /// Padded, since every event reads what lies beside it.
    record: CachePadded<Mutex<Mapped<ProcessRecord>>>,
    /// How often the record's pauses have changed. Relaxed: they are read under its lock.
    commands: AtomicU32,
    threads: AtomicUsize,
    quotas: CachePadded<Quotas>,
    /// The recorders of threads that have ended.
    #[expect(clippy::vec_box, reason = "threads hold them by a pointer")]
    spare: Mutex<Vec<Box<Recorder>>>,
    /// The mappings that are in the file of mappings.
    saved: Mutex<Vec<Range<u64>>>,
    /// Those that are in the file of callers. `None` once writing has failed, since the lines are numbered.
    callers: Mutex<Option<FxHashMap<Caller, CallerId>>>,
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

    /// Takes its orders from the environment, once: the program may change that before it forks. Returns false if it
    /// has orders and cannot carry them out.
    pub fn initialize(rt: &Inquiry) -> bool {
        extern "C" fn forget_parent() {
            CURRENT.store(ptr::null_mut(), Relaxed);
        }
        sys::on_fork(forget_parent);
        let Some(folder) = env::var_os(FOLDER_VARIABLE) else { return true };
        let start = env::var(START_VARIABLE).unwrap_or_default();
        let mut pauses = Pauses::starting_at(start.parse().unwrap_or(0));
        if start == PAUSED {
            pauses.pause(sys::process_start().unwrap_or_else(sys::now));
        }
        Orders { folder: folder.into(), pauses: pauses.into(), given: 0 }.give();
        Self::start(rt).is_some()
    }

    /// Starts new records in `folder`, unless some are being kept.
    pub fn begin(folder: PathBuf, rt: &Inquiry) -> bool {
        if Orders::get().is_some() {
            return false;
        }
        Orders { folder, pauses: Mutex::default(), given: sys::now() }.give();
        let has_begun = Self::start(rt).is_some();
        if !has_begun {
            Self::end();
        }
        has_begun
    }

    /// Ends the records. Each thread lets go of its own at its next event.
    pub fn end() {
        let process = Self::current();
        ORDERS.store(ptr::null_mut(), Relaxed);
        CURRENT.store(ptr::null_mut(), Relaxed);
        if let Some(process) = process {
            process.finish();
            lock(&process.spare).clear();
            *lock(&process.callers) = None;
        }
    }

    /// Notes the time at which the records end.
    pub fn finish(&self) {
        let mut record = self.record();
        record.end = record.pauses.recorded(sys::now());
    }

    /// The calling process, if it is to record. If it cannot make its files, it says so once.
    pub fn start(rt: &Inquiry) -> Option<&'static Self> {
        let orders = Orders::get()?;
        if Self::slot().is_none() {
            let _ = CURRENT.compare_exchange(ptr::null_mut(), Box::into_raw(Box::default()), Release, Relaxed);
        }
        Self::slot()?.get_or_init(|| or_warn(Self::create(orders, rt), "process", &orders.folder)).as_ref()
    }

    fn create(orders: &Orders, rt: &Inquiry) -> io::Result<Self> {
        let folder = orders.folder.join(format!("{}-{}", std::process::id(), sys::now()));
        DirBuilder::new().mode(0o700).create(&folder)?;
        let mut record = Mapped::<ProcessRecord>::create(&folder.with_extension(PROCESS_EXTENSION))?;
        let start = sys::process_start().unwrap_or_else(sys::now).max(orders.given);
        record.describe_this_process(
            rt.num_procs(),
            start,
            orders.pauses.try_lock().map(|pauses| *pauses).unwrap_or_default(),
        );
        Ok(Self {
            folder,
            record: Mutex::new(record).into(),
            commands: 1.into(),
            threads: 0.into(),
            quotas: CachePadded::default(),
            spare: Mutex::default(),
            saved: Mutex::default(),
            callers: Mutex::new(Some(FxHashMap::default())),
        })
    }

    #[inline]
    pub fn record(&self) -> MutexGuard<'_, Mapped<ProcessRecord>> {
        lock(&self.record)
    }

    /// Pauses or resumes, here and in the children that are forked later.
    pub fn command(&self, change: fn(&mut Pauses, u64)) {
        let mut record = self.record();
        change(&mut record.pauses, sys::now());
        self.commands.fetch_add(1, Relaxed);
        if let Some(mut inherited) = Orders::get().and_then(|orders| orders.pauses.try_lock().ok()) {
            *inherited = record.pauses;
        }
    }

    /// A number that changes whenever the record's pauses do. It is never zero at first.
    #[inline]
    pub fn commands(&self) -> u32 {
        self.commands.load(Relaxed)
    }

    /// The number of `caller`, which is written down if it is new.
    pub fn add_caller(&self, caller: Caller) -> CallerId {
        let mut guard = lock(&self.callers);
        let Some(callers) = guard.as_mut() else { return CallerId::UNKNOWN };
        let Ok(next) = u16::try_from(callers.len() + 1) else { return CallerId::UNKNOWN };
        if let Some(&id) = callers.get(&caller) {
            return id;
        }
        // Without its mapping, the report gives the bare address.
        caller.native.iter().for_each(|&address| _ = self.save_mapping_of(address));
        let line = serde_json::to_string(&caller).map_err(io::Error::from);
        if line.and_then(|line| self.append(CALLERS_FILE, (line + "\n").as_bytes())).is_err() {
            *guard = None;
            return CallerId::UNKNOWN;
        }
        callers.insert(caller, CallerId(next));
        CallerId(next)
    }

    fn append(&self, name: &str, line: &[u8]) -> io::Result<()> {
        let mut file = sys::private_file().append(true).create(true).open(self.folder.join(name))?;
        sys::check_file_size(file.metadata()?.len() + line.len() as u64)?;
        file.write_all(line)
    }

    /// A recorder for a new thread.
    pub fn take_recorder(&'static self) -> Option<Box<Recorder>> {
        let spare = lock(&self.spare).pop();
        spare.or_else(|| {
            let file = self.folder.join(self.threads.fetch_add(1, Relaxed).to_string());
            let record = or_warn(Mapped::create(&file), "thread", &self.folder)?;
            let graph = GraphWriter::new(&self.quotas, file.with_extension(GRAPH_EXTENSION));
            Some(Box::new(Recorder::new(self, record, graph)))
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
                self.append(MAPS_FILE, &line)?;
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
        sys::check_file_size(original.metadata().ok()?.len()).ok()?;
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
