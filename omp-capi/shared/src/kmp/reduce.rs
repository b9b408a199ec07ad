//! Reductions of worksharing constructs, regions and tasks.

use std::ffi::c_void;
use std::sync::Arc;

use omp_engine::message::fatal;
use omp_engine::raw::reduction::{self, Combine};
use omp_engine::raw::{Copies, Operations, ReductionItem, Taskgroup, barrier};
use omp_engine::site::Site;
use omp_ompt::SyncKind;

use super::Loc;
use crate::abi::{list, thread};

/// Copies are this far apart at least, so that no two threads share a cache line.
const COPY_ALIGN: usize = 128;

/// `kmp_taskred_input_t`.
#[repr(C)]
struct Input {
    shared: usize,
    original: usize,
    rest: InputRest,
}

/// `kmp_task_red_input_t`, from before initializers could read `omp_orig`.
#[repr(C)]
struct OldInput {
    shared: usize,
    rest: InputRest,
}

#[repr(C)]
struct InputRest {
    size: usize,
    initialize: Option<Combine>,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    combine: Combine,
    flags: u32,
}

/// Registers the variables with the innermost taskgroup. The result only has to be non-null for the compiler.
///
/// # Safety
/// The inputs are a compiler's.
unsafe fn register<'a>(inputs: impl Iterator<Item = (usize, usize, &'a InputRest)> + Clone) -> *const Copies {
    let thread = thread();
    let padded = |input: &InputRest| input.size.max(1).next_multiple_of(COPY_ALIGN);
    let bytes = inputs.clone().map(|(.., input)| padded(input)).sum();
    let Ok(block) = std::alloc::Layout::from_size_align(bytes, COPY_ALIGN) else {
        fatal("a task reduction is too large.")
    };
    let items = inputs.scan(0, |end, (shared, original, input @ &InputRest { initialize, destroy, combine, .. })| {
        let model = if original == 0 { shared } else { original };
        let offset = std::mem::replace(end, *end + padded(input));
        Some(ReductionItem {
            original: shared,
            offset,
            operations: Some(Operations { initialize, model, combine, destroy }),
        })
    });
    // SAFETY: each copy has its variable's size, and the functions are the compiler's for that variable.
    let copies = Arc::new(unsafe { Copies::new(items, block, thread.team().seats()) });
    let handle = Arc::as_ptr(&copies);
    Copies::register(thread, copies);
    handle
}

unsafe fn register_new(count: i32, inputs: *const Input) -> *const Copies {
    // SAFETY: the compiler passes `count` inputs.
    unsafe { register(list(inputs, count).iter().map(|input| (input.shared, input.original, &input.rest))) }
}

unsafe fn register_old(count: i32, inputs: *const OldInput) -> *const Copies {
    // SAFETY: the compiler passes `count` inputs.
    unsafe { register(list(inputs, count).iter().map(|input| (input.shared, 0, &input.rest))) }
}

/// A reduction without `nowait` ends in a barrier, unless the compiler calls one itself.
#[inline(always)]
fn end_blocking(loc: Loc, site: Site) {
    if !loc.has_own_barrier() {
        barrier::wait(thread(), SyncKind::BarrierImplementation, site);
    }
}

entry! {
    /// Returns 1 if the caller is to add its part to the shared variables, and then end the reduction.
    fn __kmpc_reduce_nowait(site; _loc: Loc, _id: i32, _count: i32, _size: usize, part: *mut c_void, combine: Combine) -> i32 {
        // SAFETY: `combine` is the compiler's for such parts.
        unsafe { reduction::begin(thread(), part, combine, site) }.into()
    }

    fn __kmpc_end_reduce_nowait(site; _loc: Loc) {
        reduction::end(thread(), site);
    }

    fn __kmpc_reduce(site; loc: Loc, _id: i32, _count: i32, _size: usize, part: *mut c_void, combine: Combine) -> i32 {
        // SAFETY: `combine` is the compiler's for such parts.
        let adds_part = unsafe { reduction::begin(thread(), part, combine, site) };
        if !adds_part {
            end_blocking(loc, site);
        }
        adds_part.into()
    }

    fn __kmpc_end_reduce(site; loc: Loc) {
        reduction::end(thread(), site);
        end_blocking(loc, site);
    }

    fn __kmpc_taskred_init(_id: i32, count: i32, inputs: *const Input) -> *const Copies {
        // SAFETY: the inputs are the compiler's.
        unsafe { register_new(count, inputs) }
    }

    fn __kmpc_task_reduction_init(_id: i32, count: i32, inputs: *const OldInput) -> *const Copies {
        // SAFETY: the inputs are the compiler's.
        unsafe { register_old(count, inputs) }
    }

    /// Each member's tasks reduce into that member's private variable, which the ordinary reduction then takes up.
    fn __kmpc_taskred_modifier_init(site; _loc: Loc, _id: i32, _is_workshare: i32, count: i32, inputs: *const Input) -> *const Copies {
        Taskgroup::begin(thread(), site);
        // SAFETY: the inputs are the compiler's.
        unsafe { register_new(count, inputs) }
    }

    fn __kmpc_task_reduction_modifier_init(site; _loc: Loc, _id: i32, _is_workshare: i32, count: i32, inputs: *const OldInput) -> *const Copies {
        Taskgroup::begin(thread(), site);
        // SAFETY: the inputs are the compiler's.
        unsafe { register_old(count, inputs) }
    }

    fn __kmpc_task_reduction_modifier_fini(site; _loc: Loc, _id: i32, _is_workshare: i32) {
        Taskgroup::end(thread(), site);
    }

    fn __kmpc_task_reduction_get_th_data(_id: i32, _group: *const Copies, variable: usize) -> *mut c_void {
        Copies::find_own(thread(), variable).0
    }
}
