//! Other OpenMP runtimes in the process.
//!
//! A Python wheel brings a renamed libgomp, which is loaded even though its calls come to us. If the environment asks
//! for binding, its constructor pins the loading thread to one place, and that would pass for the program's whole mask.

use std::ffi::{CStr, CString, c_int, c_void};

use super::CpuSet;

/// If a copy of libgomp has pinned the calling thread, gives it back the CPUs of all that copy's places.
pub fn undo_foreign_binding() {
    let lists: Vec<_> = copies_of_libgomp().iter().filter_map(|path| places_of(path)).collect();
    let mask = CpuSet::of_current_thread();
    if lists.iter().any(|places| places.first() == Some(&mask)) {
        let all: CpuSet = lists.iter().flatten().flat_map(CpuSet::iter).collect();
        // The thread had these CPUs a moment ago. If it cannot have them now, its mask is as good as any.
        let _ = all.apply_to_current_thread();
    }
}

fn copies_of_libgomp() -> Vec<CString> {
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a library's description, and the vector from below.
        let (path, paths) = unsafe { (CStr::from_ptr((*library).dlpi_name), &mut *paths.cast::<Vec<CString>>()) };
        if path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"libgomp-")) {
            paths.push(path.into());
        }
        0
    }
    let mut paths = Vec::new();
    // SAFETY: `note` takes this vector.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
}

fn places_of(path: &CStr) -> Option<Vec<CpuSet>> {
    /// Each of the three routines takes what it needs of these arguments.
    type Routine = unsafe extern "C" fn(c_int, *mut u32) -> c_int;
    // SAFETY: this loads nothing new. The routines are OpenMP's, and each place's array has the length that they give.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).as_mut()?;
        let routines = [c"omp_get_num_places", c"omp_get_place_num_procs", c"omp_get_place_proc_ids"]
            .map(|name| std::mem::transmute::<*mut c_void, Option<Routine>>(libc::dlsym(library, name.as_ptr())));
        let places = match routines {
            [Some(count), Some(len), Some(fill)] => Some(
                (0..count(0, std::ptr::null_mut()))
                    .map(|place| {
                        let mut cpus = vec![0; len(place, std::ptr::null_mut()).max(0) as usize];
                        fill(place, cpus.as_mut_ptr());
                        cpus.into_iter().collect()
                    })
                    .collect(),
            ),
            _ => None,
        };
        libc::dlclose(library);
        places
    }
}
