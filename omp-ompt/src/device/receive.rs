//! The C callbacks, in their newer form, that turn an offload library's or another runtime's arguments into events.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null;

use smallvec::SmallVec;

use super::signature;
use super::values::MapArrays;
use crate::abi::{FnAddress, Lookup};
use crate::runtime::Event;
use crate::*;

/// Where the events go. Callbacks take no handle, so it is a type and not a value.
pub trait Receiver: 'static {
    /// Passes the event on, if it is wanted and can be built.
    fn deliver<E: Event>(event: impl FnOnce() -> Option<E>);
}

/// The C callback for a single event; null unless it is a device event that has one.
pub fn callback_for<R: Receiver>(event: Events) -> FnAddress {
    match event {
        Events::DEVICE_INITIALIZE => device_initialize::<R> as signature::DeviceInitialize as FnAddress,
        Events::DEVICE_FINALIZE => device_finalize::<R> as signature::DeviceFinalize as FnAddress,
        Events::DEVICE_LOAD => device_load::<R> as signature::DeviceLoad as FnAddress,
        Events::DEVICE_UNLOAD => device_unload::<R> as signature::DeviceUnload as FnAddress,
        Events::TARGET => target::<R> as signature::Target as FnAddress,
        Events::TARGET_DATA_OP => target_data_op::<R> as signature::TargetDataOp as FnAddress,
        Events::TARGET_SUBMIT => target_submit::<R> as signature::TargetSubmit as FnAddress,
        Events::TARGET_MAP => target_map::<R> as signature::TargetMap as FnAddress,
        _ => null(),
    }
}

/// A pointer argument. It is null, or lasts for the callback.
#[repr(transparent)]
struct Borrowed<T>(*const T);

impl Borrowed<Data> {
    fn or<'a>(&'a self, spare: &'a Data) -> &'a Data {
        // SAFETY: a `Borrowed` is an argument of a running callback.
        unsafe { self.0.as_ref() }.unwrap_or(spare)
    }
}

impl Borrowed<c_char> {
    fn text(&self) -> Option<&CStr> {
        // SAFETY: as above, and text ends with a zero.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

unsafe extern "C" fn device_initialize<R: Receiver>(
    number: c_int,
    kind: *const c_char,
    handle: *const c_void,
    lookup: Option<Lookup>,
    documentation: *const c_char,
) {
    let (kind, documentation) = (Borrowed(kind), Borrowed(documentation));
    // SAFETY: the lookup function is that of the device with this handle.
    let device = unsafe { Device::new(number, handle, lookup) }.received_by::<R>();
    R::deliver(|| Some(DeviceInitialize::new(number, kind.text().unwrap_or(c""), device, documentation.text())));
}

unsafe extern "C" fn device_finalize<R: Receiver>(number: c_int) {
    R::deliver(|| Some(DeviceFinalize::new(number)));
}

unsafe extern "C" fn device_load<R: Receiver>(
    number: c_int,
    file: *const c_char,
    offset: i64,
    address_in_file: usize,
    bytes: usize,
    host: usize,
    device: usize,
    module: u64,
) {
    let (file, offset) = (Borrowed(file), offset.try_into().ok());
    let address_in_file = Some(address_in_file).filter(|&address| address != usize::MAX);
    R::deliver(|| Some(DeviceLoad::new(number, file.text(), offset, address_in_file, bytes, host, device, module)));
}

unsafe extern "C" fn device_unload<R: Receiver>(number: c_int, module: u64) {
    R::deliver(|| Some(DeviceUnload::new(number, module)));
}

unsafe extern "C" fn target<R: Receiver>(
    kind: c_uint,
    endpoint: c_uint,
    number: c_int,
    task: *const Data,
    target_task: *const Data,
    target: *const Data,
    codeptr: usize,
) {
    let (words, spares) = ([task, target_task, target].map(Borrowed), <[Data; 3]>::default());
    let [task, target_task, target] = [0, 1, 2].map(|index| words[index].or(&spares[index]));
    R::deliver(|| {
        let (construct, endpoint) = (TargetConstruct::from_c(kind)?, Endpoint::from_raw(endpoint)?);
        Some(Target::new(construct, endpoint, number, task, target_task, target, CodePtr::new(codeptr, None)))
    });
}

unsafe extern "C" fn target_data_op<R: Receiver>(
    endpoint: c_uint,
    target_task: *const Data,
    target: *const Data,
    operation: *const Data,
    kind: c_uint,
    from: usize,
    from_device: c_int,
    to: usize,
    to_device: c_int,
    bytes: usize,
    codeptr: usize,
) {
    let (words, spares) = ([target_task, target, operation].map(Borrowed), <[Data; 3]>::default());
    let [target_task, target, operation] = [0, 1, 2].map(|index| words[index].or(&spares[index]));
    R::deliver(|| {
        let (endpoint, op) =
            (Endpoint::from_raw(endpoint)?, DataOp::from_c(kind, (from, from_device), (to, to_device), bytes)?);
        Some(TargetDataOp::new(endpoint, target_task, target, operation, op, CodePtr::new(codeptr, None)))
    });
}

unsafe extern "C" fn target_submit<R: Receiver>(end: c_uint, target: *const Data, op: *const Data, teams: c_uint) {
    let (target, op, spares) = (Borrowed(target), Borrowed(op), <[Data; 2]>::default());
    R::deliver(|| Some(TargetSubmit::new(Endpoint::from_raw(end)?, target.or(&spares[0]), op.or(&spares[1]), teams)));
}

unsafe extern "C" fn target_map<R: Receiver>(
    target: *const Data,
    count: c_uint,
    host: *const usize,
    device: *const usize,
    bytes: *const usize,
    flags: *const c_uint,
    codeptr: usize,
) {
    // SAFETY: the caller passes arrays of `count` elements.
    let items: SmallVec<[_; 16]> = unsafe { MapArrays { count, host, device, bytes, flags }.items() }.collect();
    let (target, spare) = (Borrowed(target), Data::new());
    R::deliver(|| Some(TargetMap::new(target.or(&spare), &items, CodePtr::new(codeptr, None))));
}
