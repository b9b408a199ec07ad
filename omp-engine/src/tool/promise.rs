//! How reliably a tool is promised each event.
//!
//! gcc's code passes static loops and `masked` without calling the runtime. So their events are promised always only
//! while the process has no such code, and the user is warned if some is loaded after that promise.

#![forbid(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::{Delivery, Events};

use super::offload;
use crate::{message, mode, sys};

static FINDS_GCC_CODE: OnceLock<fn() -> bool> = OnceLock::new();
/// Whether a tool has been promised what gcc's code would not give it, and no warning has said otherwise.
static IS_OUTSTANDING: AtomicBool = AtomicBool::new(false);
pub(super) static IS_RELIED_ON: AtomicBool = AtomicBool::new(true);

pub(super) fn delivery(event: Events) -> Delivery {
    if offload::missing_events().contains(event) {
        return Delivery::Never;
    }
    if Events::WORKSHARE.contains(event) {
        if has_gcc_code() {
            return Delivery::SometimesPaired;
        }
        if !IS_OUTSTANDING.swap(true, Relaxed) {
            sys::process::on_exit(review);
        }
    }
    Delivery::Always
}

/// For code that starts no region of its own.
extern "C" fn review() {
    if IS_OUTSTANDING.load(Relaxed) && has_gcc_code() {
        withdraw();
    }
}

#[cold]
fn withdraw() {
    if IS_OUTSTANDING.load(Relaxed) && IS_RELIED_ON.load(Relaxed) && IS_OUTSTANDING.swap(false, Relaxed) {
        message::warn(
            "code built by gcc was loaded after the tool had been promised every work, dispatch and masked event. \
             Its static loops and masked regions send none. To have the tool told so, load it with LD_PRELOAD.",
        );
    }
}

/// Says that code from a C or Fortran compiler can call this runtime, and how to tell whether any is gcc's.
pub fn expect_compiled_code(finds_gcc_code: fn() -> bool) {
    FINDS_GCC_CODE.get_or_init(|| finds_gcc_code);
}

/// Says that gcc's code is starting a region.
#[inline(always)]
pub fn note_gcc_region() {
    if mode::is_traced() {
        withdraw();
    }
}

/// Whether any code that is loaded may have been built by gcc for OpenMP. It takes a lock of the loader's.
pub fn has_gcc_code() -> bool {
    FINDS_GCC_CODE.get().is_some_and(|finds| finds())
}
