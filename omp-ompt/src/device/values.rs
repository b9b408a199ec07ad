//! Small values that device events carry.

use std::ffi::{c_int, c_uint};

use crate::{Data, DataOpKind, MapFlags, TargetKind};

/// A target construct (`ompt_target_t`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetConstruct {
    /// Which one.
    pub kind: TargetKind,
    /// Whether it has a `nowait` clause.
    pub nowait: bool,
}

impl TargetConstruct {
    const NOWAIT: c_uint = 8;

    pub(super) fn to_c(self) -> c_uint {
        self.kind as c_uint + if self.nowait { Self::NOWAIT } else { 0 }
    }

    pub(super) fn from_c(raw: c_uint) -> Option<Self> {
        Some(Self { kind: TargetKind::from_raw(raw & !Self::NOWAIT)?, nowait: raw & Self::NOWAIT != 0 })
    }
}

/// The target construct that a thread is carrying out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetInfo {
    /// The device's number.
    pub device_num: i32,
    /// The construct's word.
    pub target: u64,
    /// The word of the data operation or kernel that is under way, or zero.
    pub operation: u64,
}

/// The tool's words for a construct that is under way. An offload library lends them to the runtime, for inquiries.
#[repr(C)]
pub struct TargetActivity {
    device_num: i32,
    /// The construct's word.
    pub target: Data,
    /// The current operation's.
    pub operation: Data,
}

impl TargetActivity {
    /// With both words at zero.
    pub fn new(device_num: i32) -> Self {
        Self { device_num, target: Data::new(), operation: Data::new() }
    }

    /// What a tool is told of the construct now.
    pub fn info(&self) -> TargetInfo {
        TargetInfo { device_num: self.device_num, target: self.target.get(), operation: self.operation.get() }
    }
}

/// An address on a device or on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceAddress {
    /// The device's number. The host's is the number of devices.
    pub device: i32,
    /// The address there, or zero.
    pub address: usize,
}

impl DeviceAddress {
    /// The address for the side that an operation does not have.
    pub const NONE: Self = Self { device: -1, address: 0 };
}

/// Something done to device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataOp {
    /// What is done.
    pub kind: DataOpKind,
    /// Whether it may go on after its end event.
    pub asynchronous: bool,
    /// What is copied or freed, or the host's side of an allocation or association.
    pub source: DeviceAddress,
    /// What is written, allocated or associated. An allocation has its address only at its end.
    pub destination: DeviceAddress,
    /// How many bytes.
    pub bytes: usize,
}

impl DataOp {
    const ASYNCHRONOUS: c_uint = 16;

    /// An operation that is complete at its end event.
    pub fn new(kind: DataOpKind, source: DeviceAddress, destination: DeviceAddress, bytes: usize) -> Self {
        Self { kind, asynchronous: false, source, destination, bytes }
    }

    /// The `ompt_target_data_op_t`.
    pub(super) fn kind_to_c(&self) -> c_uint {
        self.kind as c_uint + if self.asynchronous { Self::ASYNCHRONOUS } else { 0 }
    }

    pub(super) fn from_c(kind: c_uint, from: (usize, c_int), to: (usize, c_int), bytes: usize) -> Option<Self> {
        let [source, destination] = [from, to].map(|(address, device)| DeviceAddress { device, address });
        let asynchronous = kind & Self::ASYNCHRONOUS != 0;
        Some(Self { kind: DataOpKind::from_raw(kind & !Self::ASYNCHRONOUS)?, asynchronous, source, destination, bytes })
    }
}

/// One item of a `map` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MapItem {
    /// Where it starts on the host.
    pub host: usize,
    /// Where it starts on the device; zero if it is not there.
    pub device: usize,
    /// Its size.
    pub bytes: usize,
    /// Its map type and modifiers.
    pub flags: MapFlags,
}

/// Map items as C passes them: a count, and an array for each field.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct MapArrays {
    pub count: c_uint,
    pub host: *const usize,
    pub device: *const usize,
    pub bytes: *const usize,
    pub flags: *const c_uint,
}

impl MapArrays {
    /// # Safety
    /// Each array is null, or has `count` elements for as long as the result is used.
    pub unsafe fn items(self) -> impl Iterator<Item = MapItem> {
        unsafe fn at<T: Copy + Default>(array: *const T, index: usize) -> T {
            // SAFETY: the promise of the caller of `items`.
            if array.is_null() { T::default() } else { unsafe { *array.add(index) } }
        }
        // SAFETY: the caller's promise.
        (0..self.count as usize).map(move |index| unsafe {
            let flags = MapFlags::from_bits_retain(at(self.flags, index));
            MapItem { host: at(self.host, index), device: at(self.device, index), bytes: at(self.bytes, index), flags }
        })
    }
}
