//! Questions about the devices. They can be asked at any time.

use std::ffi::{CStr, c_char, c_int};
use std::fmt::Write;
use std::ptr::null;

use crate::routine::Call;
use crate::{device, host};

/// `omp_invalid_device`.
const INVALID_DEVICE: c_int = -2;

const HOST_UID: &CStr = c"HOST";

/// By device number, with the host's last.
fn uids() -> impl Iterator<Item = &'static CStr> {
    device::all().iter().map(|device| &*device.uid).chain([HOST_UID])
}

/// Goes through the program's own stream, to keep its place among what the program prints.
fn print(text: &str) {
    // SAFETY: the format takes this length and address.
    unsafe { libc::printf(c"%.*s".as_ptr(), text.len().min(c_int::MAX as usize) as c_int, text.as_ptr()) };
}

relayed! {
    fn omp_get_num_devices | omp_get_initial_device() -> c_int {
        device::count()
    }

    fn omp_get_device_num() -> c_int {
        host::current_device().unwrap_or_else(device::count)
    }

    fn omp_get_uid_from_device(number: c_int) -> *const c_char {
        let uid = if number == -1 { Some(HOST_UID) } else { number.try_into().ok().and_then(|index| uids().nth(index)) };
        uid.map_or(null(), CStr::as_ptr)
    }

    fn omp_get_device_from_uid(uid: *const c_char) -> c_int {
        // SAFETY: the program passes null or a C string.
        let uid = (!uid.is_null()).then(|| unsafe { CStr::from_ptr(uid) });
        uids().position(|known| Some(known) == uid).map_or(INVALID_DEVICE, |index| index as c_int)
    }

    fn __tgt_print_device_info(caller; number: i64) -> c_int {
        let device = Call { routine: "__tgt_print_device_info", caller }.or(None, |_| device::numbered(number));
        let Some(backend) = device.map(|device| &device.backend) else { return 0 };
        print(&format!("Device {number}: {}, {} processors\n", backend.kind().to_string_lossy(), backend.processors()));
        1
    }

    fn ompx_dump_mapping_tables() {
        let mut text = String::new();
        for device in device::all() {
            for (mapping, address, references) in device.contents.lock().data.list() {
                let references = references.map_or("infinite".into(), |count| count.to_string());
                let _ = writeln!(text, "Device {}: {mapping} is at {address:#x}; references: {references}", device.number);
            }
        }
        print(&text);
    }

    /// It steers LLVM's log, which this library does not have. Tools get the same facts as events.
    fn __tgt_set_info_flag() {}
}
