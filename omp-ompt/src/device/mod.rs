//! Events about target devices, and device traces.
//!
//! An offload library is a shared library of its own, so its events cross the C interface to reach the runtime, which
//! passes them on like any other:
//!
//! ```text
//! offload library --send--> C callback --receive--> runtime --> Rust tool
//!                                                           `-> send --> C tool
//! ```

mod handle;
#[cfg(feature = "offload")]
mod link;
pub(crate) mod receive;
mod record;
#[cfg(feature = "offload")]
pub(crate) mod send;
mod signature;
#[cfg(feature = "offload")]
mod tracer;
mod values;

pub use handle::Device;
#[cfg(feature = "offload")]
pub use link::{Connect, OffloadHost, ToolLink, accept_offload_library};
pub use receive::Receiver;
pub use record::{TraceRecord, Traced};
#[cfg(feature = "offload")]
pub use send::SendToC;
#[cfg(feature = "offload")]
pub use tracer::Tracer;
pub use values::*;

use crate::Events;

/// The events that OpenMP 5.0 had under other numbers, without the tool's own identifiers.
const OLDER_FORMS: [(Events, usize); 4] =
    [(Events::TARGET, 8), (Events::TARGET_DATA_OP, 9), (Events::TARGET_SUBMIT, 10), (Events::TARGET_MAP, 22)];

/// The event that a number in `ompt_callbacks_t` stands for, in either form.
pub(crate) fn event_numbered(number: usize) -> Option<Events> {
    let older = OLDER_FORMS.iter().find(|(_, older)| *older == number).map(|(event, _)| *event);
    older.or_else(|| Events::from_bits(1u64.checked_shl(number.try_into().ok()?)?))
}

/// The number of an event's older form, or zero.
fn older_number(event: Events) -> usize {
    OLDER_FORMS.iter().find(|(listed, _)| *listed == event).map_or(0, |(_, number)| *number)
}

/// What a C tool must be sent for the sake of its older callbacks. They all need the id that a construct's begin makes.
pub(crate) fn needed_by_older_callbacks(is_set: impl Fn(usize) -> bool) -> Events {
    OLDER_FORMS.iter().filter(|(_, number)| is_set(*number)).map(|(event, _)| *event | Events::TARGET).collect()
}

impl Events {
    /// Devices start and stop, and code is loaded onto them and unloaded.
    pub const DEVICE: Self =
        Self::DEVICE_INITIALIZE.union(Self::DEVICE_FINALIZE).union(Self::DEVICE_LOAD).union(Self::DEVICE_UNLOAD);
    /// Target constructs, with their maps, data operations and kernels. These are what a device can trace.
    pub const OFFLOAD: Self =
        Self::TARGET.union(Self::TARGET_MAP).union(Self::TARGET_DATA_OP).union(Self::TARGET_SUBMIT);
}
