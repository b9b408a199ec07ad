//! Linux's answers.

use std::ffi::{CStr, c_char, c_int};
use std::io;

use super::CpuSet;
pub use super::rivals::undo_foreign_binding;
use super::scheduling::Priority;

/// Whether this system lets the runtime bind threads to CPUs.
pub const CAN_BIND: bool = true;

pub(super) const SYSFS: Option<&str> = Some("/sys/devices/system");

/// Shows `look` the mask of the thread with this id, or with zero the caller's, as [`CpuSet::words`]. It does not allocate.
pub(super) fn with_mask<R>(thread: u64, look: impl FnOnce(&[usize]) -> R) -> Option<R> {
    // The kernel refuses a buffer shorter than its own masks, which have at most 8,192 bits.
    let mut words = [0usize; 16_384 / usize::BITS as usize];
    // SAFETY: the call writes at most the given number of bytes, which `words` has.
    let status = unsafe { libc::sched_getaffinity(thread as _, size_of_val(&words), words.as_mut_ptr().cast()) };
    (status == 0).then(|| look(&words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]))
}

/// The priority that a new thread gets from the thread with this id, or with zero from the caller.
pub(super) fn inherited_priority(thread: u64) -> Priority {
    let mut realtime: c_int = 0;
    // SAFETY: the kernel's `sched_param` is one integer. These are direct calls, since musl wraps only one of them.
    let (policy, nice) = unsafe {
        let policy = libc::syscall(libc::SYS_sched_getscheduler, thread as libc::pid_t) as c_int;
        if matches!(policy, libc::SCHED_FIFO | libc::SCHED_RR) {
            libc::syscall(libc::SYS_sched_getparam, thread as libc::pid_t, &raw mut realtime);
        }
        (policy, libc::getpriority(libc::PRIO_PROCESS, thread as _))
    };
    match policy & !libc::SCHED_RESET_ON_FORK {
        plain if plain == policy => Priority { policy, nice, realtime },
        // That flag keeps a thread from passing on anything above the normal priority.
        policy @ (libc::SCHED_OTHER | libc::SCHED_BATCH | libc::SCHED_IDLE) => {
            Priority { policy, nice: nice.max(0), realtime }
        }
        _ => Priority::default(),
    }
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
