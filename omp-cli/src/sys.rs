//! The system calls that `std` does not offer.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, ptr};

use memmap2::Mmap;

// A private unwinder spares every run the loading of libgcc_s.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).expect("text from the command line or the environment has no NUL")
}

/// The id that owns the files that this process creates.
pub fn user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether the user may execute `file`.
pub fn may_execute(file: &Path) -> bool {
    // SAFETY: the path is a C string that outlives the call.
    unsafe { libc::access(c_string(file).as_ptr(), libc::X_OK) == 0 }
}

/// Whether executing `file` grants capabilities.
pub fn has_capabilities(file: &Path) -> bool {
    // SAFETY: both names are C strings, and with a size of zero nothing is written.
    unsafe { libc::getxattr(c_string(file).as_ptr(), c"security.capability".as_ptr(), ptr::null_mut(), 0) > 0 }
}

/// Whether `folder` is on a file system from which no library can be loaded.
pub fn forbids_execution(folder: &Path) -> io::Result<bool> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is a C string, and `status` has room for the result.
    if unsafe { libc::statvfs(c_string(folder).as_ptr(), status.as_mut_ptr()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call succeeded, so it filled `status`.
    Ok(unsafe { status.assume_init() }.f_flag & libc::ST_NOEXEC != 0)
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
