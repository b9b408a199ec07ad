//! The runtime's side of OMPD: what a debugger needs to find the engine's records.
//!
//! Where it can stop is in [`crate::thread::debugger`].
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

use std::sync::atomic::AtomicPtr;

use omp_layout::Layout;

use crate::sys::export;
use crate::thread::registry::{THREADS, ThreadList};
use crate::{mode, settings};

/// What a debugger starts from.
#[repr(C)]
struct Process {
    layout: Layout,
    threads: &'static ThreadList,
    globals: AtomicPtr<globals::Globals>,
}

static PROCESS: Process =
    Process { layout: layout::LAYOUT, threads: &THREADS, globals: AtomicPtr::new(std::ptr::null_mut()) };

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
