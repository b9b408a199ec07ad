//! How gcc describes the NVIDIA code of a program or shared library.

use std::ffi::{CStr, c_char};

use omp_abi::{gcc, list};

use crate::descriptor::between;
use crate::library::{Code, Entry, EntryKind, Image, Library, Ptx};
use crate::loader::Object;

/// In a variable's size, it marks one that is `link`.
pub const LINK: usize = 1 << (usize::BITS - 1);

/// `__OFFLOAD_TABLE__`. The image has its entries in the same order.
#[repr(C)]
struct HostTables {
    kernels: [*const usize; 2],
    /// An address and a size for each.
    variables: [*const [usize; 2]; 2],
    /// This is there from version 3.
    indirect_functions: [*const usize; 2],
}

/// `nvptx_tdata`. From version 2 a word of requirements comes before it.
#[repr(C)]
struct Description {
    parts: *const Part,
    part_count: u32,
    variables: *const *const c_char,
    variable_count: u32,
    kernels: *const KernelName,
    kernel_count: u32,
}

#[repr(C)]
struct Part {
    text: *const u8,
    size: usize,
}

#[repr(C)]
struct KernelName {
    name: *const c_char,
    _openacc_dimensions: [u16; 3],
}

/// # Safety
/// The image is registered, and of version 1 to 3.
pub unsafe fn read(image: &gcc::Image) -> Library {
    let (version, tables) = (image.version(), image.host_tables as *const HostTables);
    // SAFETY: the records are laid out as above, and hold arrays of the given lengths, and C strings.
    unsafe {
        let description = &*(image.data as *const usize).add(usize::from(version >= 2)).cast::<Description>();
        let entry = |name, host, kind| Entry { name: CStr::from_ptr(name).to_owned(), host, kind };
        let kernels = between((*tables).kernels).iter().zip(list(description.kernels, description.kernel_count));
        let variables =
            between((*tables).variables).iter().zip(list(description.variables, description.variable_count));
        let kernels = kernels.map(|(&host, kernel)| entry(kernel.name, host, EntryKind::Kernel));
        let variables = variables.map(|(&[host, size], &name)| {
            entry(name, host, if size & LINK == 0 { EntryKind::Variable(size) } else { EntryKind::Link(size & !LINK) })
        });
        let originals = list(description.parts, description.part_count);
        let parts = originals.iter().map(|part| list(part.text, part.size).into()).collect();
        let indirect_functions = if version >= 3 { between((*tables).indirect_functions).into() } else { Vec::new() };
        let code = Image {
            code: Code::Ptx(Ptx { parts, version, indirect_functions }),
            host_address: originals.first().map_or(0, |part| part.text.addr()),
            size: originals.iter().map(|part| part.size).sum(),
        };
        Library::new(image.data, Object::at(image.data), vec![code], kernels.chain(variables).collect())
    }
}
