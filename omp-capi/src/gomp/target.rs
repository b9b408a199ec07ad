//! Target constructs. The host is gcc's only device here, so every variable is already where its region needs it.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use omp_core::message::fatal;
use omp_core::raw::Thread;
use omp_core::settings::{self, TargetOffload};
use omp_core::site::Site;

use super::depend::with_dependences;
use crate::abi::{list, thread};
use crate::offload::{DEFAULT_DEVICE, INITIAL_DEVICE, INVALID_DEVICE, submit_target_task};
use crate::omp::HAS_CHOSEN_A_DEVICE;

const NOWAIT: u32 = 1;

// `GOMP_MAP_*`, in the low byte of a kind. The logarithm of the alignment is in the high one.
const FIRSTPRIVATE: u8 = 12;
const ATTACH: u8 = 80;

/// Ends the program if the construct may not run on the host.
fn check_device(device: c_int) {
    const NO_CLAUSE: c_int = -1;
    // Its number, a false `if` clause or `omp_initial_device`, and `ancestor`.
    const HOST: [c_int; 3] = [0, -2, -3];
    let default = matches!(device, NO_CLAUSE | DEFAULT_DEVICE).then(|| thread().icvs().default_device);
    if default.unwrap_or(device) == INVALID_DEVICE {
        fatal("a target construct names omp_invalid_device.");
    }
    // The default device starts as number zero, which here is the host's. That is no choice of the program's.
    let names_host = match default {
        Some(default) => matches!(default, 0 | INITIAL_DEVICE) && HAS_CHOSEN_A_DEVICE.load(Relaxed),
        None => HOST.contains(&device),
    };
    if !names_host && settings::get().target_offload == TargetOffload::Mandatory {
        fatal("OMP_TARGET_OFFLOAD=mandatory, but the host is the only device for a program that gcc built.");
    }
}

/// A target region, with its own copies of the `firstprivate` variables.
struct Region {
    function: usize,
    addresses: Vec<usize>,
    copies: Vec<Vec<u8>>,
    thread_limit: u32,
}

impl Region {
    /// # Safety
    /// The sizes and kinds are the compiler's for its array `originals`, of which `addresses` is a copy.
    unsafe fn copy_private_variables(&mut self, originals: &[usize], sizes: &[usize], kinds: &[u16]) {
        for (index, (&size, &kind)) in sizes.iter().zip(kinds).enumerate() {
            if kind as u8 != FIRSTPRIVATE || self.addresses[index] == 0 {
                continue;
            }
            let align = 1 << (kind >> 8);
            let copy = self.copies.push_mut(Vec::with_capacity(size + align)).as_mut_ptr();
            let copy = copy.map_addr(|address| address.next_multiple_of(align));
            let original = std::mem::replace(&mut self.addresses[index], copy as usize);
            // SAFETY: the variable has `size` bytes.
            unsafe { copy.copy_from_nonoverlapping(original as *const u8, size) };
            // The elements of a Fortran array are followed by the address of the slot that holds its descriptor.
            if kinds.get(index + 1).is_some_and(|&next| next as u8 == ATTACH)
                && let Some(slot) =
                    originals.iter().position(|slot| std::ptr::from_ref(slot).addr() == originals[index + 1])
            {
                // SAFETY: the descriptor has been copied already, and this is its pointer to the elements.
                unsafe { (self.addresses[slot] as *mut *mut u8).add(sizes[index + 1]).write(copy) };
            }
        }
    }

    fn run(mut self, thread: &'static Thread) {
        thread.run_initial_task(|| {
            thread.limit_threads(self.thread_limit);
            // SAFETY: the function takes the array of addresses.
            unsafe { thread.call_body(self.function, [self.addresses.as_mut_ptr() as usize], &[]) }
        });
    }
}

/// Finds the `thread_limit` clause; zero if there is none.
///
/// # Safety
/// `arguments` is null or the compiler's list, which ends in a zero.
unsafe fn thread_limit(mut arguments: *const isize) -> u32 {
    const VALUE_FOLLOWS: isize = 1 << 7;
    const LIMIT_FOR_ALL_DEVICES: isize = 2 << 8;
    let mut words = std::iter::from_fn(|| {
        // SAFETY: the loop below stops at the list's end.
        let word = *unsafe { arguments.as_ref() }?;
        arguments = arguments.wrapping_add(1);
        Some(word)
    });
    while let Some(key) = words.next().filter(|&key| key != 0) {
        let value = if key & VALUE_FOLLOWS != 0 { words.next().unwrap_or(0) } else { key >> 16 };
        if key & 0xffff & !VALUE_FOLLOWS == LIMIT_FOR_ALL_DEVICES {
            return value.clamp(0, i32::MAX as isize) as u32;
        }
    }
    0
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
            _ if flags & NOWAIT != 0 => thread().submit_empty(dependences, site),
            _ => thread().taskwait_for(dependences, site),
        });
    }
}

entry! {
    fn GOMP_target_ext(site; device: c_int, function: usize, count: usize, addresses: *const usize, sizes: *const usize,
            kinds: *const u16, flags: u32, depend: *const usize, arguments: *const isize) {
        check_device(device);
        // SAFETY: the arrays are the compiler's, and the first three have `count` elements.
        unsafe {
            let (originals, thread_limit) = (list(addresses, count), thread_limit(arguments));
            let mut region = Region { function, addresses: originals.to_vec(), copies: Vec::new(), thread_limit };
            region.copy_private_variables(originals, list(sizes, count), list(kinds, count));
            with_dependences(depend, |list| submit_target_task(|thread| region.run(thread), flags & NOWAIT != 0, list, site));
        }
    }

    fn GOMP_target(device: c_int, function: usize, _unused: usize, count: usize, addresses: *const usize) {
        check_device(device);
        // SAFETY: the array has `count` elements.
        let addresses = unsafe { list(addresses, count) }.to_vec();
        Region { function, addresses, copies: Vec::new(), thread_limit: 0 }.run(thread());
    }

    fn GOMP_target_data | GOMP_target_data_ext | GOMP_target_update(device: c_int) {
        check_device(device);
    }

    /// The start of the construct has mapped nothing.
    fn GOMP_target_end_data() {}

    fn GOMP_target_update_ext | GOMP_target_enter_exit_data(site; device: c_int, _count: usize, _addresses: usize,
            _sizes: usize, _kinds: usize, flags: u32, depend: *const usize) {
        check_device(device);
        // SAFETY: the array is the compiler's.
        unsafe { keep_order(flags, depend, site) }
    }

    fn GOMP_target_map_indirect_ptr(function: usize) -> usize {
        function
    }

    /// The host has no foreign runtime, so each object becomes `omp_interop_none`.
    fn GOMP_interop(site; device: c_int, new_count: c_int, new: *const *mut usize, _types: usize, _preferences: usize,
            _used_count: c_int, _used: usize, ended_count: c_int, ended: *const *mut usize, flags: u32,
            depend: *const usize) {
        check_device(device);
        // SAFETY: the arrays are the compiler's, and these two hold the addresses of the program's objects.
        unsafe {
            keep_order(flags, depend, site);
            list(new, new_count).iter().chain(list(ended, ended_count)).for_each(|object| object.write(0));
        }
    }

    /// Only a file that holds code for a GPU calls this, as it is loaded.
    fn GOMP_offload_register | GOMP_offload_register_ver() {
        if settings::get().target_offload != TargetOffload::Disabled {
            fatal(
                "this program carries GPU code built by gcc, which only libgomp can run. \
                 OMP_TARGET_OFFLOAD=disabled asks for the CPU.",
            );
        }
    }

    /// Nothing of the code was kept.
    fn GOMP_offload_unregister | GOMP_offload_unregister_ver() {}
}
