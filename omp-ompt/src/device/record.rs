//! Trace records, as Rust tools see them and as they lie in a buffer.

use std::ffi::{c_int, c_uint};

use super::event_numbered;
use super::values::MapArrays;
use crate::abi::ToC;
use crate::*;

/// One entry of a device's trace. Times are on the device's clock: see [`Device::seconds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRecord {
    /// When it started.
    pub start: u64,
    /// When it ended; the same as `start` for something that takes no time.
    pub end: u64,
    /// Tells the host threads apart.
    pub thread: u64,
    /// The construct's word as its begin event left it, or else a unique number. Zero outside constructs.
    pub target: u64,
    /// Where the program asked for it. A kernel's record has none; its construct's has.
    pub codeptr: CodePtr,
    /// What happened.
    pub what: Traced,
}

/// What a [`TraceRecord`] describes. An `operation` is the word of the matching event, or else a unique number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of the matching events")]
pub enum Traced {
    /// A construct begins or ends.
    Target { construct: TargetConstruct, endpoint: Endpoint, device_num: i32, task: u64 },
    /// A construct maps an item.
    Map(MapItem),
    /// Something is done to device memory.
    DataOp { operation: u64, op: DataOp },
    /// A kernel runs.
    Submit { operation: u64, requested_teams: u32, granted_teams: u32 },
}

impl Traced {
    pub(super) fn event(&self) -> Events {
        match self {
            Self::Target { .. } => Events::TARGET,
            Self::Map(_) => Events::TARGET_MAP,
            Self::DataOp { .. } => Events::TARGET_DATA_OP,
            Self::Submit { .. } => Events::TARGET_SUBMIT,
        }
    }
}

/// `ompt_record_ompt_t`.
#[repr(C)]
pub(super) struct RawRecord {
    number: c_uint,
    time: u64,
    thread: u64,
    target: u64,
    body: Body,
}

const _: () = assert!(size_of::<usize>() != 8 || size_of::<RawRecord>() == 104);

#[repr(C)]
union Body {
    target: RawTarget,
    map: RawMap,
    data_op: RawDataOp,
    submit: RawSubmit,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct RawTarget {
    kind: c_uint,
    endpoint: c_uint,
    device: c_int,
    task: u64,
    target: u64,
    codeptr: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct RawMap {
    target: u64,
    arrays: MapArrays,
    codeptr: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct RawDataOp {
    operation: u64,
    kind: c_uint,
    from: usize,
    from_device: c_int,
    to: usize,
    to_device: c_int,
    bytes: usize,
    end: u64,
    codeptr: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct RawSubmit {
    operation: u64,
    requested_teams: c_uint,
    granted_teams: c_uint,
    end: u64,
}

/// What the arrays of a map record with one item point to.
#[repr(C)]
pub(super) struct RawItem {
    host: usize,
    device: usize,
    bytes: usize,
    flags: c_uint,
}

impl RawRecord {
    /// `number` is the record's type. A map record keeps its item in `spare`.
    ///
    /// # Safety
    /// For a map record, `spare` is writable.
    pub unsafe fn new(number: usize, record: &TraceRecord, spare: *mut RawItem) -> Self {
        let TraceRecord { start, end, thread, target, codeptr, what } = *record;
        let codeptr = codeptr.to_c();
        let body = match what {
            Traced::Target { construct, endpoint, device_num: device, task } => {
                let (kind, endpoint) = (construct.to_c(), endpoint.to_c());
                Body { target: RawTarget { kind, endpoint, device, task, target, codeptr } }
            }
            // SAFETY: the caller's promise.
            Traced::Map(MapItem { host, device, bytes, flags }) => unsafe {
                spare.write(RawItem { host, device, bytes, flags: flags.bits() });
                let RawItem { host, device, bytes, flags } = &*spare;
                Body { map: RawMap { target, arrays: MapArrays { count: 1, host, device, bytes, flags }, codeptr } }
            },
            Traced::DataOp { operation, op } => {
                let DeviceAddress { address: from, device: from_device } = op.source;
                let DeviceAddress { address: to, device: to_device } = op.destination;
                let (kind, bytes) = (op.kind_to_c(), op.bytes);
                Body { data_op: RawDataOp { operation, kind, from, from_device, to, to_device, bytes, end, codeptr } }
            }
            Traced::Submit { operation, requested_teams, granted_teams } => {
                Body { submit: RawSubmit { operation, requested_teams, granted_teams, end } }
            }
        };
        Self { number: number as c_uint, time: start, thread, target, body }
    }

    /// Adds what the record says to `list`: an entry for each map item, and none if it is of an unknown kind.
    ///
    /// # Safety
    /// A device wrote the record, and its buffer has not been given back.
    pub unsafe fn decode(&self, list: &mut Vec<TraceRecord>) -> Option<()> {
        let Self { time: start, thread, target, .. } = *self;
        let mut add = |end, codeptr, what| {
            list.push(TraceRecord { start, end, thread, target, codeptr: CodePtr::new(codeptr, None), what });
        };
        // SAFETY: the number says which member is set, and a map record's arrays last as long as its buffer.
        unsafe {
            match event_numbered(self.number as usize)? {
                Events::TARGET => {
                    let RawTarget { kind, endpoint, device, task, codeptr, .. } = self.body.target;
                    let (construct, endpoint) = (TargetConstruct::from_c(kind)?, Endpoint::from_raw(endpoint)?);
                    add(start, codeptr, Traced::Target { construct, endpoint, device_num: device, task });
                }
                Events::TARGET_MAP => {
                    let RawMap { arrays, codeptr, .. } = self.body.map;
                    arrays.items().for_each(|item| add(start, codeptr, Traced::Map(item)));
                }
                Events::TARGET_DATA_OP => {
                    let raw = self.body.data_op;
                    let op = DataOp::from_c(raw.kind, (raw.from, raw.from_device), (raw.to, raw.to_device), raw.bytes)?;
                    add(raw.end, raw.codeptr, Traced::DataOp { operation: raw.operation, op });
                }
                Events::TARGET_SUBMIT => {
                    let RawSubmit { operation, requested_teams, granted_teams, end } = self.body.submit;
                    add(end, 0, Traced::Submit { operation, requested_teams, granted_teams });
                }
                _ => return None,
            }
        }
        Some(())
    }
}
