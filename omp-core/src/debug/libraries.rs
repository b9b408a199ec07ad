//! `ompd_dll_locations`: where a debugger should look for the OMPD library.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};

const LIBRARY: &str = "libompd.so";

/// Null, or a list of C strings that ends in a null.
static LOCATIONS: AtomicPtr<*mut c_char> = AtomicPtr::new(null_mut());

/// The name under which the shared library that holds the runtime was loaded. It is empty for a program.
static OWN_FILE: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

export!(ompd_dll_locations = LOCATIONS);

/// Lists the library beside the file that holds the runtime, and then its bare name. Following links costs system
/// calls, so that is done only if `resolve`.
pub(super) fn publish(resolve: bool) {
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    if IS_CLAIMED.swap(true, Relaxed) {
        return;
    }
    let loaded = own_file();
    let resolved = resolve.then(|| loaded.as_ref().map_or_else(std::env::current_exe, std::fs::canonicalize).ok());
    let paths = [resolved.flatten(), loaded].into_iter().flatten().map(|file| file.with_file_name(LIBRARY));
    let strings =
        paths.chain([LIBRARY.into()]).flat_map(|path| CString::new(path.into_os_string().into_encoded_bytes()));
    let list: Vec<_> = strings.map(CString::into_raw).chain([null_mut()]).collect();
    LOCATIONS.store(list.leak().as_mut_ptr(), Release);
    // Only a debugger reads it, so the compiler must not take it for unused.
    std::hint::black_box(&LOCATIONS);
    super::points::dll_locations_valid();
}

/// For load time, when the loader's lock cannot be another thread's. `dladdr` would search the symbols too.
pub(crate) fn note_own_file() {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut libc::c_void) -> libc::c_int {
            // SAFETY: the loader describes a loaded object.
            let object = unsafe { &*object };
            // SAFETY: as above.
            let segments = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            let offset = (&raw const OWN_FILE).addr().wrapping_sub(object.dlpi_addr as usize);
            let is_ours = segments.iter().any(|at| offset.wrapping_sub(at.p_vaddr as usize) < at.p_memsz as usize);
            if is_ours {
                OWN_FILE.store(object.dlpi_name.cast_mut(), Relaxed);
            }
            is_ours.into()
        }
        // SAFETY: `visit` does not unwind.
        unsafe { libc::dl_iterate_phdr(Some(visit), null_mut()) };
    }
}

fn own_file() -> Option<PathBuf> {
    let name = NonNull::new(OWN_FILE.load(Relaxed))?;
    // SAFETY: the loader keeps the name for as long as this code is loaded.
    let name = unsafe { CStr::from_ptr(name.as_ptr()) };
    name.to_str().ok().filter(|name| !name.is_empty()).map(PathBuf::from)
}
