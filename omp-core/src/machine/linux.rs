//! Linux's answers.

use std::ffi::{CStr, c_char};
use std::io;

use super::CpuSet;
pub use super::rivals::undo_foreign_binding;

/// Whether this system lets the runtime bind threads to CPUs.
pub const CAN_BIND: bool = true;

pub(super) const SYSFS: Option<&str> = Some("/sys/devices/system");

pub(super) fn thread_mask() -> Option<CpuSet> {
    // The kernel refuses a buffer shorter than its own masks, and does not say how long those are.
    (4..16).map(|power| vec![0usize; 1 << power]).find_map(|mut words| {
        // SAFETY: the call writes at most the given number of bytes, which `words` has.
        let status = unsafe { libc::sched_getaffinity(0, size_of_val(&words[..]), words.as_mut_ptr().cast()) };
        (status == 0).then(|| CpuSet::from_words(words))
    })
}

pub(super) fn set_thread_mask(cpus: &CpuSet) -> io::Result<()> {
    let words = cpus.words();
    // SAFETY: the call reads at most the given number of bytes, which `words` has.
    match unsafe { libc::sched_setaffinity(0, size_of_val(words), words.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub(super) fn cpu_quota() -> Option<u32> {
    super::cgroup::cpu_quota("/".as_ref())
}

pub(super) fn stack_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable. A failure leaves it unlimited.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    usize::try_from(limit.rlim_cur).ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
}

/// The CPU that the calling thread is running on, if the system tells.
pub fn current_cpu() -> Option<u32> {
    // SAFETY: the call has no preconditions.
    u32::try_from(unsafe { libc::sched_getcpu() }).ok()
}

/// The system's number for the calling thread, if it tells.
pub fn native_thread_id() -> Option<u64> {
    // SAFETY: the call has no preconditions.
    u64::try_from(unsafe { libc::syscall(libc::SYS_gettid) }).ok()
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
