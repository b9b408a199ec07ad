//! The runtime's side of OMPD: what a debugger needs to find the engine's records, and where it can stop.
//!
//! Every thread and the settings can be found in any process, since nobody plans a hang. `OMP_DEBUG` adds the
//! breakpoints, and turns on [`mode::TRACED`] for exact frames and records.
//!
//! A debugger reads only while the process is stopped. So nothing here orders one thread with another, but each record
//! is complete before it is linked in (Release).

mod describe;
mod globals;
mod layout;
mod libraries;
pub(crate) mod points;
mod threads;

use std::sync::atomic::AtomicPtr;

use omp_layout::Layout;
pub(crate) use threads::{Identity, forget_other_threads};

use crate::sys::export;
use crate::thread::Thread;
use crate::{mode, settings};

/// What a debugger starts from.
#[repr(C)]
struct Process {
    layout: Layout,
    threads: AtomicPtr<Thread>,
    globals: AtomicPtr<globals::Globals>,
}

static PROCESS: Process = Process {
    layout: layout::LAYOUT,
    threads: AtomicPtr::new(std::ptr::null_mut()),
    globals: AtomicPtr::new(std::ptr::null_mut()),
};

export!(ompd_layout = PROCESS);

pub(crate) fn start() {
    let is_enabled = settings::get().debug;
    if is_enabled {
        mode::set(mode::TRACED | mode::DEBUGGED, true);
    }
    settings::on_change(globals::publish_settings);
    globals::publish_settings();
    libraries::publish(is_enabled);
}
