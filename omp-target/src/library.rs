//! The parts of the program that have device code: the executable, and shared libraries, which come and go.
#![forbid(unsafe_code)]

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

use omp_abi::image::ImageKind;
use parking_lot::Mutex;

use crate::backend::Cause;
use crate::loader::Object;
use crate::{device, host};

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
    /// A class's table of this many bytes. The image's symbol is a variable that holds its address.
    VirtualTable(usize),
    /// One of gcc's `link` variables, of this size. The image's symbol is a pointer to its mapping.
    Link(usize),
}

/// The code for one kind of device.
pub struct Image {
    pub code: Code,
    /// Where the original lies in memory.
    pub host_address: usize,
    pub size: usize,
}

pub enum Code {
    /// clang's, for a CPU.
    SharedObject(Box<[u8]>),
    /// clang's, for one generation of NVIDIA's GPUs.
    Cubin(Box<[u8]>),
    /// gcc's, for any of them.
    Ptx(Ptx),
    /// gcc's code for the host.
    Host,
    Unusable(ImageKind),
}

#[derive(Default)]
pub struct Ptx {
    /// The texts to link. Each ends in a zero.
    pub parts: Vec<Box<[u8]>>,
    /// As [`omp_abi::gcc::Image::version`] gives it.
    pub version: u32,
    /// The host addresses of the functions that may be called through pointers, in the order of the image's own table.
    pub indirect_functions: Vec<usize>,
}

/// A copy of what one part of the program registered, so that a device can load it while that part is being unloaded.
pub struct Library {
    /// Later libraries have higher ones.
    pub id: u64,
    /// An address of its own.
    key: usize,
    pub file: CString,
    pub is_program: bool,
    /// What the loader added to its file's addresses.
    pub base: usize,
    pub images: Vec<Image>,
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

/// The library that an address of the program's code lies in. Asking the loader could deadlock under a device's lock.
pub fn nearest_below(address: usize) -> Option<Arc<Library>> {
    LIBRARIES.lock().iter().filter(|library| library.base < address).max_by_key(|library| library.base).cloned()
}

pub fn register(mut library: Library) {
    let mut libraries = LIBRARIES.lock();
    if libraries.iter().all(|known| known.key != library.key) {
        library.id = newest() + 1;
        NEWEST.store(library.id, Relaxed);
        libraries.push(Arc::new(library));
    }
}

pub fn unregister(key: usize) {
    let Some(library) = LIBRARIES.lock().extract_if(.., |library| library.key == key).next() else { return };
    library.is_registered.store(false, Relaxed);
    device::all().iter().for_each(|device| device.unload(&library));
}

impl Library {
    pub fn new(key: usize, object: Option<Object>, images: Vec<Image>, entries: Vec<Entry>) -> Self {
        Self {
            id: 0,
            key,
            is_program: object.as_ref().is_some_and(Object::is_program),
            base: object.as_ref().map_or(0, |object| object.base),
            file: object.map(|object| object.path).unwrap_or_default(),
            images,
            entries,
            is_registered: AtomicBool::new(true),
        }
    }

    /// Whether it is gcc's, and for the other kind of device. gcc registers each kind of code apart.
    pub fn is_not_for(&self, is_cpu: bool) -> bool {
        self.images.iter().any(|image| matches!((&image.code, is_cpu), (Code::Ptx(_), true) | (Code::Host, false)))
    }

    /// Why a device has found no image that it can load.
    pub fn mismatch(&self) -> Cause {
        let cause = |image: &Image| match image.code {
            Code::Unusable(ImageKind::OtherGpu) => Some("it is GPU code that only LLVM's libomptarget can run"),
            Code::Unusable(_) => None,
            _ => Some("it is for another kind of device than the program's first code, which chose the devices"),
        };
        self.images.iter().find_map(cause).unwrap_or("it is damaged, or for another processor").into()
    }

    /// [`unregister`] clears this before it takes each device's lock. So a device that finds it set, under its lock,
    /// will yet be told to unload the library.
    pub fn is_registered(&self) -> bool {
        self.is_registered.load(Relaxed)
    }
}
