//! Other OpenMP runtimes in the process.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

/// The place list of each copy of libgomp, with each place as its CPUs' numbers.
pub fn place_lists() -> Vec<Vec<Vec<u32>>> {
    copies_of_libgomp().iter().filter_map(|path| places_of(path)).collect()
}

fn copies_of_libgomp() -> Vec<CString> {
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a library's description, and the vector from below.
        let (path, paths) = unsafe { (CStr::from_ptr((*library).dlpi_name), &mut *paths.cast::<Vec<CString>>()) };
        if path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"libgomp")) {
            paths.push(path.into());
        }
        0
    }
    let mut paths = Vec::new();
    // SAFETY: `note` takes this vector.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
}

fn places_of(path: &CStr) -> Option<Vec<Vec<u32>>> {
    type NumPlaces = unsafe extern "C" fn() -> c_int;
    type PlaceNumProcs = unsafe extern "C" fn(c_int) -> c_int;
    type PlaceProcIds = unsafe extern "C" fn(c_int, *mut c_int);
    // SAFETY: this loads nothing new. The routines are OpenMP's, and each place's array has the length that they give.
    unsafe {
        let library = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD))?.as_ptr();
        let symbol = |name: &CStr| libc::dlsym(library, name.as_ptr());
        let count = transmute::<*mut c_void, Option<NumPlaces>>(symbol(c"omp_get_num_places"));
        let len = transmute::<*mut c_void, Option<PlaceNumProcs>>(symbol(c"omp_get_place_num_procs"));
        let fill = transmute::<*mut c_void, Option<PlaceProcIds>>(symbol(c"omp_get_place_proc_ids"));
        // This runtime and libomp also go by libgomp's name, and asking either would start it.
        let is_libgomp = symbol(c"__kmpc_fork_call").is_null();
        let places = count.filter(|_| is_libgomp).zip(len).zip(fill).map(|((count, len), fill)| {
            let cpus_of = |place| {
                let mut cpus = vec![0u32; len(place).max(0) as usize];
                fill(place, cpus.as_mut_ptr().cast());
                cpus
            };
            (0..count()).map(cpus_of).collect()
        });
        libc::dlclose(library);
        places
    }
}
