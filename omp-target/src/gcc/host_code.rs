//! On a CPU device gcc's kernels are the host's own code, and so use the host's own `declare target` variables. Those
//! must never get a copy, which would overwrite the kernels' results as it came back. This finds them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CString, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering::*};

use object::elf::{PF_W, PT_LOAD};
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object as _, ObjectSection, ObjectSymbol, ReadCache};
use omp_abi::list;
use parking_lot::Mutex;

use super::image::LINK;
use super::items::KEEPS_ABSENT_POINTERS;
use crate::library::{self, Code, Entry, EntryKind, Image, Library};
use crate::loader::Object;

/// The loader's count of the files that it has added and removed, at the last search. Release publishes its results.
static SEARCHED_AT: AtomicU64 = AtomicU64::new(0);
/// The files that it saw, each by the address of its first segment, which is also its library's key.
static SEEN: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

struct Search {
    changes: u64,
    /// With the address and size of each writable segment.
    files: BTreeMap<usize, Vec<[usize; 2]>>,
}

/// Brings the libraries up to date with the loader.
pub fn register_loaded_files() {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a loaded file's description, and the record from below.
        let (file, search) = unsafe { (&*file, &mut *search.cast::<Search>()) };
        search.changes = file.dlpi_adds + file.dlpi_subs;
        if search.changes == SEARCHED_AT.load(Acquire) {
            return 1;
        }
        // SAFETY: it gives the number of the headers.
        let segments = unsafe { list(file.dlpi_phdr, file.dlpi_phnum) }.iter().filter(|at| at.p_type == PT_LOAD);
        let extent = |at: &libc::Elf64_Phdr| [file.dlpi_addr.wrapping_add(at.p_vaddr) as usize, at.p_memsz as usize];
        let writable = segments.clone().filter(|at| at.p_flags & PF_W != 0).map(extent).collect();
        search.files.extend(segments.map(extent).next().map(|[start, _]| (start, writable)));
        0
    }
    let mut search = Search { changes: 0, files: BTreeMap::new() };
    // SAFETY: `visit` takes this record.
    if unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) } != 0 {
        return;
    }
    // Threads may do this side by side, since no lock may be held around the loader. A library registers only once.
    let seen = SEEN.lock().clone();
    seen.iter().filter(|key| !search.files.contains_key(key)).for_each(|&key| library::unregister(key));
    let new = search.files.iter().filter(|(key, writable)| !seen.contains(key) && !writable.is_empty());
    new.filter_map(|(&key, writable)| library_at(key, writable)).for_each(library::register);
    *SEEN.lock() = search.files.into_keys().collect();
    SEARCHED_AT.store(search.changes, Release);
}

/// What a file says of its `declare target` variables.
enum Declared {
    /// It has no part in offloading.
    Nothing,
    /// The address and size of each.
    Listed(Vec<[usize; 2]>),
    /// Any of its variables may be one: the list has been left out, or the file cannot be read any more.
    Unknown,
}

fn declared_in(object: &Object) -> Option<Declared> {
    let bytes = ReadCache::new(File::open(OsStr::from_bytes(object.path.to_bytes())).ok()?);
    let file = ElfFile64::<NativeEndian, _>::parse(&bytes).ok()?;
    let mut imports = file.dynamic_symbols().filter(ObjectSymbol::is_undefined).filter_map(|symbol| symbol.name().ok());
    let declared = if let Some(table) = file.section_by_name(".gnu.offload_vars") {
        let first = object.base.wrapping_add(table.address() as usize) as *const [usize; 2];
        // SAFETY: the section is loaded, and has an address and a size for each variable.
        Declared::Listed(unsafe { list(first, table.size() / 16) }.into())
    } else if file.section_by_name(".gnu.offload_funcs").is_some() {
        Declared::Listed(Vec::new())
    } else if imports.any(|name| name.starts_with("GOMP_target")) {
        Declared::Unknown
    } else {
        return Some(Declared::Nothing);
    };
    let compilers = file.section_by_name(".comment").and_then(|section| section.data().ok()).unwrap_or_default();
    KEEPS_ABSENT_POINTERS.fetch_or(newest_gcc(compilers) >= Some(14), Relaxed);
    Some(declared)
}

fn library_at(key: usize, writable: &[[usize; 2]]) -> Option<Library> {
    let object = Object::at(key)?;
    let variables = match declared_in(&object).unwrap_or(Declared::Unknown) {
        Declared::Nothing => return None,
        Declared::Listed(variables) => variables,
        Declared::Unknown => writable.into(),
    };
    let entries = variables.into_iter().filter(|[_, size]| size & !LINK > 0);
    let entries =
        entries.map(|[host, size]| Entry { name: CString::default(), host, kind: EntryKind::Variable(size & !LINK) });
    let image = Image { code: Code::Host, host_address: key, size: 0 };
    Some(Library::new(key, Some(object), vec![image], entries.collect()))
}

/// The highest major version among texts such as `GCC: (Debian 12.2.0-14) 12.2.0`.
fn newest_gcc(comments: &[u8]) -> Option<u32> {
    let major = |text: &str| text.strip_prefix("GCC: ")?.split_once(") ")?.1.split('.').next()?.parse().ok();
    String::from_utf8_lossy(comments).split('\0').filter_map(major).max()
}
