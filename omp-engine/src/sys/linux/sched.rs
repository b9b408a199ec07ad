//! Which CPUs a thread runs on, and with which priority.

use std::ffi::c_int;
use std::io;

use crate::sys::Priority;

/// Whether this system lets the runtime bind threads to CPUs.
pub const CAN_BIND: bool = true;

/// The folder that describes the CPUs and NUMA nodes.
pub const SYSFS: Option<&str> = Some("/sys/devices/system");

/// Shows `look` the mask of the thread with this id, or with zero the caller's, as a bit per CPU. It does not allocate.
pub fn with_mask<R>(thread: u64, look: impl FnOnce(&[usize]) -> R) -> Option<R> {
    // The kernel refuses a buffer shorter than its own masks, which have at most 8,192 bits.
    let mut words = [0usize; 16_384 / usize::BITS as usize];
    // SAFETY: the call writes at most the given number of bytes, which `words` has.
    let status = unsafe { libc::sched_getaffinity(thread as _, size_of_val(&words), words.as_mut_ptr().cast()) };
    (status == 0).then(|| look(&words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]))
}

/// The priority that a new thread gets from the thread with this id, or with zero from the caller.
pub fn inherited_priority(thread: u64) -> Priority {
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

/// Lets the calling thread run only on the CPUs whose bits are set.
pub fn set_thread_mask(words: &[usize]) -> io::Result<()> {
    // SAFETY: the call reads at most the given number of bytes, which `words` has.
    match unsafe { libc::sched_setaffinity(0, size_of_val(words), words.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// How many CPUs the process may keep busy, if that is limited.
pub fn cpu_quota() -> Option<u32> {
    super::cgroup::cpu_quota("/".as_ref())
}

/// The CPU that the calling thread is running on, if the system tells.
pub fn current_cpu() -> Option<u32> {
    // SAFETY: the call has no preconditions.
    u32::try_from(unsafe { libc::sched_getcpu() }).ok()
}

