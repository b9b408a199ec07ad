//! An image for the CPU is a shared object. Each device loads a copy of its own, from a file in memory.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};

use crate::backend::Module;
use crate::library::Entry;
use crate::loader::Handle;

pub struct SharedObject {
    handle: Handle,
    /// It stays open, so that debuggers and profilers can read the object by its name.
    _file: File,
}

impl SharedObject {
    pub fn load(image: &[u8]) -> Result<Self, String> {
        check_length(image)?;
        let (file, name) = store(image).map_err(|error| format!("it cannot be put in a memory file: {error}"))?;
        Ok(Self { handle: Handle::open(&name)?, _file: file })
    }
}

/// The loader crashes on an object that has been cut short.
fn check_length(image: &[u8]) -> Result<(), String> {
    let section_table = image.get(40..).and_then(|rest| rest.first_chunk()).map(|bytes| u64::from_ne_bytes(*bytes));
    section_table.filter(|&offset| offset < image.len() as u64).map(drop).ok_or_else(|| "it is cut short".into())
}

/// glibc has a wrapper for this system call only since 2.27.
fn store(image: &[u8]) -> io::Result<(File, CString)> {
    // SAFETY: the name is a C string.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, c"omp-device-image".as_ptr(), libc::MFD_CLOEXEC) } as i32;
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(image)?;
    // A debugger would take `self` for its own process.
    let mut folder = format!("/proc/{}/fd/", fs::read_link("/proc/self")?.display());
    // The loader knows objects by name, and one that could not be unloaded may have had this descriptor.
    loop {
        let name = CString::new(format!("{folder}{}", file.as_raw_fd()))?;
        if !Handle::is_loaded(&name) {
            return Ok((file, name));
        }
        folder += "./";
    }
}

impl Module for SharedObject {
    fn symbol(&self, entry: &Entry) -> Option<usize> {
        self.handle.symbol(&entry.name)
    }

    fn address(&self) -> usize {
        self.handle.base()
    }
}

/// gcc builds no image for a CPU. Its kernels are the host's own code, which uses the host's own variables.
pub struct HostCode;

impl Module for HostCode {
    fn symbol(&self, entry: &Entry) -> Option<usize> {
        Some(entry.host)
    }
}
