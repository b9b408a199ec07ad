//! Process-wide switches that the fast paths test. They are hints to take the general path, so all access is Relaxed.

#![forbid(unsafe_code)]

use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::site::Site;
use crate::sys;

/// A tool or debugger is watching: keep frames, and take no shortcut that would hide a task or a chunk.
pub const TRACED: u32 = 1;
/// `cancel-var`.
pub const CANCELLATION: u32 = 2;
/// `display-affinity-var`.
pub const DISPLAY_AFFINITY: u32 = 4;
/// The settings have been read, and `cancel-var` is off.
pub const NO_CANCELLATION: u32 = 8;
/// Two threads may run on one core, so one that polls must pause, or it would take execution units from the other.
pub const SHARED_CORES: u32 = 16;
/// Some `num_threads` clause has had a list or the `strict` modifier.
pub const THREAD_COUNTS: u32 = 64;
/// The user wants every deferrable task in a region queued, however many are waiting.
pub const UNTHROTTLED: u32 = 128;
/// `debug-var`. It comes with [`TRACED`].
pub const DEBUGGED: u32 = 1 << 29;
/// A race detector is watching the program's memory, so it must see each task's record freed before its next use.
pub const RACES_WATCHED: u32 = 1 << 30;
/// The process was forked inside a parallel region.
pub const FORKED_IN_REGION: u32 = 1 << 31;

static MODE: AtomicU32 = AtomicU32::new(0);

pub fn set(switch: u32, on: bool) {
    match on {
        true => MODE.fetch_or(switch, Relaxed),
        false => MODE.fetch_and(!switch, Relaxed),
    };
}

/// Sets the switches that stand for settings.
pub fn follow(settings: &crate::settings::Settings) {
    set(CANCELLATION, settings.cancellation);
    set(NO_CANCELLATION, !settings.cancellation);
    set(DISPLAY_AFFINITY, settings.display_affinity);
    set(UNTHROTTLED, !settings.throttles_tasks);
}

/// Whether any of the switches is on. The code for that case is laid out as cold.
#[inline(always)]
pub fn any(switches: u32) -> bool {
    let on = MODE.load(Relaxed) & switches != 0;
    if on {
        std::hint::cold_path();
    }
    on
}

/// Whether a switch is on that usually is.
#[inline(always)]
pub fn has(switch: u32) -> bool {
    MODE.load(Relaxed) & switch != 0
}

#[inline(always)]
pub fn is_traced() -> bool {
    any(TRACED)
}

/// The site of the Rust construct that this is inlined into, which is in turn inlined into the program.
#[inline(always)]
#[track_caller]
pub fn here() -> Site {
    let location = Some(Location::caller());
    if !is_traced() {
        return Site { return_address: 0, cfa: 0, location };
    }
    let sys::Caller { return_address, cfa } = sys::caller();
    Site { return_address, cfa, location }
}
