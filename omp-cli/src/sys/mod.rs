//! The system calls that `std` does not offer, behind safe functions. No other module has `unsafe` code.

pub mod trace;

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, ptr};

use memmap2::Mmap;
use nix::errno::Errno;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{self, AccessFlags, ForkResult, Pid};

// A private unwinder spares every run the loading of libgcc_s.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).expect("text from the command line or the environment has no NUL")
}

/// The id that owns the files that this process creates.
pub fn user() -> u32 {
    unistd::geteuid().as_raw()
}

/// Whether the user may execute `file`.
pub fn may_execute(file: &Path) -> bool {
    unistd::access(file, AccessFlags::X_OK).is_ok()
}

/// Whether executing `file` grants capabilities.
pub fn has_capabilities(file: &Path) -> bool {
    // SAFETY: both names are C strings, and with a size of zero nothing is written.
    unsafe { libc::getxattr(c_string(file).as_ptr(), c"security.capability".as_ptr(), ptr::null_mut(), 0) > 0 }
}

/// Whether `folder` is on a file system from which no library can be loaded.
pub fn forbids_execution(folder: &Path) -> io::Result<bool> {
    Ok(statvfs(folder)?.flags().contains(FsFlags::ST_NOEXEC))
}

/// Maps a program or library, so that only the pages that are looked at are read.
pub fn map(file: &Path) -> io::Result<Mmap> {
    // SAFETY: the file must not change meanwhile. The loader is about to map it on the same terms.
    unsafe { Mmap::map(&File::open(file)?) }
}

/// Replaces this process. Unlike `Command::exec`, it leaves the disposition of SIGPIPE alone.
pub fn exec(file: &Path, words: &[OsString], variables: &BTreeMap<OsString, OsString>) -> io::Error {
    let words: Vec<CString> = words.iter().map(c_string).collect();
    let variables: Vec<CString> =
        variables.iter().map(|(name, value)| c_string([name.as_os_str(), value].join(OsStr::new("=")))).collect();
    let pointers = |strings: &[CString]| -> Vec<*const c_char> {
        strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
    };
    let (file, word_list, variable_list) = (c_string(file), pointers(&words), pointers(&variables));
    // SAFETY: both lists end in a null, and point to C strings that outlive the call.
    unsafe { libc::execvpe(file.as_ptr(), word_list.as_ptr(), variable_list.as_ptr()) };
    io::Error::last_os_error()
}

/// Forks, such that the child's status can be waited for. The child has the signal mask `mask`, and the dispositions
/// that this process was given.
pub fn fork(mask: SigSet) -> nix::Result<ForkResult> {
    // SAFETY: neither call installs a function: a disposition that survived `exec` is the default or to ignore.
    // This command starts no thread, so its child may do anything.
    unsafe {
        // Were it ignored, the kernel would discard the child's status.
        let on_child = signal(Signal::SIGCHLD, SigHandler::SigDfl)?;
        let side = unistd::fork()?;
        if side.is_child() {
            let _ = signal(Signal::SIGCHLD, on_child).and(mask.thread_set_mask());
        }
        Ok(side)
    }
}

/// The new wait status of a child or a traced thread, if it has one. `nix` would fail on a real-time signal.
pub fn try_wait(id: Pid) -> nix::Result<Option<c_int>> {
    let mut status = 0;
    // SAFETY: `status` is a place for the result.
    let found = Errno::result(unsafe { libc::waitpid(id.as_raw(), &mut status, libc::__WALL | libc::WNOHANG) })?;
    Ok((found != 0).then_some(status))
}
