//! A device as a tool sees it: the routines from its lookup function, and the buffers that they fill.

use std::ffi::{c_int, c_uint, c_void};
use std::fmt;
use std::mem::{MaybeUninit, transmute};
use std::sync::{Mutex, PoisonError};

use super::older_number;
use super::receive::Receiver;
use super::record::RawRecord;
use crate::abi::{FnAddress, Lookup};
use crate::{DeviceTrace, Events};

/// `ompt_callback_buffer_request_t`.
pub(super) type Request = unsafe extern "C" fn(c_int, &mut *mut u8, &mut usize);
/// `ompt_callback_buffer_complete_t`.
pub(super) type Complete = unsafe extern "C" fn(c_int, *mut u8, usize, u64, c_int);

type Buffer = MaybeUninit<[u64; 8192]>;

/// The devices that have started a trace, since a full buffer comes with only a number.
static TRACING: Mutex<Vec<Device>> = Mutex::new(Vec::new());

/// A device, from its [`DeviceInitialize`](crate::DeviceInitialize) event. Any thread may use it until the device is
/// finalized. A method gives `None` or `false` if the device does not offer it.
#[derive(Clone, Copy)]
pub struct Device {
    number: c_int,
    handle: usize,
    lookup: Option<Lookup>,
    complete: Option<Complete>,
}

/// Calls one of the device's routines, if it has it.
macro_rules! call {
    ($device:ident.$name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: the specification fixes the type that goes with each name, and null becomes `None`.
        $device.lookup.and_then(|lookup| unsafe {
            let address = lookup(concat!(stringify!($name), "\0").as_ptr().cast());
            let routine = transmute::<FnAddress, Option<unsafe extern "C" fn($($type),*) -> $result>>(address)?;
            Some(routine($($argument),*))
        })
    };
}

impl Device {
    /// # Safety
    /// `lookup` gives the routines of the device with this handle.
    pub(super) unsafe fn new(number: c_int, handle: *const c_void, lookup: Option<Lookup>) -> Self {
        Self { number, handle: handle.expose_provenance(), lookup, complete: None }
    }

    /// This device, with somewhere for its trace to go.
    pub(crate) fn received_by<R: Receiver>(self) -> Self {
        Self { complete: Some(complete::<R>), ..self }
    }

    pub(super) fn to_c(self) -> (*const c_void, Option<Lookup>) {
        (std::ptr::with_exposed_provenance(self.handle), self.lookup)
    }

    /// The number of its processors.
    #[inline]
    pub fn num_procs(&self) -> Option<usize> {
        call!(self.ompt_get_device_num_procs(self.handle => usize) -> c_int)?.try_into().ok()
    }

    /// The time on its clock.
    #[inline]
    pub fn time(&self) -> Option<u64> {
        call!(self.ompt_get_device_time(self.handle => usize) -> u64)
    }

    /// A time on its clock, as `omp_get_wtime` would have given it.
    #[inline]
    pub fn seconds(&self, time: u64) -> Option<f64> {
        call!(self.ompt_translate_time(self.handle => usize, time => u64) -> f64)
    }

    /// Starts recording these of [`Events::OFFLOAD`]. The records arrive in batches, as [`DeviceTrace`] events.
    #[inline]
    pub fn start_trace(&self, events: Events) -> bool {
        let Some(complete) = self.complete else { return false };
        let mut tracing = TRACING.lock().unwrap_or_else(PoisonError::into_inner);
        tracing.retain(|device| device.number != self.number);
        tracing.push(*self);
        drop(tracing);
        for event in Events::OFFLOAD {
            let (enable, number) = (events.contains(event).into(), older_number(event) as c_uint);
            call!(self.ompt_set_trace_ompt(self.handle => usize, enable => c_uint, number => c_uint) -> c_uint);
        }
        call!(self.ompt_start_trace(self.handle => usize, request => Request, complete => Complete) -> c_int) == Some(1)
    }

    /// Pauses the trace, or resumes it.
    #[inline]
    pub fn pause_trace(&self, paused: bool) -> bool {
        call!(self.ompt_pause_trace(self.handle => usize, paused.into() => c_int) -> c_int) == Some(1)
    }

    /// Delivers the records so far.
    #[inline]
    pub fn flush_trace(&self) -> bool {
        call!(self.ompt_flush_trace(self.handle => usize) -> c_int) == Some(1)
    }

    /// Delivers the records so far, and makes no more.
    #[inline]
    pub fn stop_trace(&self) -> bool {
        call!(self.ompt_stop_trace(self.handle => usize) -> c_int) == Some(1)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Device({}, {:#x})", self.number, self.handle)
    }
}

unsafe extern "C" fn request(_device: c_int, buffer: &mut *mut u8, bytes: &mut usize) {
    let memory: Box<Buffer> = Box::new_uninit();
    (*buffer, *bytes) = (Box::into_raw(memory).cast(), size_of::<Buffer>());
}

unsafe extern "C" fn complete<R: Receiver>(number: c_int, buffer: *mut u8, bytes: usize, begin: u64, owned: c_int) {
    let device = TRACING.lock().unwrap_or_else(PoisonError::into_inner).iter().find(|it| it.number == number).copied();
    let mut records = Vec::new();
    if let Some(device) = device.filter(|_| bytes > 0) {
        let mut cursor = begin;
        loop {
            let raw = call!(device.ompt_get_record_ompt(buffer => *mut u8, cursor => u64) -> *const RawRecord);
            // SAFETY: the device gives null or one of its records in this buffer.
            raw.and_then(|raw| unsafe { raw.as_ref()?.decode(&mut records) });
            let more = call!(device.ompt_advance_buffer_cursor(
                device.handle => usize, buffer => *mut u8, bytes => usize, cursor => u64, &mut cursor => *mut u64) -> c_int);
            if more != Some(1) {
                break;
            }
        }
    }
    if owned != 0 && !buffer.is_null() {
        // SAFETY: `request` made the buffer, and the device has finished with it.
        drop(unsafe { Box::from_raw(buffer.cast::<Buffer>()) });
    }
    R::deliver(|| (!records.is_empty()).then(|| DeviceTrace::new(number, &records)));
}
