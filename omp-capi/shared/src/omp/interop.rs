//! Interop objects and devices' identifiers. Without an offload library, the only object is `omp_interop_none`.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null;

use crate::offload::{INVALID_DEVICE, is_host, num_devices};
use crate::routine::{c_text, fortran_text};

/// As libgomp spells it.
const HOST_UID: &CStr = c"OMP_INITIAL_DEVICE";

/// The properties from `omp_ipr_fr_id`, which is -1, downwards.
const PROPERTIES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];

/// The codes from `omp_irc_no_value`, which is 1, downwards.
const CODES: [&CStr; 8] = [
    c"the property has no value",
    c"success",
    c"the object is omp_interop_none",
    c"there is no such property",
    c"the property is an integer",
    c"the property is a pointer",
    c"the property is a string",
    c"another error",
];
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;

fn counting_down(texts: &[&CStr], first: c_int, key: c_int) -> *const c_char {
    texts.get(first.wrapping_sub(key) as usize).map_or(null(), |text| text.as_ptr())
}

fn device_from_uid(uid: String) -> c_int {
    let Ok(uid) = CString::new(uid) else { return INVALID_DEVICE };
    let text = uid.as_ptr();
    let on_host = || if *uid == *HOST_UID { num_devices() } else { INVALID_DEVICE };
    ask!(omp_get_device_from_uid(text: *const c_char) -> c_int).unwrap_or_else(on_host)
}

fn uid_from_device(device: c_int) -> *const c_char {
    let on_host = || if is_host(device) { HOST_UID.as_ptr() } else { null() };
    ask!(omp_get_uid_from_device(device: c_int) -> *const c_char).unwrap_or_else(on_host)
}

/// A property of `omp_interop_none`.
fn no_value(property: c_int, code: *mut c_int) -> usize {
    // SAFETY: the program passes null or a variable.
    if let Some(code) = unsafe { code.as_mut() } {
        *code = if counting_down(&PROPERTIES, -1, property).is_null() { OUT_OF_RANGE } else { EMPTY };
    }
    0
}

/// Gives a C string to gfortran, which takes a result of deferred length through two leading arguments.
fn return_text(text: *const c_char, result: &mut *const c_char, len: &mut usize) {
    // SAFETY: the routines here return null or a C string.
    (*result, *len) = (text, if text.is_null() { 0 } else { unsafe { libc::strlen(text) } });
}

/// Fortran passes the arguments of these routines by value too.
macro_rules! interop_routines {
    ($(fn $name:ident($object:ident: usize $(, $parameter:ident: $type:ty)*) -> $kind:ident = $on_host:expr;)+) => {$(
        interop_routines!(@$kind $name ($object: usize $(, $parameter: $type)*) $object $on_host);
    )+};
    (@Text $name:ident ($($parameter:ident: $type:ty),*) $object:ident $on_host:expr) => {
        fn $name($($parameter: $type),*) -> *const c_char {
            ($object != 0).then(|| ask!($name($($parameter: $type),*) -> *const c_char)).flatten().unwrap_or_else(|| $on_host)
        }
        entry! {
            fn $name($($parameter: $type),*) -> *const c_char {
                $name($($parameter),*)
            }

            fn [$name _](result: &mut *const c_char, len: &mut usize, $($parameter: $type),*) {
                return_text($name($($parameter),*), result, len);
            }
        }
    };
    (@Word $name:ident ($($parameter:ident: $type:ty),*) $object:ident $on_host:expr) => {
        entry! {
            fn $name | [$name _]($($parameter: $type),*) -> usize {
                ($object != 0).then(|| ask!($name($($parameter: $type),*) -> usize)).flatten().unwrap_or_else(|| $on_host)
            }
        }
    };
}

interop_routines! {
    fn omp_get_interop_int(object: usize, property: c_int, code: *mut c_int) -> Word = no_value(property, code);
    fn omp_get_interop_ptr(object: usize, property: c_int, code: *mut c_int) -> Word = no_value(property, code);
    fn omp_get_interop_str(object: usize, property: c_int, code: *mut c_int) -> Text = no_value(property, code) as _;
    fn omp_get_interop_name(object: usize, property: c_int) -> Text = counting_down(&PROPERTIES, -1, property);
    fn omp_get_interop_type_desc(object: usize, property: c_int) -> Text = null();
    fn omp_get_interop_rc_desc(object: usize, code: c_int) -> Text = counting_down(&CODES, 1, code);
}

entry! {
    fn omp_get_num_interop_properties | omp_get_num_interop_properties_(object: usize) -> c_int {
        (object != 0).then(|| ask!(omp_get_num_interop_properties(object: usize) -> c_int)).flatten().unwrap_or(0)
    }

    fn omp_get_uid_from_device(device: c_int) -> *const c_char {
        uid_from_device(device)
    }

    fn omp_get_uid_from_device_(result: &mut *const c_char, len: &mut usize, device: c_int) {
        return_text(uid_from_device(device), result, len);
    }

    fn omp_get_uid_from_device_8_(result: &mut *const c_char, len: &mut usize, device: i64) {
        return_text(uid_from_device(device.try_into().unwrap_or(c_int::MAX)), result, len);
    }

    fn omp_get_device_from_uid(uid: *const c_char) -> c_int {
        // SAFETY: the program passes null or a C string.
        device_from_uid(unsafe { c_text(uid) })
    }

    fn omp_get_device_from_uid_(uid: *const u8, len: usize) -> c_int {
        // SAFETY: Fortran passes the string's length.
        device_from_uid(unsafe { fortran_text(uid, len) })
    }
}
