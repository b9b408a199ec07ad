//! gcc's target constructs, which the runtime passes on once it has chosen a device and met their dependences.

mod host_code;
mod image;
mod items;

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use omp_abi::entry::Caller;
use omp_abi::gcc::{self, Devices, Kind};

use crate::backend::{Convention, Launch};
use crate::clause::{self, Items, Loc, MapType};
use crate::construct::{Action, Construct, insist};
use crate::device::{self, Device};
use crate::library::{self, Code, Image, Ptx};

pub static DEVICES: Devices = Devices { start, register, unregister, carry_out, end_data };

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

extern "C" fn start(wants_gpus: bool) -> bool {
    let code = if wants_gpus { Code::Ptx(Ptx::default()) } else { Code::Host };
    device::start_for(&[Image { code, host_address: 0, size: 0 }])
        .first()
        .is_some_and(|first| first.is_cpu != wants_gpus)
}

unsafe extern "C" fn register(image: &gcc::Image) {
    items::KEEPS_ABSENT_POINTERS.fetch_or(image.version() >= 3, Relaxed);
    // SAFETY: the runtime passes a registered image of a version that this library knows.
    library::register(unsafe { image::read(image) });
}

extern "C" fn unregister(image: &gcc::Image) {
    library::unregister(image.data);
}

/// Keeps a construct's private variables alive.
struct Owner(*const c_void, Option<unsafe extern "C" fn(*const c_void)>);

// SAFETY: the runtime lets any thread release them.
unsafe impl Send for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: this is the one call that the runtime expects.
        self.1.inspect(|release| unsafe { release(self.0) });
    }
}

unsafe extern "C" fn carry_out(call: &gcc::Construct) -> bool {
    let (owner, gcc::Region { function, teams, thread_limit }) = (Owner(call.owner, call.release), call.region);
    let loc = Loc::Call(call.caller.return_address);
    let Some(device) = ready(call.device, loc) else {
        if call.kind == Kind::Data {
            open(None);
        }
        return call.kind != Kind::Region;
    };
    let action = match call.kind {
        Kind::Region if !device.is_cpu && !device.contents.lock().kernels.contains_key(&function) => return false,
        Kind::Region => Action::Run(function, Launch::new(Convention::Gcc, teams, thread_limit)),
        Kind::Data | Kind::Enter => Action::Enter,
        Kind::Exit => Action::Exit,
        Kind::Update => Action::Update,
    };
    let mut items = Items::new();
    // SAFETY: the arrays are the compiler's.
    insist(loc, unsafe { items::decode(call.kind, call.arrays, &mut items) });
    Construct { caller: call.caller, loc, device, nowait: call.nowait, action }.carry_out(&mut items, owner);
    if call.kind == Kind::Data {
        // SAFETY: the items came from these arrays.
        unsafe { clause::return_addresses(call.arrays.addresses, &items) };
        // What was not there at the start is not this construct's to unmap.
        items.retain(|item| item.shift.is_some() || item.kind.contains(MapType::COUNTED));
        open(Some((device, items)));
    }
    true
}

extern "C" fn end_data(caller: Caller) {
    let Some(Open { mapped, outer }) = take_open().map(|open| *open) else { return };
    OPEN.set(ManuallyDrop::new(outer));
    if let Some((device, mut items)) = mapped.filter(|(device, _)| !device.backend.has_ended()) {
        let loc = Loc::Call(caller.return_address);
        Construct { caller, loc, device, nowait: false, action: Action::Exit }.carry_out(&mut items, ());
    }
}

/// The device with all of gcc's code on it; none for the host.
fn ready(number: i32, loc: Loc) -> Option<&'static Device> {
    if device::all().get(usize::try_from(number).ok()?)?.is_cpu {
        host_code::register_loaded_files();
    }
    insist(loc, device::for_construct(number.into()))
}
