//! `interop`. An object for a GPU has CUDA's handles. No other runtime drives a CPU device, so its is `omp_interop_none`.

use std::ffi::{c_int, c_void};

use omp_abi::entry::Caller;

use crate::backend::Foreign;
use crate::routine::Call;
use crate::{device, host};

// `omp_interop_rc_t`.
const NO_VALUE: c_int = 1;
const SUCCESS: c_int = 0;
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;
const INTEGER: c_int = -3;
const POINTER: c_int = -4;
const TEXT: c_int = -5;

/// `omp_ifr_cuda`.
const CUDA: usize = 1;
/// In the list of vendors that goes with the OpenMP specification.
const NVIDIA: usize = 11;

struct Object {
    device: i32,
    foreign: Box<dyn Foreign>,
}

omp_abi::represents!(Option<&Object> as omp_interop_t);

/// `dep_pack_t`: the items that may alias, and those that do not.
#[repr(C)]
struct Dependences {
    counts: [i32; 2],
    items: [*const c_void; 2],
}

fn wait(caller: Caller, count: i32, items: *const c_void) {
    if count > 0 {
        // SAFETY: the compiler passes that many items.
        unsafe { (host::table().wait_for)(caller, items, count) };
    }
}

fn wait_for_all(caller: Caller, dependences: Option<&Dependences>) {
    dependences
        .inspect(|all| all.counts.into_iter().zip(all.items).for_each(|(count, items)| wait(caller, count, items)));
}

fn new_object(caller: Caller, number: i64, has_stream: bool) -> Option<Box<Object>> {
    let number = if number == -1 { host::default_device().into() } else { number };
    let device = Call { routine: "interop", caller }.or(None, |_| device::numbered(number))?;
    Some(Box::new(Object { device: device.number, foreign: device.backend.foreign(has_stream)? }))
}

fn finish_work(object: Option<&Object>) {
    object.inspect(|object| object.foreign.wait());
}

/// The property, if it has the type that `wanted` names.
fn property(object: Option<&Object>, property: c_int, wanted: c_int, outcome: Option<&mut c_int>) -> usize {
    let find = || {
        let object = object.ok_or(EMPTY)?;
        let [device, context, stream] = object.foreign.handles();
        // From `omp_ipr_fr_id` down to `omp_ipr_targetsync`.
        let (kind, value) = match property {
            -1 => (INTEGER, CUDA),
            -2 => (TEXT, c"cuda".as_ptr().addr()),
            -3 => (INTEGER, NVIDIA),
            -4 => (TEXT, c"nvidia".as_ptr().addr()),
            -5 => (INTEGER, object.device as usize),
            // LLVM's library gives it as a pointer, and the specification as an integer.
            -7 => (if wanted == POINTER { POINTER } else { INTEGER }, device),
            -8 => (POINTER, context),
            -9 if stream != 0 => (POINTER, stream),
            -6 | -9 => return Err(NO_VALUE),
            _ => return Err(OUT_OF_RANGE),
        };
        if kind == wanted { Ok(value) } else { Err(kind) }
    };
    let found = find();
    if let Some(outcome) = outcome {
        *outcome = found.err().unwrap_or(SUCCESS);
    }
    found.unwrap_or(0)
}

relayed! {
    fn __tgt_interop_init(caller; _loc: usize, _id: i32, object: *mut Option<Box<Object>>, kind: i32, device: i32,
            count: i32, items: *const c_void) {
        const TARGETSYNC: i32 = 2;
        wait(caller, count, items);
        // SAFETY: it is the program's variable, whose old value means nothing.
        unsafe { object.write(new_object(caller, device.into(), kind == TARGETSYNC)) };
    }

    fn __tgt_interop_use(caller; _loc: usize, _id: i32, object: &Option<Box<Object>>, _device: i32, count: i32,
            items: *const c_void) {
        wait(caller, count, items);
        finish_work(object.as_deref());
    }

    fn __tgt_interop_destroy(caller; _loc: usize, _id: i32, object: &mut Option<Box<Object>>, _device: i32, count: i32,
            items: *const c_void) {
        wait(caller, count, items);
        finish_work(object.take().as_deref());
    }

    fn __tgt_interop_get(caller; _loc: usize, kind: i32, device: i64, _count: i32, _preferences: usize, _context: usize,
            dependences: Option<&Dependences>) -> Option<Box<Object>> {
        const TARGETSYNC: i32 = 1;
        wait_for_all(caller, dependences);
        new_object(caller, device, kind == TARGETSYNC)
    }

    fn __tgt_interop_use60(caller; _loc: usize, object: Option<&Object>, _context: usize,
            dependences: Option<&Dependences>) -> c_int {
        wait_for_all(caller, dependences);
        finish_work(object);
        0
    }

    fn __tgt_interop_release(caller; _loc: usize, object: Option<Box<Object>>, _context: usize,
            dependences: Option<&Dependences>) -> c_int {
        wait_for_all(caller, dependences);
        finish_work(object.as_deref());
        0
    }

    fn ompx_interop_add_completion_callback() -> c_int {
        EMPTY
    }

    fn omp_get_interop_int(object: Option<&Object>, which: c_int, outcome: Option<&mut c_int>) -> usize {
        property(object, which, INTEGER, outcome)
    }

    fn omp_get_interop_ptr(object: Option<&Object>, which: c_int, outcome: Option<&mut c_int>) -> usize {
        property(object, which, POINTER, outcome)
    }

    fn omp_get_interop_str(object: Option<&Object>, which: c_int, outcome: Option<&mut c_int>) -> usize {
        property(object, which, TEXT, outcome)
    }

    fn omp_get_interop_name | omp_get_interop_type_desc(_object: usize, _which: c_int) -> usize {
        0
    }
}
