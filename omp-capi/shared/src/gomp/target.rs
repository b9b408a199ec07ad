//! Target constructs. Those for a device go to the offload library; on the host, no variable has to move.

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

use omp_abi::gcc::{Arrays, Image, Kind};
use omp_engine::message::{fatal, warn};
use omp_engine::raw::{offload, taskwait};
use omp_engine::settings::{self, TargetOffload};
use omp_engine::site::Site;

use super::depend::with_dependences;
use super::target_task::{Device, TargetTask, carry_out, clauses};
use crate::abi::{list, thread};
use crate::offload::{DEFAULT_DEVICE, INITIAL_DEVICE, INVALID_DEVICE, gcc, num_devices, submit_target_task};
use crate::omp::HAS_CHOSEN_A_DEVICE;

const NOWAIT: u32 = 1;
const EXIT_DATA: u32 = 2;

/// Gives nothing for the host, and ends the program if the construct may not run there.
fn choose_device(device: c_int) -> Option<Device> {
    const NO_CLAUSE: c_int = -1;
    // A false `if` clause or `omp_initial_device`, and `ancestor`.
    const HOST: [c_int; 2] = [-2, -3];
    let default = matches!(device, NO_CLAUSE | DEFAULT_DEVICE).then(|| thread().icvs().default_device);
    let number = default.unwrap_or(device);
    if number == INVALID_DEVICE {
        fatal("a target construct names omp_invalid_device.");
    }
    let devices = gcc::devices();
    let count = devices.map_or(0, |_| num_devices());
    if (0..count).contains(&number) {
        return devices.map(|devices| Device { devices, number });
    }
    // The default device starts as number zero, which may be the host's. That is no choice of the program's.
    let names_host = match default {
        Some(_) => [count, INITIAL_DEVICE].contains(&number) && (count > 0 || HAS_CHOSEN_A_DEVICE.load(Relaxed)),
        None => number == count || HOST.contains(&number),
    };
    match count {
        _ if names_host || settings::get().target_offload != TargetOffload::Mandatory => None,
        0 => fatal("OMP_TARGET_OFFLOAD=mandatory, but the host is the only device for this program that gcc built."),
        _ => fatal(format_args!("OMP_TARGET_OFFLOAD=mandatory, but there is no device {number}.")),
    }
}

/// The host's code for `device(ancestor: 1)` takes it that the enclosing region has run on the host too.
#[cold]
fn warn_of_reverse_offload() {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        warn(
            "a target region that gcc built goes back to the host from a CPU device, but will use the device's data. \
             Unset OMPX_CPU_DEVICES and OMPX_CHECK_MAPS to run all regions on the host.",
        );
    });
}

/// A construct that has no data to move still takes its place among the dependences.
///
/// # Safety
/// `depend` is null or the compiler's array.
unsafe fn keep_order(flags: u32, depend: *const usize, site: Site) {
    // SAFETY: the caller's promise.
    unsafe {
        with_dependences(depend, |dependences| match dependences {
            [] => {}
            _ if flags & NOWAIT != 0 => taskwait::for_dependences_nowait(thread(), dependences, site),
            _ => taskwait::for_dependences(thread(), dependences, site),
        });
    }
}

/// # Safety
/// The arrays and `depend` are the compiler's.
unsafe fn move_data(kind: Kind, device: c_int, arrays: Arrays, flags: u32, depend: *const usize, site: Site) {
    // SAFETY: the caller's promise.
    unsafe {
        match choose_device(device) {
            None => keep_order(flags, depend, site),
            // Programs count on libgomp ignoring `nowait` here.
            Some(device) if depend.is_null() => _ = carry_out(device, kind, arrays, flags & NOWAIT != 0, site),
            device => submit(TargetTask::new(kind, device, arrays, flags & NOWAIT != 0, site), depend, site),
        }
    }
}

/// # Safety
/// `depend` is null or the compiler's array.
unsafe fn submit(task: TargetTask, depend: *const usize, site: Site) {
    let timing = task.timing();
    // SAFETY: the caller's promise.
    unsafe { with_dependences(depend, |list| submit_target_task(|thread| task.run(thread), timing, list, site)) }
}

/// # Safety
/// The arrays are the compiler's.
unsafe fn begin_data(device: c_int, arrays: Arrays, site: Site) {
    let host = || gcc::devices().map(|devices| Device { devices, number: INITIAL_DEVICE });
    if let Some(device) = choose_device(device).or_else(host) {
        // SAFETY: the caller's promise.
        unsafe { carry_out(device, Kind::Data, arrays, false, site) };
    }
}

/// Before gcc 6 a kind had three bits, and shared its byte with the alignment.
///
/// # Safety
/// There are `count` kinds.
unsafe fn widen(kinds: *const u8, count: usize) -> Vec<u16> {
    // SAFETY: the caller's promise.
    unsafe { list(kinds, count) }.iter().map(|&kind| u16::from_le_bytes([kind & 7, kind >> 3])).collect()
}

entry! {
    fn GOMP_target_ext(site; device: c_int, function: usize, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u16, flags: u32, depend: *const usize, arguments: *const isize) {
        let (device, arrays) = (choose_device(device), Arrays { count, addresses, sizes, kinds });
        if device.is_none() && count > 0 && offload::device(thread()).is_some() {
            warn_of_reverse_offload();
        }
        // SAFETY: all the arrays are the compiler's.
        unsafe {
            let task = TargetTask::new(Kind::Region, device, arrays, flags & NOWAIT != 0, site);
            submit(task.with_region(clauses(function, arguments)), depend, site);
        }
    }

    fn GOMP_target_data_ext(site; device: c_int, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u16) {
        // SAFETY: the arrays are the compiler's.
        unsafe { begin_data(device, Arrays { count, addresses, sizes, kinds }, site) }
    }

    fn GOMP_target_end_data(site;) {
        gcc::devices().inspect(|devices| (devices.end_data)(crate::entry::caller(site)));
    }

    fn GOMP_target_update_ext(site; device: c_int, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u16, flags: u32, depend: *const usize) {
        // SAFETY: the arrays are the compiler's.
        unsafe { move_data(Kind::Update, device, Arrays { count, addresses, sizes, kinds }, flags, depend, site) }
    }

    fn GOMP_target_enter_exit_data(site; device: c_int, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u16, flags: u32, depend: *const usize) {
        let kind = if flags & EXIT_DATA != 0 { Kind::Exit } else { Kind::Enter };
        // SAFETY: the arrays are the compiler's.
        unsafe { move_data(kind, device, Arrays { count, addresses, sizes, kinds }, flags, depend, site) }
    }

    fn GOMP_target(site; device: c_int, function: usize, _unused: usize, count: usize, addresses: *mut usize,
            sizes: *const usize, kinds: *const u8) {
        // SAFETY: the arrays are the compiler's.
        unsafe {
            let kinds = widen(kinds, count);
            let arrays = Arrays { count, addresses, sizes, kinds: kinds.as_ptr() };
            let task = TargetTask::new(Kind::Region, choose_device(device), arrays, false, site);
            task.with_region(clauses(function, std::ptr::null())).run(thread());
        }
    }

    fn GOMP_target_data(site; device: c_int, _unused: usize, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u8) {
        // SAFETY: the arrays are the compiler's.
        unsafe { begin_data(device, Arrays { count, addresses, sizes, kinds: widen(kinds, count).as_ptr() }, site) }
    }

    fn GOMP_target_update(site; device: c_int, _unused: usize, count: usize, addresses: *mut usize, sizes: *const usize,
            kinds: *const u8) {
        // SAFETY: the arrays are the compiler's.
        unsafe {
            let kinds = widen(kinds, count);
            move_data(Kind::Update, device, Arrays { count, addresses, sizes, kinds: kinds.as_ptr() }, 0, std::ptr::null(), site);
        }
    }

    fn GOMP_target_map_indirect_ptr(function: usize) -> usize {
        function
    }

    /// The host has no foreign runtime, so each object becomes `omp_interop_none`.
    fn GOMP_interop(site; device: c_int, new_count: c_int, new: *const *mut usize, _types: usize, _preferences: usize,
            _used_count: c_int, _used: usize, ended_count: c_int, ended: *const *mut usize, flags: u32,
            depend: *const usize) {
        choose_device(device);
        // SAFETY: the arrays are the compiler's, and these two hold the addresses of the program's objects.
        unsafe {
            keep_order(flags, depend, site);
            list(new, new_count).iter().chain(list(ended, ended_count)).for_each(|object| object.write(0));
        }
    }

    /// Only a file that holds code for a GPU calls this, as it is loaded.
    fn GOMP_offload_register_ver(versions: u32, host_tables: usize, device_type: c_int, data: usize) {
        // SAFETY: the file unregisters the image as it is unloaded.
        unsafe { gcc::register(Image { versions, host_tables, device_type, data }) }
    }

    fn GOMP_offload_unregister_ver(versions: u32, host_tables: usize, device_type: c_int, data: usize) {
        gcc::unregister(Image { versions, host_tables, device_type, data });
    }

    /// gcc 5 could offload OpenMP only to the Xeon Phi, so such a program runs on the host.
    fn GOMP_offload_register | GOMP_offload_unregister() {}
}
