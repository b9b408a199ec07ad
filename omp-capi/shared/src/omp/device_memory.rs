//! The device memory routines. These serve the host alone, until an offload library takes them over.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use omp_abi::rectangle::Runs;
use omp_engine::site::Site;

use crate::offload::{AFTER_ALL_OBJECTS, Timing, gcc, is_host, submit_target_task};

/// Zero if `succeeded`.
fn status(succeeded: bool) -> c_int {
    if succeeded { 0 } else { libc::EINVAL }
}

/// Does `work` after the tasks that `object_count` depend objects may name, and before later ones.
fn in_order(object_count: c_int, work: impl FnOnce()) {
    if object_count > 0 {
        submit_target_task(|_| work(), Timing::Deferred, &[AFTER_ALL_OBJECTS], Site::default())
    } else {
        work()
    }
}

/// # Safety
/// As for `omp_target_memcpy`.
unsafe fn copy(to: *mut u8, from: *const u8, len: usize, devices: [c_int; 2], object_count: c_int) -> c_int {
    let is_valid = devices.into_iter().all(is_host);
    if is_valid && len > 0 {
        // SAFETY: the caller's promise.
        in_order(object_count, move || unsafe { to.copy_from(from, len) });
    }
    status(is_valid)
}

/// # Safety
/// As for `omp_target_memcpy_rect`.
unsafe fn copy_rectangle(
    (to, from): (*mut u8, *const u8),
    (element_size, rank): (usize, c_int),
    arrays: [*const usize; 5],
    devices: [c_int; 2],
    object_count: c_int,
) -> c_int {
    if to.is_null() && from.is_null() {
        // The program asks how many dimensions are supported.
        return c_int::MAX;
    }
    let is_valid = !to.is_null() && !from.is_null() && devices.into_iter().all(is_host);
    // SAFETY: the caller's promise.
    let runs = is_valid.then(|| unsafe { Runs::rectangle(element_size, rank, arrays) }).flatten();
    // SAFETY: the caller's promise.
    let copy = |runs: Runs| in_order(object_count, move || unsafe { runs.copy_on_host([to as usize, from as usize]) });
    status(runs.map(copy).is_some())
}

/// # Safety
/// As for `omp_target_memset`.
unsafe fn fill(data: *mut u8, value: c_int, len: usize, device: c_int, object_count: c_int) -> *mut u8 {
    if len > 0 && is_host(device) {
        // SAFETY: the caller's promise.
        in_order(object_count, move || unsafe { data.write_bytes(value as u8, len) });
    }
    data
}

macro_rules! offloadable {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $on_host:expr;)+) => {$(entry! {
        #[allow(unused_unsafe, unused_variables)]
        fn $name(site, relayed; $($parameter: $type),*) -> $result {
            // SAFETY: OpenMP requires the program to pass live memory, and arrays as long as it says.
            let on_host = || unsafe { $on_host };
            gcc::forward(site, || ask!($name($($parameter: $type),*) -> $result)).unwrap_or_else(on_host)
        }
    })+};
}

type Sizes = *const usize;

offloadable! {
    fn omp_target_alloc(size: usize, device: c_int) -> *mut c_void =
        if size > 0 && is_host(device) { libc::malloc(size) } else { null_mut() };
    fn omp_target_free(data: *mut c_void, device: c_int) -> () = if is_host(device) { libc::free(data) };
    fn omp_target_is_present(data: usize, device: c_int) -> c_int = (data == 0 || is_host(device)).into();
    fn omp_target_is_accessible(data: usize, size: usize, device: c_int) -> c_int = is_host(device).into();
    fn omp_get_mapped_ptr(data: usize, device: c_int) -> usize = if is_host(device) { data } else { 0 };

    // A variable on the host can stand for no storage but its own.
    fn omp_target_associate_ptr(data: usize, storage: usize, size: usize, offset: usize, device: c_int) -> c_int =
        status(false);
    fn omp_target_disassociate_ptr(data: usize, device: c_int) -> c_int = status(false);

    fn omp_target_memset(data: *mut u8, value: c_int, len: usize, device: c_int) -> *mut u8 =
        fill(data, value, len, device, 0);
    fn omp_target_memset_async(data: *mut u8, value: c_int, len: usize, device: c_int, count: c_int, objects: usize)
        -> *mut u8 = fill(data, value, len, device, count);

    fn omp_target_memcpy(to: *mut u8, from: *const u8, len: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int) -> c_int =
        copy(to.wrapping_add(to_offset), from.wrapping_add(from_offset), len, [to_device, from_device], 0);
    fn omp_target_memcpy_async(to: *mut u8, from: *const u8, len: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int, count: c_int, objects: usize) -> c_int =
        copy(to.wrapping_add(to_offset), from.wrapping_add(from_offset), len, [to_device, from_device], count);

    fn omp_target_memcpy_rect(to: *mut u8, from: *const u8, size: usize, rank: c_int, volume: Sizes, to_offsets: Sizes,
        from_offsets: Sizes, to_lengths: Sizes, from_lengths: Sizes, to_device: c_int, from_device: c_int) -> c_int = {
        let arrays = [volume, to_offsets, from_offsets, to_lengths, from_lengths];
        copy_rectangle((to, from), (size, rank), arrays, [to_device, from_device], 0)
    };
    fn omp_target_memcpy_rect_async(to: *mut u8, from: *const u8, size: usize, rank: c_int, volume: Sizes,
        to_offsets: Sizes, from_offsets: Sizes, to_lengths: Sizes, from_lengths: Sizes, to_device: c_int,
        from_device: c_int, count: c_int, objects: usize) -> c_int = {
        let arrays = [volume, to_offsets, from_offsets, to_lengths, from_lengths];
        copy_rectangle((to, from), (size, rank), arrays, [to_device, from_device], count)
    };
}
