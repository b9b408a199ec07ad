//! What the entry points of both compilers' ABIs share.

pub use omp_abi::list;
use omp_engine::raw::{self, ATOMIC_LOCK, Thread, partition};
use omp_engine::site::Site;
use omp_ompt::{MutexKind, SyncHint};

/// The calling thread.
#[inline(always)]
pub fn thread() -> &'static Thread {
    // SAFETY: an entry point uses the record only on its own thread, and compiled code calls as OpenMP allows.
    unsafe { raw::current_thread() }
}

/// Like [`thread`], if finding it takes no call.
#[inline(always)]
pub fn thread_fast() -> Option<&'static Thread> {
    // SAFETY: as above.
    unsafe { raw::current_thread_fast() }
}

/// Starts an atomic operation that the processor cannot do.
#[inline]
pub fn begin_atomic(site: Site) {
    ATOMIC_LOCK.set(thread(), MutexKind::Atomic, SyncHint::empty(), site);
}

/// Ends what [`begin_atomic`] has started.
#[inline]
pub fn end_atomic(site: Site) {
    ATOMIC_LOCK.unset(thread(), MutexKind::Atomic, site);
}

/// The type of a loop variable. The engine counts modulo 2^64, which is right for all of them.
pub trait Index: Copy + Ord {
    fn widen(self) -> u64;
    fn narrow(value: u64) -> Self;
}

macro_rules! index {
    ($($type:ty)+) => {$(
        impl Index for $type {
            #[inline(always)]
            fn widen(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn narrow(value: u64) -> Self {
                value as Self
            }
        }
    )+};
}
index!(i32 u32 i64 u64);

/// The iterations from `first` towards `limit`, in steps of `step` modulo 2^64.
#[inline(always)]
pub fn trips<T: Index>(first: T, limit: T, includes_limit: bool, counts_up: bool, step: u64) -> u64 {
    let (low, high, step) = if counts_up { (first, limit, step) } else { (limit, first, step.wrapping_neg()) };
    if high < low || (high == low && !includes_limit) {
        return 0;
    }
    partition::trips_within(high.widen().wrapping_sub(low.widen()) - u64::from(!includes_limit), step)
}

/// Copies a task's data. Most is a few words, for which a call to `memcpy` would cost more than the task.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: each pair of copies, which may overlap each other, covers exactly `len` bytes.
    unsafe {
        let both_ends = |size: usize| {
            std::ptr::copy_nonoverlapping(from, to, size);
            std::ptr::copy_nonoverlapping(from.add(len - size), to.add(len - size), size);
        };
        match len {
            0 => {}
            8..=16 => both_ends(8),
            17..=32 => both_ends(16),
            33..=64 => both_ends(32),
            65..=128 => both_ends(64),
            _ => std::ptr::copy_nonoverlapping(from, to, len),
        }
    }
}

/// Before any constructor of a library that needs these entry points, since that may start a region.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn use_plain_threads() {
        omp_engine::raw::pool::use_plain_threads();
    }
    use_plain_threads
};
