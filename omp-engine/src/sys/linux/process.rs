//! The process: hooks into its life, its limits and its environment.

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
pub use std::process::id;

pub use super::image::{own_file, stay_loaded};

/// What separates the items of a list of paths.
pub const PATH_SEPARATOR: &str = ":";

/// Calls an `extern "C" fn()` when the program or library is loaded.
macro_rules! at_load {
    ($hook:path) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_LOAD: extern "C" fn() = $hook;
    };
}
pub(crate) use at_load;

pub fn on_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function, and the library is never unloaded.
    unsafe { libc::atexit(hook) };
}

/// Of all such hooks, the first to be registered run closest to the `fork` itself.
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the hooks are plain functions, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Writes to standard error without taking `std`'s lock, which a `fork` can leave held for ever.
pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the file is only borrowed, and writing to a closed descriptor just fails.
    ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }).write_all(bytes)
}

/// The main thread's stack limit in bytes; `None` when unlimited.
pub fn stack_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable. A failure leaves it unlimited.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    usize::try_from(limit.rlim_cur).ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
}

/// The machine's name, if the system tells.
pub fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the call writes at most the given number of bytes, which `name` has.
    let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    Some(name.to_string_lossy().into_owned())
}

/// Whether the program has more rights than whoever set its environment, as a set-user-ID one does.
pub fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The environment variables whose names are `wanted`. Unlike `std::env::vars_os`, this copies no others.
pub fn variables(wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    // SAFETY: `environ` is null, or an array of C strings that ends with a null pointer. As for `getenv`, whoever
    // changes it must see to it that no other thread reads it meanwhile.
    let entries = (0..).map_while(|index| unsafe {
        let entry = if environ.is_null() { None } else { Some(*environ.add(index)) };
        entry.filter(|entry| !entry.is_null()).map(|entry| CStr::from_ptr(entry).to_bytes())
    });
    let variable = |entry: &[u8]| {
        let equals = entry.iter().position(|&byte| byte == b'=')?;
        let name = str::from_utf8(&entry[..equals]).ok().filter(|name| wanted(name))?;
        Some((name.into(), String::from_utf8_lossy(&entry[equals + 1..]).into()))
    };
    entries.filter_map(variable).collect()
}
