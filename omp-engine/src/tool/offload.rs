//! What a tool can learn of the offload library, if the process has one.

#[cfg(feature = "c-abi")]
pub(crate) mod library;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::Events;
use omp_ompt::runtime::TargetActivity;

use crate::thread::Thread;

static COUNT_DEVICES: OnceLock<fn() -> usize> = OnceLock::new();
/// The finalizer of the library that has connected.
static LIBRARY: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
/// Set when LLVM's library starts, before it has any device. It guards no data, so Relaxed is enough.
static HAS_LLVMS_LIBRARY: AtomicBool = AtomicBool::new(false);

/// Says that LLVM's offload library has the devices, and not ours.
pub fn expect_llvms_library() {
    HAS_LLVMS_LIBRARY.store(true, Relaxed);
}

/// Whether LLVM's offload library has the devices.
#[inline]
pub fn has_llvms_library() -> bool {
    HAS_LLVMS_LIBRARY.load(Relaxed)
}

/// The events that the offload library does not send.
pub(crate) fn missing_events() -> Events {
    if has_llvms_library() {
        Events::TARGET_MAP | Events::DEVICE_UNLOAD | Events::DEVICE_TRACE
    } else {
        Events::empty()
    }
}

/// Says how to find out the number of devices, for tools.
pub fn count_devices_with(count: fn() -> usize) {
    COUNT_DEVICES.get_or_init(|| count);
}

pub(crate) fn num_devices() -> usize {
    COUNT_DEVICES.get().map_or(0, |count| count())
}

/// Lets the library send its last events.
pub(crate) fn disconnect() {
    LIBRARY.get().inspect(|finalize| finalize());
}

/// The target construct that this thread is carrying out.
pub(crate) fn target_activity(thread: &Thread) -> Option<&TargetActivity> {
    // SAFETY: it is set only while `run_construct` borrows it, which outlasts the callback or handler that asks.
    thread.tool_state.target.get().map(|activity| unsafe { activity.as_ref() })
}
