//! What our `libomptarget.so` offers our `libomp.so`, whose `GOMP_*` entry points have gcc's target constructs.

use std::ffi::{CStr, c_void};

use crate::entry::Caller;

/// The symbol of the offload library's [`Greet`].
pub const GREETING: &CStr = c"ompx_gcc_offload";

/// Takes [`crate::offload::VERSION`], and gives nothing for another.
pub type Greet = extern "C" fn(version: u32) -> Option<&'static Devices>;

/// The offload library's services.
#[repr(C)]
pub struct Devices {
    /// Starts the devices unless they have started, and says whether they are GPUs, or CPUs, as wanted.
    pub start: extern "C" fn(wants_gpus: bool) -> bool,
    /// Takes in NVIDIA code.
    pub register: unsafe extern "C" fn(&Image),
    /// Forgets it.
    pub unregister: extern "C" fn(&Image),
    /// Gives false for a region that has no code for its device.
    pub carry_out: unsafe extern "C" fn(&Construct) -> bool,
    /// Ends this thread's innermost `target data` construct.
    pub end_data: extern "C" fn(Caller),
}

/// The arguments of `GOMP_offload_register_ver`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Image {
    /// The version of libgomp's interface in the upper half, and that of the device's in the lower.
    pub versions: u32,
    /// The address of the ends of the host's tables of kernels and variables.
    pub host_tables: usize,
    /// `GOMP_DEVICE_*`.
    pub device_type: i32,
    /// The address of the code's description.
    pub data: usize,
}

impl Image {
    /// The device type of NVIDIA's GPUs.
    pub const NVIDIA: i32 = 5;
    /// That of AMD's.
    pub const AMD: i32 = 8;

    /// It is 1 for gcc 6 to 12, 2 for gcc 13, and 3 for gcc 14.
    pub fn version(&self) -> u32 {
        self.versions >> 16
    }
}

/// Which construct it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// `target`.
    Region,
    /// The start of `target data`.
    Data,
    /// `target enter data`.
    Enter,
    /// `target exit data`.
    Exit,
    /// `target update`.
    Update,
}

/// A target construct whose dependences are met.
#[repr(C)]
pub struct Construct {
    /// Where the program has it.
    pub caller: Caller,
    /// Which it is.
    pub kind: Kind,
    /// Its device's number. Only `target data` may name the host, so that its end finds it.
    pub device: i32,
    /// Whether it has a `nowait` clause.
    pub nowait: bool,
    /// Its list items.
    pub arrays: Arrays,
    /// What a region has besides.
    pub region: Region,
    /// What keeps the private variables alive. The library calls `release(owner)` once it is done with them.
    pub owner: *const c_void,
    /// See `owner`.
    pub release: Option<unsafe extern "C" fn(*const c_void)>,
}

/// The compiler's parallel arrays.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arrays {
    /// Their length.
    pub count: usize,
    /// The items' addresses, or values. `use_device_ptr` writes its results here.
    pub addresses: *mut usize,
    /// Their sizes. For a pointer, it is the offset of the array section that it leads to.
    pub sizes: *const usize,
    /// A [`kind`] in the low byte, and the logarithm of the alignment in the high one.
    pub kinds: *const u16,
}

/// The code and the clauses of a `target` construct.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Region {
    /// The host's version of it, which takes the array of addresses.
    pub function: usize,
    /// Zero leaves the number to the device.
    pub teams: u32,
    /// Zero sets none.
    pub thread_limit: u32,
}

/// `GOMP_MAP_*`, as far as OpenMP's constructs use them.
#[allow(missing_docs, reason = "the names are gcc's")]
pub mod kind {
    pub const ALLOC: u8 = 0;
    pub const TO: u8 = 1;
    pub const FROM: u8 = 2;
    pub const TOFROM: u8 = 3;
    pub const POINTER: u8 = 4;
    pub const TO_PSET: u8 = 5;
    pub const FORCE_PRESENT: u8 = 6;
    pub const DELETE: u8 = 7;
    pub const FIRSTPRIVATE: u8 = 12;
    pub const FIRSTPRIVATE_INT: u8 = 13;
    pub const USE_DEVICE_PTR: u8 = 14;
    pub const ZERO_LEN_ARRAY_SECTION: u8 = 15;
    pub const USE_DEVICE_PTR_IF_PRESENT: u8 = 16;
    pub const ALWAYS_TO: u8 = 17;
    pub const ALWAYS_TOFROM: u8 = 19;
    pub const RELEASE: u8 = 23;
    pub const STRUCT: u8 = 28;
    pub const ALWAYS_POINTER: u8 = 29;
    pub const POINTER_TO_ZERO_LENGTH_ARRAY_SECTION: u8 = 30;
    pub const DELETE_ZERO_LEN_ARRAY_SECTION: u8 = 31;
    pub const ATTACH: u8 = 80;
    pub const DETACH: u8 = 81;
    pub const ATTACH_ZERO_LENGTH_ARRAY_SECTION: u8 = 82;
    pub const STRUCT_UNORD: u8 = 92;
    pub const IMPLICIT_ALLOC: u8 = 96;
    pub const IMPLICIT_TOFROM: u8 = 99;
    pub const ALWAYS_PRESENT_TO: u8 = 149;
    pub const ALWAYS_PRESENT_TOFROM: u8 = 151;
}
