//! The `kmp_*` routines of libomp and Intel's runtime: their settings, and affinity masks.

use std::ffi::{c_char, c_int};
use std::time::Duration;

use omp_engine::machine::CpuSet;
use omp_engine::raw::{amend_settings, cancel, placement, pool};
use omp_engine::{affinity, settings};

use crate::abi::thread;
use crate::kmp::cancellable;
use crate::routine::{c_text, fortran_text};

// `enum library_type`.
const SERIAL: c_int = 1;
const TURNAROUND: c_int = 2;
const THROUGHPUT: c_int = 3;

/// What `kmp_get_blocktime` says of the adaptive policy. It is libomp's default.
const ADAPTIVE_BLOCKTIME: c_int = 200;

fn blocktime() -> c_int {
    match settings::spin_time() {
        None => ADAPTIVE_BLOCKTIME,
        Some(time) if time >= settings::ACTIVE_SPIN_TIME => c_int::MAX,
        Some(time) => time.as_millis() as c_int,
    }
}

/// A program that puts back what `kmp_get_blocktime` said gets the policy that it had.
fn set_blocktime(millis: c_int) {
    settings::choose_spin_time(match millis {
        ADAPTIVE_BLOCKTIME if settings::get().fixed_spin_time().is_none() => None,
        c_int::MAX => Some(settings::ACTIVE_SPIN_TIME),
        _ => Some(Duration::from_millis(millis.max(0) as u64)),
    });
}

fn set_library(mode: c_int) {
    if (SERIAL..=THROUGHPUT).contains(&mode) {
        let threads = if mode == SERIAL { 1 } else { settings::get().icvs.num_threads };
        thread().update_icvs(|icvs| icvs.num_threads = threads);
        set_blocktime(if mode == TURNAROUND { c_int::MAX } else { ADAPTIVE_BLOCKTIME });
    }
}

fn set_stack_size(bytes: usize) {
    amend_settings(&format!("OMP_STACKSIZE={bytes}B"));
}

routines! {
    fn kmp_get_stacksize() -> c_int {
        settings::get().stack_size.try_into().unwrap_or(c_int::MAX)
    }

    fn kmp_get_stacksize_s() -> usize {
        settings::get().stack_size
    }

    fn kmp_set_stacksize | kmpc_set_stacksize(bytes: c_int) {
        set_stack_size(bytes.max(0) as usize);
    }

    fn kmp_set_stacksize_s | kmpc_set_stacksize_s(bytes: usize) {
        set_stack_size(bytes);
    }

    fn kmp_get_blocktime() -> c_int {
        blocktime()
    }

    fn kmp_set_blocktime | kmpc_set_blocktime(millis: c_int) {
        set_blocktime(millis);
    }

    fn kmp_get_library() -> c_int {
        match thread().icvs() {
            icvs if icvs.num_threads.min(icvs.thread_limit) == 1 => SERIAL,
            _ if blocktime() == c_int::MAX => TURNAROUND,
            _ => THROUGHPUT,
        }
    }

    fn kmp_set_library | kmpc_set_library(mode: c_int) {
        set_library(mode);
    }

    fn kmp_set_library_serial() {
        set_library(SERIAL);
    }

    fn kmp_set_library_turnaround() {
        set_library(TURNAROUND);
    }

    fn kmp_set_library_throughput() {
        set_library(THROUGHPUT);
    }

    fn kmp_set_warnings_on() {
        amend_settings("KMP_WARNINGS=true");
    }

    fn kmp_set_warnings_off() {
        amend_settings("KMP_WARNINGS=false");
    }

    /// It sets how many `nowait` loops a thread may run ahead. Here there is no such limit to raise.
    fn kmp_set_disp_num_buffers | kmpc_set_disp_num_buffers(_count: c_int) {}

    fn kmp_get_num_known_threads | __kmpc_global_num_threads() -> u32 {
        pool::known_threads()
    }

    fn kmp_get_cancellation_status(site; kind: c_int) -> c_int {
        cancellable(kind).is_some_and(|construct| cancel::point(thread(), construct, site)).into()
    }
}

entry! {
    fn kmp_set_defaults | kmpc_set_defaults(text: *const c_char) {
        // SAFETY: the program passes a C string.
        amend_settings(&unsafe { c_text(text) });
    }

    fn kmp_set_defaults_(text: *const u8, len: usize) {
        // SAFETY: Fortran passes the string's length.
        amend_settings(&unsafe { fortran_text(text, len) });
    }

    /// Frees the calling thread, so that a child process may use all of the program's CPUs.
    fn kmp_set_thread_affinity_mask_initial() -> c_int {
        placement::leave_place(thread(), affinity::allowed_cpus()).map_or(-1, |()| 0)
    }
}

/// `kmp_affinity_mask_t`.
type Mask = Option<Box<CpuSet>>;

fn cpu_limit() -> c_int {
    affinity::allowed_cpus().iter().last().map_or(0, |cpu| cpu as c_int + 1)
}

/// The result is -1 for a number that is no CPU's, and `if_forbidden` for a CPU that the program may not use.
fn with_cpu(cpu: c_int, mask: &mut Mask, if_forbidden: c_int, access: fn(&mut CpuSet, u32) -> c_int) -> c_int {
    match mask.as_mut().filter(|_| (0..cpu_limit()).contains(&cpu)) {
        None => -1,
        Some(mask) if affinity::allowed_cpus().contains(cpu as u32) => access(mask, cpu as u32),
        Some(_) => if_forbidden,
    }
}

routines! {
    fn kmp_create_affinity_mask(mask: &mut std::mem::MaybeUninit<Mask>) {
        mask.write(Some(Box::default()));
    }

    fn kmp_destroy_affinity_mask(mask: &mut Mask) {
        *mask = None;
    }

    fn kmp_get_affinity_max_proc() -> c_int {
        cpu_limit()
    }

    fn kmp_get_affinity(mask: &mut Mask) -> c_int {
        mask.as_mut().map(|mask| **mask = CpuSet::of_current_thread()).map_or(-1, |()| 0)
    }

    fn kmp_set_affinity(mask: &Mask) -> c_int {
        mask.as_ref().and_then(|mask| placement::leave_place(thread(), mask).ok()).map_or(-1, |()| 0)
    }

    fn kmp_get_affinity_mask_proc | kmpc_get_affinity_mask_proc(cpu: c_int, mask: &mut Mask) -> c_int {
        with_cpu(cpu, mask, 0, |mask, cpu| mask.contains(cpu).into())
    }

    fn kmp_set_affinity_mask_proc | kmpc_set_affinity_mask_proc(cpu: c_int, mask: &mut Mask) -> c_int {
        with_cpu(cpu, mask, -2, |mask, cpu| {
            mask.insert(cpu);
            0
        })
    }

    fn kmp_unset_affinity_mask_proc | kmpc_unset_affinity_mask_proc(cpu: c_int, mask: &mut Mask) -> c_int {
        with_cpu(cpu, mask, -2, |mask, cpu| {
            *mask = mask.iter().filter(|&other| other != cpu).collect();
            0
        })
    }
}
