//! What the engine needs from the operating system and the CPU. `--cfg omp_portable` selects the forms built on `std`.
//!
//! Windows and WebAssembly start from those forms, and replace what they must.

cfg_select! {
    all(target_os = "linux", not(omp_portable)) => {
        mod linux;
        use linux as os;
    }
    all(windows, not(omp_portable)) => {
        #[expect(dead_code, reason = "Windows replaces parts of it")]
        mod portable;
        mod windows;
        use windows as os;
    }
    target_family = "wasm" => {
        #[expect(dead_code, reason = "WebAssembly replaces parts of it")]
        mod portable;
        mod wasm;
        use wasm as os;
    }
    _ => {
        mod portable;
        use portable as os;
    }
}

cfg_select! {
    all(target_os = "linux", target_arch = "x86_64", not(omp_portable)) => {
        mod x86_64;
        use x86_64 as cpu;
    }
    all(target_os = "linux", target_arch = "aarch64", not(omp_portable)) => {
        mod aarch64;
        mod portable_tls;
        use aarch64 as cpu;
    }
    _ => {
        mod portable_cpu;
        mod portable_tls;
        use portable_cpu as cpu;
    }
}

mod caller;
pub mod clock;
mod export;
pub mod process_fence;

pub use caller::{Caller, caller};
pub use cpu::{
    FloatMode, REGISTER_ARGUMENTS, is_in_trampoline, set_thread_pointer, thread_pointer, thread_pointer_fast,
    thread_tag, trampoline,
};
pub(crate) use export::export;
use os::membarrier;
pub use os::{foreign_runtimes, futex, memory, pages, process, sched, thread};

/// Whether every atomic read-modify-write is also a full fence. Miri models the language, not the processor.
pub const RMW_IS_FENCE: bool = cfg!(all(target_arch = "x86_64", not(miri)));

/// How eagerly the system runs a thread. The default is the normal priority.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Priority {
    pub policy: i32,
    pub nice: i32,
    /// Its rank under a real-time policy.
    pub realtime: i32,
}

/// How pages are placed on a set of NUMA nodes.
#[derive(Clone, Copy)]
pub enum NodePolicy {
    /// On the first node, while that has room.
    Preferred,
    /// On each node in turn.
    Interleaved,
}

/// An address in the caller's stack frame.
#[inline(always)]
pub fn stack_position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// What a new thread does. It must not panic.
pub trait Body: Sync + 'static {
    /// The end of its name.
    fn number(&self) -> u32;

    fn run(&'static self);
}

/// The start of each worker's name.
const WORKER_NAME: &str = "omp-worker-";

/// Starts to fetch this many cache lines, which will be written. The address need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8, lines: usize) {
    fetch::<true>(address, lines);
}

/// [`prefetch`] for lines that other threads may be reading too.
#[inline(always)]
pub fn prefetch_to_read(address: *const u8, lines: usize) {
    fetch::<false>(address, lines);
}

#[inline(always)]
fn fetch<const TO_WRITE: bool>(address: *const u8, lines: usize) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_ET0, _MM_HINT_T0, _mm_prefetch};
            for line in (0..lines).map(|line| address.wrapping_add(64 * line).cast()) {
                // SAFETY: a prefetch never faults.
                unsafe { if TO_WRITE { _mm_prefetch::<_MM_HINT_ET0>(line) } else { _mm_prefetch::<_MM_HINT_T0>(line) } }
            }
        }
        _ => _ = (address, lines),
    }
}
