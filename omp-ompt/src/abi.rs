//! The C interface's types, and how event fields map to them. Both adapters use it.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use crate::*;

/// The address of a function whose type its name or number tells.
pub type FnAddress = *const c_void;
/// `ompt_function_lookup_t`.
pub type Lookup = unsafe extern "C" fn(*const c_char) -> FnAddress;
/// The type of `ompt_start_tool`.
pub type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *const StartResult;

/// `ompt_start_tool_result_t`.
#[repr(C)]
pub struct StartResult {
    pub(crate) initialize: Option<unsafe extern "C" fn(Lookup, c_int, *const Data) -> c_int>,
    pub(crate) finalize: Option<unsafe extern "C" fn(*const Data)>,
    pub(crate) tool_data: Data,
}

/// What `ompt_get_task_info` and `ompt_get_parallel_info` return when they have an answer.
pub const INFO_AVAILABLE: c_int = 2;

/// `ompt_data_t`, passed by value.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Instance {
    pub value: u64,
    pub ptr: *const c_void,
}

/// [`Dependence`], with a kind that has not been checked.
#[repr(C)]
pub struct RawDependence {
    pub variable: u64,
    pub kind: u32,
}

/// The number in `ompt_callbacks_t` of a single event.
#[inline]
pub const fn callback_number(event: Events) -> usize {
    event.bits().trailing_zeros() as usize
}

/// Calls `$then!` with the host entry points that a lookup function offers.
macro_rules! entry_point_table {
    ($then:ident) => {
        $then! {
            ompt_enumerate_states(c_int, *mut c_int, *mut *const c_char) -> c_int;
            ompt_enumerate_mutex_impls(c_int, *mut c_int, *mut *const c_char) -> c_int;
            ompt_set_callback(c_uint, FnAddress) -> c_uint;
            ompt_get_callback(c_uint, *mut FnAddress) -> c_int;
            ompt_get_thread_data() -> *const Data;
            ompt_get_state(*mut WaitId) -> c_uint;
            ompt_get_parallel_info(c_int, *mut *const Data, *mut c_int) -> c_int;
            ompt_get_task_info(c_int, *mut c_uint, *mut *const Data, *mut *const FrameCell, *mut *const Data, *mut c_int)
                -> c_int;
            ompt_get_task_memory(*mut usize, *mut usize, c_int) -> c_int;
            ompx_get_task_body() -> usize;
            ompx_set_relies_on_delivery(c_int) -> ();
            ompt_get_num_procs() -> c_int;
            ompt_get_proc_id() -> c_int;
            ompt_get_num_places() -> c_int;
            ompt_get_place_proc_ids(c_int, c_int, *mut c_int) -> c_int;
            ompt_get_place_num() -> c_int;
            ompt_get_partition_place_nums(c_int, *mut c_int) -> c_int;
            ompt_get_target_info(*mut u64, *mut u64, *mut u64) -> c_int;
            ompt_get_num_devices() -> c_int;
            ompt_get_unique_id() -> u64;
            ompt_finalize_tool() -> ();
        }
    };
}

pub(crate) use entry_point_table;

/// The type of each event's C callback, under the name of its struct.
pub mod signature {
    use std::ffi::{c_char, c_int, c_uint};

    use super::{Instance, RawDependence, ToC};
    use crate::*;

    macro_rules! direct_signatures {
        (direct {$(
            $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? {
                $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
            }
        )*} custom $custom:tt device $device:tt) => {
            $(pub type $name $(<$life>)? = unsafe extern "C" fn($(<$type as ToC>::Raw),*);)*
        };
    }

    crate::table::event_table!(direct_signatures);

    pub type ControlTool = unsafe extern "C" fn(u64, u64, usize, usize) -> c_int;
    pub type Dependences = unsafe extern "C" fn(*const Data, *const RawDependence, c_int);
    pub type Dispatch = unsafe extern "C" fn(*const Data, *const Data, c_uint, Instance);
    pub type Error = unsafe extern "C" fn(c_uint, *const c_char, usize, usize);
}

/// An event field that is one argument of the C callback.
pub trait ToC {
    type Raw;

    fn to_c(self) -> Self::Raw;
}

/// The way back, from another runtime's argument.
pub trait FromC<'a>: ToC + Sized {
    /// `None` for a value that OpenMP 5.2 does not define.
    ///
    /// # Safety
    /// A pointer must be null or valid for `'a`.
    unsafe fn from_c(raw: Self::Raw, spare: &'a Spare) -> Option<Self>;
}

/// Stands in, for one callback, where another runtime passes null for something that our events always have.
#[derive(Default)]
pub struct Spare {
    data: Data,
    frame: FrameCell,
}

macro_rules! conversions {
    ($($type:ty as $c_type:ty: |$value:ident| $to:expr, |$raw:ident, $spare:pat_param| $from:expr;)*) => {$(
        #[allow(clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]
        impl<'a> ToC for $type {
            type Raw = $c_type;

            #[inline]
            fn to_c(self) -> $c_type {
                let $value = self;
                $to
            }
        }

        impl<'a> FromC<'a> for $type {
            #[inline]
            unsafe fn from_c($raw: $c_type, $spare: &'a Spare) -> Option<Self> {
                $from
            }
        }
    )*};
}

conversions! {
    u64 as u64: |count| count, |raw, _| Some(raw);
    usize as c_uint: |count| count.try_into().unwrap_or(c_uint::MAX), |raw, _| Some(raw as usize);
    bool as c_int: |truth| truth.into(), |raw, _| Some(raw != 0);
    WaitId as u64: |id| id.0, |raw, _| Some(WaitId(raw));
    CodePtr as usize: |code| code.address.unwrap_or(0), |raw, _| Some(CodePtr::new(raw, None));
    // An implementation that we have no name for is no reason to drop the event.
    MutexImpl as c_uint: |kind| kind as c_uint, |raw, _| Some(Self::from_raw(raw).unwrap_or(Self::None));
    // SAFETY: the pointer is null or valid, as the caller of `from_c` promises.
    Option<&'a Data> as *const Data: |data| data.map_or(ptr::null(), ptr::from_ref), |raw, _| Some(unsafe { raw.as_ref() });
    // SAFETY: as above.
    &'a Data as *const Data: |data| data, |raw, spare| Some(unsafe { raw.as_ref() }.unwrap_or(&spare.data));
    // SAFETY: as above.
    &'a FrameCell as *const FrameCell: |cell| cell, |raw, spare| Some(unsafe { raw.as_ref() }.unwrap_or(&spare.frame));
}

macro_rules! numeric_conversions {
    (enums: $($enum:ty),*; flags: $($flags:ty),*) => {
        conversions! {
            $($enum as c_uint: |variant| variant as c_uint, |raw, _| Self::from_raw(raw);)*
            $($flags as c_uint: |flags| flags.bits(), |raw, _| Some(Self::from_bits_retain(raw));)*
        }
    };
}

numeric_conversions! {
    enums: ThreadKind, Endpoint, TaskStatus, WorkKind, SyncKind, MutexKind, Severity;
    flags: TaskFlags, ParallelFlags, CancelFlags, SyncHint
}

impl WorkItem {
    /// The `kind` and `instance` arguments of the C callback. The instance of a chunk points into `self`.
    #[inline]
    pub(crate) fn as_c(&self) -> (c_uint, Instance) {
        let pointer_to = |chunk: &Chunk| Instance { ptr: ptr::from_ref(chunk).cast() };
        match self {
            Self::Iteration(number) => (1, Instance { value: *number }),
            Self::Section(address) => (2, Instance { ptr: ptr::without_provenance(*address) }),
            Self::LoopChunk(chunk) => (3, pointer_to(chunk)),
            Self::TaskloopChunk(chunk) => (4, pointer_to(chunk)),
            Self::DistributeChunk(chunk) => (5, pointer_to(chunk)),
        }
    }

    /// # Safety
    /// The arguments are those of a running `ompt_callback_dispatch`.
    pub(crate) unsafe fn from_c(kind: c_uint, instance: Instance) -> Option<Self> {
        // SAFETY: `kind` says which member is set, and a chunk lasts for the callback.
        unsafe {
            let chunk = || instance.ptr.cast::<Chunk>().as_ref().copied();
            match kind {
                1 => Some(Self::Iteration(instance.value)),
                2 => Some(Self::Section(instance.ptr.addr())),
                3 => chunk().map(Self::LoopChunk),
                4 => chunk().map(Self::TaskloopChunk),
                5 => chunk().map(Self::DistributeChunk),
                _ => None,
            }
        }
    }
}
