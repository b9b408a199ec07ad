//! What libgomp does as it is loaded, and its programs count on: it reads the CPU mask.
//!
//! That is done here only if gcc's code is being loaded too. This library may be preloaded, or come with clang's code,
//! long before libgomp would have; and a script that narrows its mask before it imports gcc's code must be obeyed.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::with_exposed_provenance;

use libc::Elf64_Sym;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const SHN_UNDEF: u16 = 0;

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn read_mask_for_gcc_code() {
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object, which stays loaded during this call.
            unsafe { is_gcc_code(&*object).unwrap_or(false).into() }
        }
        // SAFETY: `visit` does not unwind. The result is that of its last call.
        if unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) } != 0 {
            omp_core::machine::keep_mask_at_load();
        }
    }
    read_mask_for_gcc_code
};

/// Whether it is linked with libgomp, or with another runtime whose `GOMP_*` entry points it calls.
///
/// # Safety
/// The object is loaded.
unsafe fn is_gcc_code(object: &libc::dl_phdr_info) -> Option<bool> {
    let base = object.dlpi_addr as usize;
    // SAFETY: the loader has itself relied on all these tables, and they stay mapped.
    unsafe {
        let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        let first = with_exposed_provenance::<[usize; 2]>(base.wrapping_add(dynamic.p_vaddr as usize));
        let entries = (0..).map(|index| *first.add(index)).take_while(|&[tag, _]| tag != DT_NULL);
        let values = |wanted| entries.clone().filter(move |&[tag, _]| tag == wanted).map(|[_, value]| value);
        // glibc turns most of these offsets into addresses.
        let table = |tag| values(tag).next().map(|value| if value < base { base + value } else { value });
        let strings = table(DT_STRTAB)?;
        let name = |offset: usize| CStr::from_ptr(with_exposed_provenance(strings + offset)).to_bytes();
        let needs = |stem: &[u8]| values(DT_NEEDED).any(|offset| name(offset).starts_with(stem));
        if needs(b"libgomp") {
            return Some(true);
        }
        if !needs(b"libomp.") && !needs(b"libiomp5.") {
            return Some(false);
        }
        // The second word of either table counts symbols that include the imports: those left unhashed, or all.
        let count = *with_exposed_provenance::<u32>(table(DT_GNU_HASH).or_else(|| table(DT_HASH))?).add(1);
        let symbols =
            std::slice::from_raw_parts(with_exposed_provenance::<Elf64_Sym>(table(DT_SYMTAB)?), count as usize);
        let mut imports = symbols.iter().filter(|symbol| symbol.st_shndx == SHN_UNDEF);
        Some(imports.any(|symbol| name(symbol.st_name as usize).starts_with(b"GOMP_")))
    }
}
