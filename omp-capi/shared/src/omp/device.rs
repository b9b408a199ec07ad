//! Routines about devices and leagues, and pausing.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_engine::raw::{League, NUM_TEAMS, Pause, TEAMS_THREAD_LIMIT, offload};

use crate::abi::thread;
use crate::offload::{is_host, num_devices};

// `omp_pause_resource_t`.
const SOFT: u32 = 1;
const HARD: u32 = 2;
const STOP_TOOL: u32 = 3;

/// Whether the program has called `omp_set_default_device`. It guards no data, so access is Relaxed.
pub static HAS_CHOSEN_A_DEVICE: AtomicBool = AtomicBool::new(false);

/// Returns zero on success.
fn pause(kind: u32) -> c_int {
    let kind = match kind {
        SOFT => Pause::Soft,
        HARD => Pause::Hard,
        STOP_TOOL => Pause::StopTool,
        _ => return -1,
    };
    if omp_engine::raw::pause(thread(), kind) { 0 } else { -1 }
}

routines! {
    fn omp_get_num_devices() -> c_int {
        num_devices()
    }

    fn omp_get_initial_device() -> c_int {
        num_devices()
    }

    fn omp_get_device_num() -> c_int {
        offload::device(thread()).map_or_else(num_devices, u32::cast_signed)
    }

    fn omp_is_initial_device() -> c_int {
        offload::device(thread()).is_none().into()
    }

    fn omp_get_default_device() -> c_int {
        thread().icvs().default_device
    }

    fn omp_set_default_device + _8_(device: c_int) {
        HAS_CHOSEN_A_DEVICE.store(true, Relaxed);
        thread().update_icvs(|icvs| icvs.default_device = device);
    }

    fn omp_get_team_num() -> u32 {
        League::rank(thread()).num
    }

    fn omp_get_num_teams() -> u32 {
        League::rank(thread()).of
    }

    fn omp_get_max_teams() -> u32 {
        NUM_TEAMS.get()
    }

    fn omp_set_num_teams + _8_(count: c_int) {
        NUM_TEAMS.set(count.max(0) as u32);
    }

    fn omp_get_teams_thread_limit() -> u32 {
        TEAMS_THREAD_LIMIT.get()
    }

    fn omp_set_teams_thread_limit + _8_(limit: c_int) {
        TEAMS_THREAD_LIMIT.set(limit.max(0) as u32);
    }

    /// A tool can be stopped only for all devices at once.
    fn omp_pause_resource(kind: u32, device: c_int) -> c_int {
        match kind {
            SOFT | HARD if is_host(device) => pause(kind),
            // A device keeps all that it has, as with libgomp.
            SOFT | HARD if (0..num_devices()).contains(&device) => 0,
            _ => -1,
        }
    }

    fn omp_pause_resource_all | __kmpc_pause_resource(kind: u32) -> c_int {
        pause(kind)
    }
}
