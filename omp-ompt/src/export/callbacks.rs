//! The C callbacks that turn another runtime's arguments into events.
//!
//! An event with a value that OpenMP 5.2 does not define is dropped. Both ends of a scope carry the same kind, so
//! the stream stays balanced.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

use smallvec::SmallVec;

use super::{HOST, TOOL};
use crate::abi::{FnAddress, FromC, Instance, RawDependence, Spare, ToC, signature};
use crate::device::receive::{self, Receiver};
use crate::runtime::Event;
use crate::table::event_table;
use crate::*;

#[inline]
fn deliver<E: Event>(event: impl FnOnce() -> Option<E>) {
    if let (Some(tool), Some(host)) = (TOOL.get(), HOST.get())
        && host.wants(E::BIT)
        && let Some(event) = event()
    {
        event.deliver(&**tool, &Inquiry::new(host));
    }
}

/// Leads device events to the exported tool.
struct Exported;

impl Receiver for Exported {
    fn deliver<E: Event>(event: impl FnOnce() -> Option<E>) {
        deliver(event);
    }
}

macro_rules! define_direct_callbacks {
    (direct {$(
        $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    )*} custom $custom:tt device $device:tt) => {$(
        unsafe extern "C" fn $method $(<$life>)? ($($field: <$type as ToC>::Raw),*) {
            let spare = Spare::default();
            // SAFETY: the runtime's pointers are null or last for the callback.
            deliver(|| unsafe { Some($name::new($(FromC::from_c($field, &spare)?),*)) });
        }
    )*};
}

event_table!(define_direct_callbacks);

macro_rules! define_callback_for {
    (direct $direct:tt custom $custom:tt device $device:tt) => {
        define_callback_for!($direct $custom);
    };
    ($({$(
        $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? { $($fields:tt)* }
    )*})*) => {
        /// The C callback for a single event.
        pub fn callback_for(event: Events) -> FnAddress {
            match event {
                $($(Events::$bit => $method as signature::$name as FnAddress,)*)*
                _ => receive::callback_for::<Exported>(event),
            }
        }
    };
}

event_table!(define_callback_for);

unsafe extern "C" fn control_tool(command: u64, modifier: u64, arg: usize, codeptr: usize) -> c_int {
    let reply = Cell::new(ControlReply::NO_CALLBACK);
    deliver(|| Some(ControlTool::new(ControlCommand(command), modifier, arg, CodePtr::new(codeptr, None), &reply)));
    reply.get().0
}

unsafe extern "C" fn dependences(task: *const Data, list: *const RawDependence, count: c_int) {
    // SAFETY: the runtime passes `count` dependences.
    let list = unsafe { slice(list, count.try_into().unwrap_or(0)) };
    let known: SmallVec<[Dependence; 16]> = list
        .iter()
        .filter_map(|raw| Some(Dependence { variable: raw.variable, kind: DependenceKind::from_raw(raw.kind)? }))
        .collect();
    let spare = Spare::default();
    // SAFETY: the runtime's pointer is null or lasts for the callback.
    deliver(|| Some(Dependences::new(unsafe { FromC::from_c(task, &spare) }?, &known)));
}

unsafe extern "C" fn dispatch(region: *const Data, task: *const Data, kind: c_uint, instance: Instance) {
    let spare = Spare::default();
    // SAFETY: the runtime's pointers are null or last for the callback.
    deliver(|| unsafe {
        let item = WorkItem::from_c(kind, instance)?;
        Some(Dispatch::new(FromC::from_c(region, &spare)?, FromC::from_c(task, &spare)?, item))
    });
}

unsafe extern "C" fn error(severity: c_uint, message: *const c_char, length: usize, codeptr: usize) {
    // SAFETY: the runtime passes `length` bytes.
    let message = String::from_utf8_lossy(unsafe { slice(message.cast(), length) });
    deliver(|| Some(Error::new(Severity::from_raw(severity)?, &message, CodePtr::new(codeptr, None))));
}

/// # Safety
/// `start` is null, or points to `length` items that last for `'a`.
unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
