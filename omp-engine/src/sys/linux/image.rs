//! The program or shared library that the engine is part of.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

const DT_FLAGS_1: usize = 0x6fff_fffb;
const DF_1_NODELETE: usize = 8;

/// The addresses of the segment that holds the engine's code, if that is in the program itself. Set at load time.
static PROGRAM_CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// The name under which the shared library that holds the engine was loaded; null for a program. Set at load time, when
/// the loader's lock cannot be another thread's.
static OWN_FILE: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());

/// The shared library that holds the engine; `None` if that is part of the program.
pub fn own_file() -> Option<PathBuf> {
    let name = NonNull::new(OWN_FILE.load(Relaxed))?;
    // SAFETY: the loader keeps the name for as long as this code is loaded.
    let name = unsafe { CStr::from_ptr(name.as_ptr()) };
    name.to_str().ok().filter(|name| !name.is_empty()).map(PathBuf::from)
}

/// Whether `function` and the engine are both part of the program itself.
pub(super) fn is_beside_engine_in_program(function: usize) -> bool {
    (PROGRAM_CODE[0].load(Relaxed)..PROGRAM_CODE[1].load(Relaxed)).contains(&function)
}

pub(super) fn is_program() -> bool {
    PROGRAM_CODE[1].load(Relaxed) != 0
}

/// Finds the file that holds the engine, at load time, and keeps `dlclose` from unmapping it. The workers and hooks
/// would outlive it.
///
/// Later would be too late for a region in one of the library's destructors, and would have to wait for the loader's lock.
pub fn stay_loaded() {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, file: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object.
        let object = unsafe { &*object };
        // SAFETY: as above.
        let segments = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let of_type = |kind| {
            let start = |offset| (object.dlpi_addr as usize).wrapping_add(offset as usize);
            let segments = segments.iter().filter(move |segment| segment.p_type == kind);
            segments.map(move |segment| start(segment.p_vaddr)..start(segment.p_vaddr) + segment.p_memsz as usize)
        };
        let Some(code) = of_type(libc::PT_LOAD).find(|range| range.contains(&(visit as *const ()).addr())) else {
            return 0;
        };
        // SAFETY: the call has no preconditions.
        if object.dlpi_phdr.addr() == unsafe { libc::getauxval(libc::AT_PHDR) } as usize {
            PROGRAM_CODE[0].store(code.start, Relaxed);
            PROGRAM_CODE[1].store(code.end, Relaxed);
            return 1;
        }
        OWN_FILE.store(object.dlpi_name.cast_mut(), Relaxed);
        let entries = of_type(libc::PT_DYNAMIC).flat_map(|range| range.step_by(size_of::<[usize; 2]>()));
        // SAFETY: the dynamic segment is mapped, and holds pairs of a tag and a value.
        let mut entries = entries.map(|address| unsafe { *std::ptr::with_exposed_provenance::<[usize; 2]>(address) });
        if !entries.any(|[tag, flags]| tag == DT_FLAGS_1 && flags & DF_1_NODELETE != 0) {
            // SAFETY: it is the variable from below.
            unsafe { *file.cast() = object.dlpi_name };
        }
        1
    }
    let mut file = std::ptr::null::<libc::c_char>();
    // SAFETY: `visit` takes this variable, and leaves null in it or the name of a loaded library. Nothing new is loaded.
    unsafe {
        libc::dl_iterate_phdr(Some(visit), (&raw mut file).cast());
        if !file.is_null() {
            libc::dlopen(file, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}
