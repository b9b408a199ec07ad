//! Finds out whether the process holds code that gcc built for OpenMP.
//!
//! Such code imports a `GOMP_*` symbol or needs libgomp, and either name is in its file's table of dynamic strings.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::dl_phdr_info;

use crate::abi::list;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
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
    // Linked into a Rust program, the entry points can have callers in the same file, which import nothing.
    if !cfg!(feature = "symbol-versions") || SEARCHED_AT.load(Relaxed) == FOUND {
        return true;
    }
    let (mut added, mut is_found) = (0, false);
    any_file(|file| {
        added = file.dlpi_adds;
        added == SEARCHED_AT.load(Relaxed) || {
            is_found = Names::of(file).is_some_and(|names| names.are_of_gcc_code());
            is_found
        }
    });
    SEARCHED_AT.fetch_max(if is_found { FOUND } else { added }, Relaxed);
    is_found
}

/// Whether any is in a file that is linked with a runtime. That takes no search of the other files' strings.
pub fn are_linked() -> bool {
    any_file(|file| {
        Names::of(file).is_some_and(|names| names.with_tag(DT_NEEDED).any(is_runtime) && names.are_of_gcc_code())
    })
}

/// Whether any carries code for a GPU, which it registers only after its own constructors have run.
pub fn carry_gpu_code() -> bool {
    any_file(|file| {
        Names::of(file).is_some_and(|names| names.are_of_gcc_code() && names.contains("GOMP_offload_register_ver"))
    })
}

fn is_runtime(name: &[u8]) -> bool {
    RUNTIMES.iter().any(|stem| name.starts_with(stem))
}

/// A file that stays loaded as long as it is borrowed.
#[repr(transparent)]
struct File(dl_phdr_info);

impl std::ops::Deref for File {
    type Target = dl_phdr_info;

    fn deref(&self) -> &dl_phdr_info {
        &self.0
    }
}

fn any_file<F: FnMut(&File) -> bool>(mut is_wanted: F) -> bool {
    unsafe extern "C" fn visit<F: FnMut(&File) -> bool>(file: *mut dl_phdr_info, _: usize, test: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file that stays loaded during this call, and passes the closure from below.
        unsafe { (*test.cast::<F>())(&*file.cast()).into() }
    }
    // SAFETY: `visit` takes this closure. The result is that of its last call.
    unsafe { libc::dl_iterate_phdr(Some(visit::<F>), (&raw mut is_wanted).cast()) != 0 }
}

/// A file's dynamic section, as pairs of a tag and a value, and its strings.
struct Names<'a> {
    entries: &'a [[usize; 2]],
    strings: &'a [u8],
}

impl<'a> Names<'a> {
    fn of(file: &'a File) -> Option<Self> {
        // SAFETY: the loader gives the number of the headers.
        let (segments, base) = (unsafe { list(file.dlpi_phdr, file.dlpi_phnum) }, file.dlpi_addr as usize);
        let holds = |address: usize| {
            let mut loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
            loaded.any(|at| address.wrapping_sub(base.wrapping_add(at.p_vaddr as usize)) < at.p_memsz as usize)
        };
        let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        let first = base.wrapping_add(dynamic.p_vaddr as usize) as *const [usize; 2];
        // SAFETY: the segment is loaded, and holds such pairs.
        let entries = unsafe { list(first, dynamic.p_memsz as usize / size_of::<[usize; 2]>()) };
        let entries = entries.split(|&[tag, _]| tag == DT_NULL).next()?;
        let value = |wanted| entries.iter().find(|&&[tag, _]| tag == wanted).map(|&[_, value]| value);
        // The loader relocates the address only where the segment is writable.
        let table = value(DT_STRTAB).map(|table| if holds(table) { table } else { base.wrapping_add(table) })?;
        // SAFETY: the table is loaded, and has that length.
        Some(Self { entries, strings: unsafe { list(table as *const u8, value(DT_STRSZ)?) } })
    }

    fn with_tag(&self, wanted: usize) -> impl Iterator<Item = &'a [u8]> {
        let offsets = self.entries.iter().filter(move |&&[tag, _]| tag == wanted).map(|&[_, offset]| offset);
        offsets.filter_map(|offset| Some(CStr::from_bytes_until_nul(self.strings.get(offset..)?).ok()?.to_bytes()))
    }

    fn contains(&self, text: &str) -> bool {
        // SAFETY: each has that length.
        !unsafe { libc::memmem(self.strings.as_ptr().cast(), self.strings.len(), text.as_ptr().cast(), text.len()) }
            .is_null()
    }

    fn are_of_gcc_code(&self) -> bool {
        !self.with_tag(DT_SONAME).any(is_runtime) && (self.contains("libgomp") || self.contains("GOMP_"))
    }
}
