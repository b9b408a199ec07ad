//! What is particular to the system or the processor.

use std::ffi::{CStr, OsStr};
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

/// Nanoseconds since 1970, so that machines agree, but counted on a clock that is never set.
#[inline]
pub fn now() -> u64 {
    static OFFSET: LazyLock<u64> =
        LazyLock::new(|| read_clock(libc::CLOCK_REALTIME).wrapping_sub(read_clock(libc::CLOCK_MONOTONIC)));
    OFFSET.wrapping_add(read_clock(libc::CLOCK_MONOTONIC))
}

#[inline]
fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the result.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Starts to fetch `value` from another processor's cache, and does not wait for it.
#[inline]
pub fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it changes nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(_value).cast());
    }
}

/// The kernel's tick at which the process in the folder `/proc/PROCESS` was created. `None` once it has ended.
pub fn start_ticks(process: &str) -> Option<u64> {
    let status = fs::read(format!("/proc/{process}/stat")).ok()?;
    // Field 2 is a name in parentheses, which may hold anything.
    let after_name = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?;
    let field = |number: usize| after_name.split_whitespace().nth(number - 3);
    let (state, threads, start) = (field(3)?, field(20)?, field(22)?);
    start.parse().ok().filter(|_| state != "Z" || threads != "1")
}

/// When this process was created, rounded down to the kernel's tick.
pub fn process_start() -> Option<u64> {
    let ticks = start_ticks("self")?;
    // SAFETY: the call takes only a number.
    let tick = 1_000_000_000 / unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as u64;
    now().checked_sub(read_clock(libc::CLOCK_BOOTTIME).checked_sub(ticks * tick)?)
}

/// This process's MPI rank, as the launchers of MPICH and Open MPI announce it.
pub fn rank() -> Option<u32> {
    ["PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"].iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// The name of this machine.
pub fn host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim_end().into()
}

/// A bit for each CPU that the calling thread may run on. None are set on a machine with more.
pub fn cpus() -> [u64; 16] {
    let mut mask = [0; 16];
    // SAFETY: the call writes at most the size that it is given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask
}

/// The calling thread's id in the kernel.
pub fn tid() -> u64 {
    // SAFETY: the call takes nothing.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

/// The calling thread's `pthread_t`.
pub fn pthread() -> u64 {
    // SAFETY: the call takes nothing.
    unsafe { libc::pthread_self() as usize as u64 }
}

/// For how long the calling thread has been ready to run and has had no CPU.
pub fn run_delay() -> Option<u64> {
    let mut text = [0; 64];
    let length = File::open("/proc/thread-self/schedstat").ok()?.read(&mut text).ok()?;
    str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()
}

/// Fails if a file may not grow to `size`. To try would end the program with `SIGXFSZ`.
pub fn check_file_size(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    let refusal = || format!("the limit on a file's size (ulimit -f) is below {} MB", size.div_ceil(1_000_000));
    if size <= limit.rlim_cur { Ok(()) } else { Err(io::Error::new(ErrorKind::FileTooLarge, refusal())) }
}

/// Options for a file that only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// The path that a program has passed as the argument of a command.
pub fn path_at(argument: usize) -> Option<PathBuf> {
    // SAFETY: the command's documentation asks for a C string.
    let text = (argument != 0).then(|| unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(argument)) })?;
    std::path::absolute(OsStr::from_bytes(text.to_bytes())).ok()
}

/// Has `handler` run in the child of every later `fork`.
pub fn on_fork(handler: extern "C" fn()) {
    // SAFETY: runtimes do not unload a tool that they have accepted, and glibc drops the handlers of one that is.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}
