//! Passes events on to a C tool's callbacks.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use super::{entry_points, registry};
use crate::abi::{StartResult, ToC, callback_number, signature};
#[cfg(feature = "offload")]
use crate::device::send::{Callbacks, SendToC};
use crate::runtime::Event;
use crate::table::event_table;
use crate::*;

/// A tool written against the C interface, as found by [`discover`](super::discover). It never unwinds.
pub struct CTool {
    start: &'static StartResult,
}

impl CTool {
    /// # Safety
    /// `start` came from an `ompt_start_tool` whose library stays loaded.
    pub(crate) unsafe fn new(start: NonNull<StartResult>, runtime: &'static dyn Runtime) -> Self {
        registry::bind(runtime);
        // SAFETY: a tool has to keep its start result until it is finalized, and nothing reads it after that.
        Self { start: unsafe { start.as_ref() } }
    }
}

/// Calls the event's C callback if it is set, and gives its result.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        registry::callback(const { callback_number($name::BIT) }).map(|address| {
            // SAFETY: the tool set this address for this event, so it has the event's signature. The arguments
            // borrow from the event, which outlives the call.
            unsafe { transmute::<NonNull<c_void>, signature::$name>(address)($($argument),*) }
        })
    };
}

macro_rules! forward_events {
    (direct {$(
        $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    )*} custom $custom:tt device {$(
        $(#[$device_doc:meta])* $_number:literal $_bit:ident $device_method:ident $device_event:ident $(<$_life:lifetime>)?
        { $($_fields:tt)* }
    )*}) => {
        $(
            #[inline]
            fn $method(&self, _: &Inquiry, e: &$name) {
                call!($name($(e.$field.to_c()),*));
            }
        )*
        $(
            // Without that feature no offload library can connect, so these never happen.
            #[cfg(feature = "offload")]
            fn $device_method(&self, rt: &Inquiry, e: &$device_event) {
                e.send(Callbacks { get: &registry::callback, unique_id: &|| rt.unique_id() });
            }
        )*
    };
}

impl OmptTool for CTool {
    fn events(&self) -> Events {
        registry::events()
    }

    fn initialize(&self, rt: &Inquiry) -> bool {
        let Some(initialize) = self.start.initialize else { return false };
        let host_device = entry_points::int(rt.num_devices());
        registry::attach();
        // SAFETY: this is the call that the tool asked for by returning its start result.
        let accepted = unsafe { initialize(entry_points::lookup, host_device, &self.start.tool_data) } != 0;
        if accepted {
            registry::set_reporting(true)
        } else {
            registry::detach()
        }
        accepted
    }

    fn finalize(&self) {
        registry::set_reporting(false);
        if let Some(finalize) = self.start.finalize {
            // SAFETY: as in `initialize`.
            unsafe { finalize(&self.start.tool_data) };
        }
        registry::detach();
    }

    event_table!(forward_events);

    fn control_tool(&self, _: &Inquiry, e: &ControlTool) {
        if let Some(reply) = call!(ControlTool(e.command.0, e.modifier, e.arg, e.codeptr.to_c())) {
            e.reply.set(ControlReply(reply));
        }
    }

    #[inline]
    fn dependences(&self, _: &Inquiry, e: &Dependences) {
        let count: c_int = entry_points::int(e.dependences.len());
        call!(Dependences(e.task, e.dependences.as_ptr().cast(), count));
    }

    #[inline]
    fn dispatch(&self, _: &Inquiry, e: &Dispatch) {
        let (kind, instance) = e.item.as_c();
        call!(Dispatch(e.region, e.task, kind, instance));
    }

    fn error(&self, _: &Inquiry, e: &Error) {
        // Tools print the message with `%s`, though they are given its length.
        let terminated = format!("{}\0", e.message);
        call!(Error(e.severity.to_c(), terminated.as_ptr().cast(), e.message.len(), e.codeptr.to_c()));
    }
}
