//! Another process, as `/proc` shows it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const PAGE: u64 = 4096;

pub struct Process {
    pub pid: i32,
    /// The folder of a thread that is alive. The main thread need not be.
    folder: PathBuf,
    memory: File,
}

impl Process {
    pub fn open(pid: i32) -> Result<Self, String> {
        let threads = thread_ids(pid).map_err(|cause| refusal(pid, &cause))?;
        let alive = threads.into_iter().find(|&tid| !has_ended(tid));
        let tid = alive.ok_or_else(|| format!("process {pid} has ended"))?;
        let folder = PathBuf::from(format!("/proc/{pid}/task/{tid}"));
        let memory = File::open(folder.join("mem")).map_err(|cause| refusal(pid, &cause))?;
        Ok(Self { pid, folder, memory })
    }

    pub fn is_forbidden(pid: i32) -> bool {
        File::open(format!("/proc/{pid}/mem")).is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied)
    }

    pub fn name(&self) -> String {
        status(self.pid, "Name").unwrap_or_default()
    }

    pub fn maps(&self) -> io::Result<Vec<u8>> {
        fs::read(self.folder.join("maps"))
    }

    /// Our path to what the process calls `path`. They differ if it is in a container.
    pub fn file(&self, path: &Path) -> PathBuf {
        self.folder.join("root").join(path.strip_prefix("/").unwrap_or(path))
    }

    pub fn read(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len.try_into().ok()?).ok()?;
        bytes.resize(len as usize, 0);
        self.memory.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    }
}

pub fn thread_ids(pid: i32) -> io::Result<Vec<i32>> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))?;
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

/// `root` and its descendants, each after its parent. The calling process is left out.
pub fn with_descendants(root: i32) -> Vec<i32> {
    let (mut family, mut visited) = (vec![root], 0);
    while let Some(&pid) = family.get(visited) {
        for tid in thread_ids(pid).unwrap_or_default() {
            let children = fs::read_to_string(format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
            let children = children.split_whitespace().filter_map(|child| child.parse::<i32>().ok());
            family.extend(children.filter(|&child| child as u32 != std::process::id()));
        }
        visited += 1;
    }
    family
}

/// One line of a thread's `status` file.
pub fn status(tid: i32, key: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{tid}/status")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().into()))
}

pub fn has_ended(tid: i32) -> bool {
    status(tid, "State").is_none_or(|state| state.starts_with(['Z', 'X']))
}

/// Why the system will not let us look.
pub fn refusal(pid: i32, cause: &io::Error) -> String {
    let tracer = status(pid, "TracerPid").filter(|tracer| tracer != "0");
    match (cause.kind(), cause.raw_os_error(), tracer) {
        (ErrorKind::NotFound, ..) | (_, Some(libc::ESRCH), _) => format!("there is no process {pid}"),
        (_, Some(libc::EPERM), Some(tracer)) => {
            format!("cannot pause process {pid}: a debugger, process {tracer}, is attached to it")
        }
        (ErrorKind::PermissionDenied, ..) => format!(
            "no permission to inspect process {pid}. That takes the same rights as attaching a debugger: be its user, \
             with kernel.yama.ptrace_scope at 0, or have CAP_SYS_PTRACE, as root does"
        ),
        _ => format!("cannot inspect process {pid}: {cause}"),
    }
}

/// The memory of a process that is paused, or is only glanced at. Each page is read once.
pub struct Pages<'a> {
    process: &'a Process,
    known: RefCell<HashMap<u64, Vec<u8>>>,
}

impl<'a> Pages<'a> {
    pub fn new(process: &'a Process) -> Self {
        Self { process, known: RefCell::default() }
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let mut word = [0; size_of::<u64>()];
        ompd::Memory::read(&self, address, &mut word).ok().map(|()| u64::from_ne_bytes(word))
    }
}

impl ompd::Memory for &Pages<'_> {
    fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> ompd::Result<()> {
        let mut known = self.known.borrow_mut();
        while !buffer.is_empty() {
            let page = match known.entry(address / PAGE) {
                Entry::Occupied(page) => page.into_mut(),
                Entry::Vacant(page) => {
                    page.insert(self.process.read(address / PAGE * PAGE, PAGE).ok_or(ompd::Error::Unreadable)?)
                }
            };
            let rest = &page[(address % PAGE) as usize..];
            let part;
            (part, buffer) = buffer.split_at_mut(rest.len().min(buffer.len()));
            part.copy_from_slice(&rest[..part.len()]);
            address = address.wrapping_add(part.len() as u64);
        }
        Ok(())
    }
}
