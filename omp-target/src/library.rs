//! The parts of the program that have device code: the executable, and shared libraries, which come and go.

use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

use omp_abi::image::ImageKind;
use omp_abi::list;
use parking_lot::Mutex;

use crate::loader::Object;
use crate::{device, host};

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

    pub fn object(&self) -> Option<Object> {
        Object::at(std::ptr::from_ref(self).addr())
    }
}

/// # Safety
/// These are the ends of an array.
unsafe fn between<'a, T>([start, end]: [*const T; 2]) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { list(start, end.addr().saturating_sub(start.addr()) / size_of::<T>()) }
}

/// Something that the host and the image both have.
pub struct Entry {
    pub name: CString,
    pub host: usize,
    pub kind: EntryKind,
}

pub enum EntryKind {
    /// A target region. Its host address only identifies it.
    Kernel,
    /// A `declare target` variable of this size.
    Variable(usize),
    /// Under unified shared memory, the image has a pointer in place of each variable. This is its value.
    SharedVariable(usize),
    /// A function that may be called through a pointer. The image's symbol is a variable that holds its address.
    Function,
}

/// A copy of what one part of the program registered, so that a device can load it while that part is being unloaded.
pub struct Library {
    /// Later libraries have higher ones.
    pub id: u64,
    descriptor: usize,
    pub file: CString,
    pub is_program: bool,
    /// The code, or why there is none that will do.
    pub image: Result<Box<[u8]>, &'static str>,
    /// Where the original image lies in memory, and what its file calls that address.
    pub host_address: usize,
    pub address_in_file: usize,
    pub entries: Vec<Entry>,
    is_registered: AtomicBool,
}

static LIBRARIES: Mutex<Vec<Arc<Library>>> = Mutex::new(Vec::new());
/// The newest library's id. It only tells devices when to look at the list, which its lock orders.
static NEWEST: AtomicU64 = AtomicU64::new(0);
/// The clauses of the program's `requires` directives, or zero before the first. They never change after that.
static REQUIREMENTS: AtomicU64 = AtomicU64::new(0);

const UNIFIED_SHARED_MEMORY: u64 = 0x08;
/// The clauses on which all parts of a program must agree.
const MUST_AGREE: [(u64, &str); 3] =
    [(0x02, "reverse_offload"), (0x04, "unified_address"), (UNIFIED_SHARED_MEMORY, "unified_shared_memory")];

/// Whether the program requires `unified_shared_memory`.
#[inline]
pub fn shares_memory() -> bool {
    REQUIREMENTS.load(Relaxed) & UNIFIED_SHARED_MEMORY != 0
}

/// Notes the `requires` clauses of one source file.
pub fn require(clauses: u64) {
    let Err(earlier) = REQUIREMENTS.compare_exchange(0, clauses, Relaxed, Relaxed) else { return };
    if let Some((_, clause)) = MUST_AGREE.iter().find(|(bit, _)| clauses != 0 && (earlier ^ clauses) & bit != 0) {
        host::fatal(format_args!("`requires {clause}` must be in all source files that have device code, or in none."));
    }
}

#[inline]
pub fn newest() -> u64 {
    NEWEST.load(Relaxed)
}

/// The first library with a higher id.
pub fn after(id: u64) -> Option<Arc<Library>> {
    LIBRARIES.lock().iter().find(|library| library.id > id).cloned()
}

pub fn register(descriptor: &Descriptor) {
    descriptor.entries().filter(|entry| entry.flags == RawEntry::REQUIRES).for_each(|entry| require(entry.data));
    if device::all().is_empty() || descriptor.images().next().is_none() {
        return;
    }
    let mut library = Library::new(descriptor);
    let mut libraries = LIBRARIES.lock();
    library.id = newest() + 1;
    NEWEST.store(library.id, Relaxed);
    libraries.push(Arc::new(library));
}

pub fn unregister(descriptor: &Descriptor) {
    let address = std::ptr::from_ref(descriptor).addr();
    let Some(library) = LIBRARIES.lock().extract_if(.., |library| library.descriptor == address).next() else { return };
    library.is_registered.store(false, Relaxed);
    device::all().iter().for_each(|device| device.unload(&library));
}

impl Library {
    fn new(descriptor: &Descriptor) -> Self {
        let of_kind = |kind| descriptor.images().find(|image| ImageKind::of(image) == kind);
        let image = of_kind(ImageKind::Cpu).ok_or(match of_kind(ImageKind::Gpu) {
            Some(_) => "it is for a GPU, which only LLVM's libomptarget can drive",
            None => "it is damaged, or for another processor",
        });
        let (object, host_address) = (descriptor.object(), image.map_or(0, |image| image.as_ptr().addr()));
        Self {
            id: 0,
            descriptor: std::ptr::from_ref(descriptor).addr(),
            is_program: object.as_ref().is_some_and(Object::is_program),
            image: image.map(Box::from),
            host_address,
            address_in_file: host_address.wrapping_sub(object.as_ref().map_or(0, |object| object.base)),
            file: object.map(|object| object.path).unwrap_or_default(),
            entries: descriptor.entries().filter_map(Entry::new).collect(),
            is_registered: AtomicBool::new(true),
        }
    }

    /// [`unregister`] clears this before it takes each device's lock. So a device that finds it set, under its lock,
    /// will yet be told to unload the library.
    pub fn is_registered(&self) -> bool {
        self.is_registered.load(Relaxed)
    }
}

impl Entry {
    fn new(raw: &RawEntry) -> Option<Self> {
        let kind = match raw.size {
            _ if raw.address == 0 || raw.flags & (RawEntry::REQUIRES | RawEntry::VIRTUAL_TABLE) != 0 => return None,
            _ if raw.flags & RawEntry::INDIRECT != 0 => EntryKind::Function,
            0 => EntryKind::Kernel,
            // SAFETY: the entry is a variable of this size.
            size if size == size_of::<usize>() && shares_memory() => unsafe {
                EntryKind::SharedVariable((raw.address as *const usize).read_unaligned())
            },
            size => EntryKind::Variable(size),
        };
        // SAFETY: an entry's name is a C string.
        Some(Self { name: unsafe { CStr::from_ptr(raw.name) }.to_owned(), host: raw.address, kind })
    }
}
