//! The device's side of tracing: it fills the tool's buffers, and offers the routines that steer that.
//!
//! There is no background thread. The thread that finds a buffer full, or asks for a flush, hands the buffer back.
//! It holds the tracer's lock meanwhile, so records arrive in order and a flush returns only when all have arrived.
//! The lock is re-entrant, since the tool may flush or stop from its own callbacks, and a record is written only when
//! its operation is over, so a flush never waits for a kernel.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::ReentrantMutex;

use super::handle::{Complete, Request};
use super::record::{RawItem, RawRecord};
use super::{OLDER_FORMS, event_numbered, older_number};
use crate::abi::{FnAddress, callback_number};
use crate::{Delivery, Device, Events, TraceRecord, Traced};

const RECORD: usize = size_of::<RawRecord>();
const RECOMMENDED_BYTES: usize = 64 << 10;
/// `ompt_record_ompt` and `ompt_record_invalid`.
const STANDARD_RECORD: c_uint = 1;
const INVALID_RECORD: c_uint = 3;

/// The trace of one device.
pub struct Tracer {
    number: c_int,
    processors: usize,
    wall_time: extern "C" fn() -> f64,
    /// Whether records are wanted. It is only a hint to skip the lock, so Relaxed is enough.
    recording: AtomicBool,
    state: ReentrantMutex<State>,
}

#[derive(Default)]
struct State {
    callbacks: Cell<Option<(Request, Complete)>>,
    /// A bit for each record type that the tool has chosen. Until it chooses, it gets all.
    chosen: Cell<Option<u64>>,
    buffer: Cell<Option<Buffer>>,
    is_closed: Cell<bool>,
}

/// A tool's buffer, as addresses. Records grow from the front, and the items of map records from the back.
struct Buffer {
    start: usize,
    first: usize,
    front: usize,
    back: usize,
    complete: Complete,
}

impl Tracer {
    /// A tracer for the device with this number. `wall_time` is `omp_get_wtime`.
    pub fn new(number: i32, processors: usize, wall_time: extern "C" fn() -> f64) -> Self {
        Self { number, processors, wall_time, recording: AtomicBool::new(false), state: Default::default() }
    }

    /// What the tool is given in order to steer this tracer.
    pub fn device(&'static self) -> Device {
        // SAFETY: the routines below take a tracer for a handle.
        unsafe { Device::new(self.number, std::ptr::from_ref(self).cast(), Some(lookup)) }
    }

    /// The devices' clock, in nanoseconds. It is never zero, which means no time.
    pub fn now() -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64 + 1
    }

    /// Whether [`Self::record`] may keep anything.
    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed)
    }

    /// Keeps a record, if the tool wants its type and supplies room for it.
    pub fn record(&self, record: &TraceRecord) {
        let state = self.state.lock();
        let event = record.what.event();
        let is_chosen = |number: &usize| state.chosen.get().is_none_or(|chosen| chosen >> number & 1 != 0);
        let Some(number) = [older_number(event), callback_number(event)].into_iter().find(is_chosen) else { return };
        let item = if matches!(record.what, Traced::Map(_)) { size_of::<RawItem>() } else { 0 };
        let Some(mut buffer) = self.buffer_with_room(&state, RECORD + item) else { return };
        buffer.back -= item;
        // SAFETY: the tool lent this memory, and both places are aligned and within the room that was just found.
        unsafe { (buffer.front as *mut RawRecord).write(RawRecord::new(number, record, buffer.back as *mut RawItem)) };
        buffer.front += RECORD;
        // The tool's request callback may have stopped the trace.
        match state.callbacks.get() {
            Some(_) => self.hand_back(state.buffer.replace(Some(buffer))),
            None => self.hand_back(Some(buffer)),
        }
    }

    /// Takes the buffer out of `state`, where a callback that re-enters cannot reach it.
    fn buffer_with_room(&self, state: &State, room: usize) -> Option<Buffer> {
        let fits = |buffer: &Buffer| buffer.back.saturating_sub(buffer.front) >= room;
        if !self.is_recording() {
            return None;
        }
        match state.buffer.take() {
            Some(buffer) if fits(&buffer) => return Some(buffer),
            full => self.hand_back(full),
        }
        let (request, complete) = state.callbacks.get()?;
        let (mut start, mut bytes) = (null_mut(), 0);
        // SAFETY: this is the call that the tool asked for.
        unsafe { request(self.number, &mut start, &mut bytes) };
        let start = Some(start.expose_provenance()).filter(|&start| start != 0 && bytes > 0)?;
        let (first, end) = (start.next_multiple_of(align_of::<RawRecord>()), start + bytes);
        let buffer = Buffer { start, first, front: first, back: end - end % align_of::<RawItem>(), complete };
        if !fits(&buffer) {
            self.hand_back(Some(buffer));
            return None;
        }
        Some(buffer)
    }

    fn hand_back(&self, buffer: Option<Buffer>) {
        let Some(Buffer { start, first, front, complete, .. }) = buffer else { return };
        let bytes = if front == first { 0 } else { front - start };
        // SAFETY: this is the call that the tool asked for. The buffer is the tool's again.
        unsafe { complete(self.number, start as *mut u8, bytes, first as u64, 1) };
    }

    /// Delivers what is left, and refuses any further trace.
    pub fn close(&self) {
        self.state.lock().is_closed.set(true);
        stop_trace(Some(self));
    }
}

/// An `ompt_device_t *`.
type Handle<'a> = Option<&'a Tracer>;

unsafe extern "C" fn lookup(name: *const c_char) -> FnAddress {
    // SAFETY: the tool passes null or a C string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes());
    macro_rules! routines {
        ($($routine:ident)*) => {
            $(if name == Some(concat!("ompt_", stringify!($routine)).as_bytes()) { $routine as FnAddress } else)* { null() }
        };
    }
    routines! {
        get_device_num_procs get_device_time translate_time set_trace_ompt set_trace_native get_buffer_limits
        start_trace pause_trace flush_trace stop_trace advance_buffer_cursor get_record_type get_record_ompt
        get_record_native get_record_abstract
    }
}

extern "C" fn get_device_num_procs(device: Handle) -> c_int {
    device.map_or(0, |device| device.processors as c_int)
}

extern "C" fn get_device_time(_device: Handle) -> u64 {
    Tracer::now()
}

extern "C" fn translate_time(device: Handle, time: u64) -> f64 {
    // Measured once, so that equal times translate equally and order is kept.
    static ORIGIN: std::sync::OnceLock<f64> = std::sync::OnceLock::new();
    let seconds = |time: u64| time as f64 * 1e-9;
    device.map_or(0.0, |device| ORIGIN.get_or_init(|| (device.wall_time)() - seconds(Tracer::now())) + seconds(time))
}

/// The type zero stands for all. Records carry the number by which their type was chosen.
extern "C" fn set_trace_ompt(device: Handle, enable: c_uint, number: c_uint) -> Delivery {
    let Some(device) = device else { return Delivery::Error };
    let both_forms = |event: Events| event.bits() | 1 << older_number(event);
    let all = OLDER_FORMS.iter().fold(0, |all, (event, _)| all | both_forms(*event));
    let (enabled, disabled) = match event_numbered(number as usize).filter(|&event| Events::OFFLOAD.contains(event)) {
        Some(event) => (1 << number, both_forms(event)),
        None if number == 0 => (all, all),
        None => return Delivery::Never,
    };
    device.state.lock().chosen.update(|chosen| match enable {
        0 => Some(chosen.unwrap_or(all) & !disabled),
        _ => Some(chosen.unwrap_or(0) | enabled),
    });
    Delivery::Always
}

/// There are only standard records.
extern "C" fn set_trace_native(_device: Handle, _enable: c_int, _flags: c_int) -> Delivery {
    Delivery::Never
}

extern "C" fn get_buffer_limits(_device: Handle, at_once: Option<&mut c_int>, bytes: Option<&mut usize>) {
    if let Some(at_once) = at_once {
        *at_once = 1;
    }
    if let Some(bytes) = bytes {
        *bytes = RECOMMENDED_BYTES;
    }
}

extern "C" fn start_trace(device: Handle, request: Option<Request>, complete: Option<Complete>) -> c_int {
    let (Some(device), Some(callbacks)) = (device, request.zip(complete)) else { return 0 };
    let state = device.state.lock();
    if state.is_closed.get() {
        return 0;
    }
    state.callbacks.set(Some(callbacks));
    pause_trace(Some(device), 0)
}

extern "C" fn pause_trace(device: Handle, pause: c_int) -> c_int {
    let Some(device) = device else { return 0 };
    let state = device.state.lock();
    let is_started = state.callbacks.get().is_some();
    device.recording.store(is_started && pause == 0, Relaxed);
    is_started.into()
}

extern "C" fn flush_trace(device: Handle) -> c_int {
    let Some(device) = device else { return 0 };
    let state = device.state.lock();
    device.hand_back(state.buffer.take());
    1
}

extern "C" fn stop_trace(device: Handle) -> c_int {
    let Some(device) = device else { return 0 };
    let state = device.state.lock();
    state.callbacks.set(None);
    device.recording.store(false, Relaxed);
    flush_trace(Some(device))
}

/// A cursor is a record's address.
extern "C" fn advance_buffer_cursor(_: Handle, buffer: usize, size: usize, now: u64, next: Option<&mut u64>) -> c_int {
    let following = now.saturating_add(RECORD as u64);
    let exists = now != 0 && following.saturating_add(RECORD as u64) <= buffer.saturating_add(size) as u64;
    if let Some(next) = next {
        *next = if exists { following } else { 0 };
    }
    exists.into()
}

extern "C" fn get_record_type(_buffer: usize, cursor: u64) -> c_uint {
    if cursor == 0 { INVALID_RECORD } else { STANDARD_RECORD }
}

extern "C" fn get_record_ompt(_buffer: usize, cursor: u64) -> *const RawRecord {
    std::ptr::with_exposed_provenance(cursor as usize)
}

extern "C" fn get_record_native(_buffer: usize, _cursor: u64, _operation: usize) -> FnAddress {
    null()
}

extern "C" fn get_record_abstract(_native: usize) -> FnAddress {
    null()
}
