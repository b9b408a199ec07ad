//! The C tool's callbacks. They are global, since the entry points that set them take no handle.
//!
//! A callback is stored with Release and loaded with Acquire, so it sees what the tool prepared before setting it.
//! A thread can find the event wanted and its callback just unset, so each use checks for null.

#![forbid(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::abi::{FnAddress, callback_number};
use crate::{Delivery, Events, Runtime, device};

/// The highest number in OpenMP 5.2's `ompt_callbacks_t`.
const LAST_CALLBACK: usize = 37;

static CALLBACKS: [AtomicPtr<c_void>; LAST_CALLBACK + 1] = [const { AtomicPtr::new(null_mut()) }; _];
static RUNTIME: OnceLock<&'static dyn Runtime> = OnceLock::new();
/// True from the start of `initialize` until it declines or `finalize` returns.
static ATTACHED: AtomicBool = AtomicBool::new(false);
/// Whether `initialize` has accepted. Held across a change, so that the runtime ends up with the latest set.
static REPORTING: Mutex<bool> = Mutex::new(false);

/// Names the runtime that the entry points answer for. A process has one, so only the first call counts.
pub fn bind(runtime: &'static dyn Runtime) {
    RUNTIME.get_or_init(|| runtime);
}

/// The runtime, for questions about the machine.
pub fn runtime() -> Option<&'static dyn Runtime> {
    RUNTIME.get().copied()
}

/// The runtime while the tool is attached, for questions about threads and tasks.
pub fn attached_runtime() -> Option<&'static dyn Runtime> {
    runtime().filter(|_| ATTACHED.load(Acquire))
}

/// From now on the tool may set callbacks and ask questions.
pub fn attach() {
    ATTACHED.store(true, Release);
}

/// Whether later changes of callbacks are passed on to the runtime.
pub fn set_reporting(reporting: bool) {
    *REPORTING.lock().unwrap_or_else(PoisonError::into_inner) = reporting;
}

/// Forgets the callbacks, and takes no new ones.
pub fn detach() {
    let mut reporting = REPORTING.lock().unwrap_or_else(PoisonError::into_inner);
    *reporting = false;
    ATTACHED.store(false, Release);
    CALLBACKS.iter().for_each(|slot| slot.store(null_mut(), Release));
}

/// The callback with this number, if it is set.
#[inline]
pub fn callback(number: usize) -> Option<NonNull<c_void>> {
    NonNull::new(CALLBACKS.get(number)?.load(Acquire))
}

/// The events that have a callback.
pub fn events() -> Events {
    let is_set = |number| callback(number).is_some();
    let own: Events = Events::all().iter().filter(|&event| is_set(callback_number(event))).collect();
    own | device::needed_by_older_callbacks(is_set)
}

/// Sets or, with null, unsets a callback.
pub fn set_callback(number: usize, callback: FnAddress) -> Delivery {
    let reporting = REPORTING.lock().unwrap_or_else(PoisonError::into_inner);
    let (Some(runtime), 1..=LAST_CALLBACK) = (attached_runtime(), number) else { return Delivery::Error };
    CALLBACKS[number].store(callback.cast_mut(), Release);
    if *reporting {
        runtime.set_events(events());
    }
    device::event_numbered(number).map_or(Delivery::Never, |event| runtime.delivery(event))
}
