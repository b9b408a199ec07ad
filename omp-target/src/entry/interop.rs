//! `interop`. No foreign runtime drives a CPU device, so every object is `omp_interop_none`, and only dependences count.

use std::ffi::{c_int, c_void};

use omp_abi::entry::Caller;

use crate::host;

const NONE: usize = 0;
/// `omp_irc_empty`.
const EMPTY: c_int = -1;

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

relayed! {
    fn __tgt_interop_init(caller; _loc: usize, _id: i32, object: &mut usize, _kind: i32, _device: i32, count: i32,
            items: *const c_void) {
        wait(caller, count, items);
        *object = NONE;
    }

    fn __tgt_interop_use | __tgt_interop_destroy(caller; _loc: usize, _id: i32, _object: usize, _device: i32, count: i32,
            items: *const c_void) {
        wait(caller, count, items);
    }

    fn __tgt_interop_get(caller; _loc: usize, _kind: i32, _device: i64, _count: i32, _preferences: usize, _context: usize,
            dependences: Option<&Dependences>) -> usize {
        wait_for_all(caller, dependences);
        NONE
    }

    fn __tgt_interop_use60 | __tgt_interop_release(caller; _loc: usize, _object: usize, _context: usize,
            dependences: Option<&Dependences>) -> c_int {
        wait_for_all(caller, dependences);
        0
    }

    fn ompx_interop_add_completion_callback() -> c_int {
        EMPTY
    }

    fn omp_get_interop_int | omp_get_interop_ptr | omp_get_interop_str(_object: usize, _property: c_int,
            outcome: Option<&mut c_int>) -> usize {
        if let Some(outcome) = outcome {
            *outcome = EMPTY;
        }
        0
    }

    fn omp_get_interop_name | omp_get_interop_type_desc() -> usize {
        0
    }
}
