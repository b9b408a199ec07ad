//! What is particular to the system or the processor.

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

/// When this process was created, rounded down to the kernel's tick.
pub fn process_start() -> Option<u64> {
    let status = fs::read("/proc/self/stat").ok()?;
    // The start is field 22. Field 2 is a name in parentheses, which may hold anything.
    let after_name = status.rsplit(|&byte| byte == b')').next()?;
    let ticks: u64 = str::from_utf8(after_name).ok()?.split_whitespace().nth(19)?.parse().ok()?;
    // SAFETY: the call takes only a number.
    let tick = 1_000_000_000 / unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as u64;
    now().checked_sub(read_clock(libc::CLOCK_BOOTTIME).checked_sub(ticks * tick)?)
}

/// This process's MPI rank, as the launchers of MPICH and Open MPI announce it.
pub fn rank() -> Option<u32> {
    ["PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"].iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// Has `handler` run in the child of every later `fork`.
pub fn on_fork(handler: extern "C" fn()) {
    // SAFETY: runtimes do not unload a tool that they have accepted, and glibc drops the handlers of one that is.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}
