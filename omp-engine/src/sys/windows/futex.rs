//! Sleeping on a word of memory.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use windows_sys::Win32::System::Threading::{INFINITE, WaitOnAddress, WakeByAddressAll, WakeByAddressSingle};

/// Sleeps while `word` holds `expected`. It may return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    // Rounding down would turn the short sleeps into spins.
    let whole_millis = |timeout: Duration| timeout.as_nanos().div_ceil(1_000_000).min((INFINITE - 1).into()) as u32;
    let millis = timeout.map_or(INFINITE, whole_millis);
    // SAFETY: both addresses are valid for four bytes.
    unsafe { WaitOnAddress(word.as_ptr().cast(), (&raw const expected).cast(), size_of::<u32>(), millis) };
}

/// Wakes one thread that sleeps on `word`, which may have been freed meanwhile.
#[cold]
pub fn wake_one(word: *const AtomicU32) {
    // SAFETY: the address is only a key.
    unsafe { WakeByAddressSingle(word.cast()) };
}

#[cold]
pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the address is only a key.
    unsafe { WakeByAddressAll(word.as_ptr().cast()) };
}
