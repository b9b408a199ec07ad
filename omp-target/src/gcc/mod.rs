//! gcc's target constructs, which the runtime passes on once it has chosen a device and met their dependences.

mod host_code;
mod items;

use std::cell::Cell;
use std::mem::ManuallyDrop;

use omp_abi::entry::Caller;
use omp_abi::gcc::{self, Devices, Kind};

use crate::backend::{Convention, Launch};
use crate::clause::{self, Items, Loc, MapType};
use crate::construct::{Action, Construct, insist};
use crate::device::{self, Device};

pub static DEVICES: Devices = Devices { carry_out, end_data };

/// An open `target data` construct.
struct Open {
    /// None for the host.
    mapped: Option<(&'static Device, Items)>,
    outer: Option<Box<Open>>,
}

thread_local! {
    /// This thread's innermost. It has no destructor, since the program's own may come later and use it.
    static OPEN: Cell<ManuallyDrop<Option<Box<Open>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

fn take_open() -> Option<Box<Open>> {
    ManuallyDrop::into_inner(OPEN.take())
}

fn open(mapped: Option<(&'static Device, Items)>) {
    OPEN.set(ManuallyDrop::new(Some(Box::new(Open { mapped, outer: take_open() }))));
}

unsafe extern "C" fn carry_out(call: &gcc::Construct) {
    let gcc::Region { function, teams, thread_limit } = call.region;
    let loc = Loc::Call(call.caller.return_address);
    let Some(device) = ready(call.device, loc) else { return open(None) };
    let action = match call.kind {
        Kind::Region => Action::Run(function, Launch { convention: Convention::Gcc, teams, thread_limit }),
        Kind::Data | Kind::Enter => Action::Enter,
        Kind::Exit => Action::Exit,
        Kind::Update => Action::Update,
    };
    let mut items = Items::new();
    // SAFETY: the arrays are the compiler's.
    insist(loc, unsafe { items::decode(call.kind, call.arrays, &mut items) });
    Construct { caller: call.caller, loc, device, nowait: call.nowait, action }.carry_out(&mut items);
    if call.kind == Kind::Data {
        // SAFETY: the items came from these arrays.
        unsafe { clause::return_addresses(call.arrays.addresses, &items) };
        // What was not there at the start is not this construct's to unmap.
        items.retain(|item| item.shift.is_some() || item.kind.contains(MapType::COUNTED));
        open(Some((device, items)));
    }
}

extern "C" fn end_data(caller: Caller) {
    let Some(Open { mapped, outer }) = take_open().map(|open| *open) else { return };
    OPEN.set(ManuallyDrop::new(outer));
    if let Some((device, mut items)) = mapped {
        let loc = Loc::Call(caller.return_address);
        Construct { caller, loc, device, nowait: false, action: Action::Exit }.carry_out(&mut items);
    }
}

/// The device with all of gcc's code on it; none for the host.
fn ready(number: i32, loc: Loc) -> Option<&'static Device> {
    host_code::register_loaded_files();
    insist(loc, device::numbered(number.into()))
}
