//! How clang describes the device code of a program or shared library.

use std::ffi::{CStr, c_char};

use omp_abi::image::ImageKind;
use omp_abi::list;

use crate::device;
use crate::library::{self, Code, Entry, EntryKind, Image, Library};
use crate::loader::Object;

/// `__tgt_bin_desc`.
#[repr(C)]
pub struct Descriptor {
    image_count: i32,
    images: *const RawImage,
    entries: [*const RawEntry; 2],
}

#[repr(C)]
struct RawImage {
    bytes: [*const u8; 2],
    _entries: [*const RawEntry; 2],
}

/// `__tgt_offload_entry`.
#[repr(C)]
struct RawEntry {
    _reserved: u64,
    _version: u16,
    language: u16,
    flags: u32,
    address: usize,
    name: *const c_char,
    size: usize,
    data: u64,
    _auxiliary: usize,
}

impl RawEntry {
    const OPENMP: u16 = 1;
    const INDIRECT: u32 = 0x08;
    const REQUIRES: u32 = 0x10;
    const VIRTUAL_TABLE: u32 = 0x20;

    fn decode(&self) -> Option<Entry> {
        let kind = match self.size {
            _ if self.address == 0 || self.flags & Self::REQUIRES != 0 => return None,
            size if self.flags & Self::VIRTUAL_TABLE != 0 => EntryKind::VirtualTable(size),
            _ if self.flags & Self::INDIRECT != 0 => EntryKind::Function,
            0 => EntryKind::Kernel,
            // SAFETY: the entry is a variable of this size.
            size if size == size_of::<usize>() && library::shares_memory() => unsafe {
                EntryKind::SharedVariable((self.address as *const usize).read_unaligned())
            },
            size => EntryKind::Variable(size),
        };
        // SAFETY: an entry's name is a C string.
        Some(Entry { name: unsafe { CStr::from_ptr(self.name) }.to_owned(), host: self.address, kind })
    }
}

impl Descriptor {
    pub fn images(&self) -> impl Iterator<Item = &[u8]> + Clone {
        // SAFETY: the compiler's descriptor gives its images, each by its two ends.
        unsafe { list(self.images, self.image_count).iter().map(|image| between(image.bytes)) }
    }

    fn entries(&self) -> impl Iterator<Item = &RawEntry> {
        // SAFETY: it gives its entries in the same way.
        unsafe { between(self.entries) }.iter().filter(|entry| entry.language == RawEntry::OPENMP)
    }

    /// What the library is known by.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn object(&self) -> Option<Object> {
        Object::at(self.key())
    }

    pub fn register(&self) {
        self.entries().filter(|entry| entry.flags == RawEntry::REQUIRES).for_each(|entry| library::require(entry.data));
        let images: Vec<Image> = self.images().map(copy_image).collect();
        if !device::start_for(&images).is_empty() && !images.is_empty() {
            let entries = self.entries().filter_map(RawEntry::decode).collect();
            library::register(Library::new(self.key(), self.object(), images, entries));
        }
    }
}

fn copy_image(bytes: &[u8]) -> Image {
    let code = match ImageKind::of(bytes) {
        ImageKind::Cpu => Code::SharedObject(bytes.into()),
        ImageKind::Nvidia => Code::Cubin(bytes.into()),
        kind => Code::Unusable(kind),
    };
    Image { code, host_address: bytes.as_ptr().addr(), size: bytes.len() }
}

/// # Safety
/// These are the ends of an array.
pub unsafe fn between<'a, T>([start, end]: [*const T; 2]) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { list(start, end.addr().saturating_sub(start.addr()) / size_of::<T>()) }
}
