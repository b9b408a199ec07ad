//! Finds out whether the process holds code that gcc built for OpenMP.
//!
//! Such code imports a `GOMP_*` symbol or needs libgomp, and either name is in its file's table of dynamic strings.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::dl_phdr_info;

use crate::abi::list;

const DT_NULL: usize = 0;
const DT_STRTAB: usize = 5;
const DT_STRSZ: usize = 10;
const DT_SONAME: usize = 14;
/// Runtimes have those names without being callers: this one, others, and the stand-ins that `omp run` preloads.
const RUNTIMES: [&[u8]; 3] = [b"libgomp", b"libomp.", b"libiomp"];

/// The loader's count of the files that it has ever added, at the last search. Or [`FOUND`].
static SEARCHED_AT: AtomicU64 = AtomicU64::new(0);
const FOUND: u64 = u64::MAX;

/// Whether there may be any, or has been at an earlier call.
pub fn are_loaded() -> bool {
    unsafe extern "C" fn visit(file: *mut dl_phdr_info, _: usize, added: *mut c_void) -> c_int {
        // SAFETY: the loader passes a loaded file's description, and the number from below.
        let (file, added) = unsafe { (&*file, &mut *added.cast::<u64>()) };
        *added = file.dlpi_adds;
        // SAFETY: the file stays loaded during this call.
        if *added == SEARCHED_AT.load(Relaxed) { -1 } else { unsafe { names_libgomp(file) }.into() }
    }
    // Linked into a Rust program, the entry points can have callers in the same file, which import nothing.
    if !cfg!(omp_symbol_versions) || SEARCHED_AT.load(Relaxed) == FOUND {
        return true;
    }
    let mut added = 0u64;
    // SAFETY: `visit` takes this number.
    let is_found = unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut added).cast()) } > 0;
    SEARCHED_AT.fetch_max(if is_found { FOUND } else { added }, Relaxed);
    is_found
}

/// # Safety
/// The file is loaded.
unsafe fn names_libgomp(file: &dl_phdr_info) -> bool {
    // SAFETY: the loader gives the number of the headers.
    let (segments, base) = (unsafe { list(file.dlpi_phdr, file.dlpi_phnum) }, file.dlpi_addr as usize);
    let holds = |address: usize| {
        let mut loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        loaded.any(|at| address.wrapping_sub(base.wrapping_add(at.p_vaddr as usize)) < at.p_memsz as usize)
    };
    let Some(dynamic) = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC) else { return false };
    let first = base.wrapping_add(dynamic.p_vaddr as usize) as *const [usize; 2];
    // SAFETY: the segment is loaded, and holds pairs of a tag and a value.
    let entries = unsafe { list(first, dynamic.p_memsz as usize / size_of::<[usize; 2]>()) };
    let value = |tag| entries.iter().take_while(|entry| entry[0] != DT_NULL).find(|entry| entry[0] == tag);
    let (Some(&[_, table]), Some(&[_, len])) = (value(DT_STRTAB), value(DT_STRSZ)) else { return false };
    // The loader relocates the address only where the segment is writable.
    let table = if holds(table) { table } else { base.wrapping_add(table) };
    // SAFETY: the table has that length.
    let has = |name: &str| !unsafe { libc::memmem(table as _, len, name.as_ptr().cast(), name.len()) }.is_null();
    // SAFETY: the value is the offset of a C string in the table.
    let soname = value(DT_SONAME).map_or(c"", |entry| unsafe { CStr::from_ptr((table + entry[1]) as _) });
    !RUNTIMES.iter().any(|name| soname.to_bytes().starts_with(name)) && (has("GOMP_") || has("libgomp"))
}
