//! Turns device events into calls of C callbacks.
//!
//! Where both forms of a callback are set, only the newer is called. The older has no end for an operation, and takes
//! identifiers that the runtime makes up.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ptr::{NonNull, null};

use smallvec::SmallVec;

use super::{older_number, signature};
use crate::abi::{ToC, callback_number};
use crate::runtime::Event;
use crate::*;

/// A set of C callbacks.
#[derive(Clone, Copy)]
pub struct Callbacks<'a> {
    /// The callback with a number in `ompt_callbacks_t`. It must have that number's signature.
    pub(crate) get: &'a dyn Fn(usize) -> Option<NonNull<c_void>>,
    pub(crate) unique_id: &'a dyn Fn() -> u64,
}

impl Callbacks<'_> {
    /// Gives a construct or an operation its id, for the older callbacks.
    fn identify(&self, word: &Data) -> u64 {
        if word.get() == 0 {
            word.set((self.unique_id)());
        }
        word.get()
    }
}

/// A device event.
pub trait SendToC: Event {
    /// Calls the event's callback, if it is set.
    #[doc(hidden)]
    fn send(&self, to: Callbacks);
}

/// Calls a callback, and says whether it was set.
macro_rules! call {
    ($to:ident.$name:ident($($argument:expr),*)) => {
        call!($to, callback_number(Self::BIT), $name($($argument),*))
    };
    ($to:ident.older.$name:ident($($argument:expr),*)) => {
        call!($to, older_number(Self::BIT), $name($($argument),*))
    };
    ($to:ident, $number:expr, $name:ident($($argument:expr),*)) => {
        if let Some(address) = ($to.get)($number) {
            // SAFETY: the callback has its number's signature. The arguments outlive the call.
            unsafe { transmute::<NonNull<c_void>, signature::$name>(address)($($argument),*) };
            true
        } else {
            false
        }
    };
}

impl SendToC for DeviceInitialize<'_> {
    fn send(&self, to: Callbacks) {
        let (handle, lookup) = self.device.to_c();
        let documentation = self.documentation.map_or(null(), CStr::as_ptr);
        call!(to.DeviceInitialize(self.device_num, self.kind.as_ptr(), handle, lookup, documentation));
    }
}

impl SendToC for DeviceFinalize {
    fn send(&self, to: Callbacks) {
        call!(to.DeviceFinalize(self.device_num));
    }
}

impl SendToC for DeviceLoad<'_> {
    fn send(&self, to: Callbacks) {
        let Self { device_num, address_in_file, bytes, host_address, device_address, module, .. } = *self;
        let file = self.file.map_or(null(), CStr::as_ptr);
        let offset = self.offset_in_file.map_or(-1, u64::cast_signed);
        let address_in_file = address_in_file.unwrap_or(usize::MAX);
        call!(to.DeviceLoad(device_num, file, offset, address_in_file, bytes, host_address, device_address, module));
    }
}

impl SendToC for DeviceUnload {
    fn send(&self, to: Callbacks) {
        call!(to.DeviceUnload(self.device_num, self.module));
    }
}

/// A C tool gets its trace through the callbacks that it gave `ompt_start_trace`.
impl SendToC for DeviceTrace<'_> {
    fn send(&self, _: Callbacks) {}
}

impl SendToC for Target<'_> {
    fn send(&self, to: Callbacks) {
        let (kind, endpoint, codeptr) = (self.construct.to_c(), self.endpoint.to_c(), self.codeptr.to_c());
        if !call!(to.Target(kind, endpoint, self.device_num, self.task, self.target_task, self.target, codeptr)) {
            let id = to.identify(self.target);
            call!(to.older.OlderTarget(kind, endpoint, self.device_num, self.task, id, codeptr));
        }
    }
}

impl SendToC for TargetDataOp<'_> {
    fn send(&self, to: Callbacks) {
        let Self { endpoint, target_task, target, operation, op, codeptr } = *self;
        let (kind, bytes, codeptr) = (op.kind_to_c(), op.bytes, codeptr.to_c());
        let (from, from_device, into, into_device) =
            (op.source.address, op.source.device, op.destination.address, op.destination.device);
        let end = endpoint.to_c();
        if call!(to.TargetDataOp(
            end,
            target_task,
            target,
            operation,
            kind,
            from,
            from_device,
            into,
            into_device,
            bytes,
            codeptr
        )) {
            return;
        }
        // The older form has one call. For an allocation it comes last, when there is an address to report.
        if endpoint != if op.kind == DataOpKind::Alloc { Endpoint::Begin } else { Endpoint::End } {
            let id = to.identify(operation);
            call!(to.older.OlderDataOp(target.get(), id, kind, from, from_device, into, into_device, bytes, codeptr));
        }
    }
}

impl SendToC for TargetSubmit<'_> {
    fn send(&self, to: Callbacks) {
        let Self { endpoint, target, operation, requested_teams } = *self;
        if !call!(to.TargetSubmit(endpoint.to_c(), target, operation, requested_teams)) && endpoint != Endpoint::End {
            let id = to.identify(operation);
            call!(to.older.OlderSubmit(target.get(), id, requested_teams));
        }
    }
}

impl SendToC for TargetMap<'_> {
    fn send(&self, to: Callbacks) {
        let column = |field: fn(&MapItem) -> usize| self.items.iter().map(field).collect::<SmallVec<[_; 16]>>();
        let columns = [column(|item| item.host), column(|item| item.device), column(|item| item.bytes)];
        let flags: SmallVec<[_; 16]> = self.items.iter().map(|item| item.flags.bits()).collect();
        let [host, device, bytes] = columns.each_ref().map(|column| column.as_ptr());
        let (count, codeptr) = (self.items.len().to_c(), self.codeptr.to_c());
        if !call!(to.TargetMap(self.target, count, host, device, bytes, flags.as_ptr(), codeptr)) {
            call!(to.older.OlderMap(self.target.get(), count, host, device, bytes, flags.as_ptr(), codeptr));
        }
    }
}
