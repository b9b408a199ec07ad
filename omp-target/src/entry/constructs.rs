//! Target constructs, in the form that clang 22 calls and in the older ones.
//!
//! The compiler wraps a `nowait` construct in a target task, and gives its dependences to that. The lists of
//! dependences that the `nowait` forms take after these arguments are always empty.

use std::ffi::c_int;
use std::ptr::null;

use omp_abi::entry::Caller;

use crate::clause::{Arrays, Item, Items, Loc, MapType, Mapper, Name};
use crate::construct::{Construct, Region};
use crate::host;

/// The start of `KernelArgsTy`.
#[repr(C)]
struct KernelArguments {
    version: u32,
    count: i32,
    bases: *mut usize,
    begins: *const usize,
    sizes: *const usize,
    kinds: *const MapType,
    names: *const Name,
    mappers: *const Option<Mapper>,
    _trip_count: u64,
    /// It is there from version 2.
    flags: u64,
}

/// The number of teams that the compiler passes for a region with no `teams` construct.
const NO_TEAMS: i32 = -1;

/// Gives zero, or else the program runs the region on the host.
#[inline]
fn run(construct: Construct, id: usize, teams: i32, thread_limit: i32, takes_environment: bool) -> c_int {
    let (teams, thread_limit) = (if teams == NO_TEAMS { 1 } else { teams.max(0) as u32 }, thread_limit.max(0) as u32);
    if construct.run(&Region { id, teams, thread_limit, takes_environment }) { 0 } else { -1 }
}

/// # Safety
/// `arguments` is the compiler's record, of the version that it states.
#[inline]
unsafe fn describe(caller: Caller, loc: Loc, device: i64, arguments: *const KernelArguments) -> (Construct, bool) {
    const NOWAIT: u64 = 1;
    // SAFETY: the caller's promise.
    unsafe {
        let KernelArguments { version, count, bases, begins, sizes, kinds, names, mappers, .. } = *arguments;
        let arrays = Arrays { count, bases, begins, sizes, kinds, names, mappers };
        let nowait = version >= 2 && (*arguments).flags & NOWAIT != 0;
        (Construct { caller, loc, device, arrays, nowait }, version >= 3)
    }
}

/// Defines each entry point as named, and with `_mapper` added, which also takes a location, names and mappers.
/// `$before` are the parameters between the device and the arrays, and `$after` those that follow.
macro_rules! both_forms {
    ($($name:ident($($before:ident: $before_type:ty),*; $($after:ident),*) $(-> $result:ty)?, nowait: $nowait:literal,
        |$construct:ident| $body:expr;)*) => {$(
        relayed! {
            fn $name(caller; device: i64, $($before: $before_type,)* count: i32, bases: *mut usize, begins: *const usize,
                    sizes: *const usize, kinds: *const MapType $(, $after: i32)*) $(-> $result)? {
                let arrays = Arrays { count, bases, begins, sizes, kinds, names: null(), mappers: null() };
                let $construct = Construct { caller, loc: Loc::NONE, device, arrays, nowait: $nowait };
                $body
            }

            fn [$name _mapper](caller; loc: Loc, device: i64, $($before: $before_type,)* count: i32, bases: *mut usize,
                    begins: *const usize, sizes: *const usize, kinds: *const MapType, names: *const Name,
                    mappers: *const Option<Mapper> $(, $after: i32)*) $(-> $result)? {
                let arrays = Arrays { count, bases, begins, sizes, kinds, names, mappers };
                let $construct = Construct { caller, loc, device, arrays, nowait: $nowait };
                $body
            }
        }
    )*};
}

both_forms! {
    __tgt_target_data_begin(;), nowait: false, |construct| construct.enter_data();
    __tgt_target_data_begin_nowait(;), nowait: true, |construct| construct.enter_data();
    __tgt_target_data_end(;), nowait: false, |construct| construct.exit_data();
    __tgt_target_data_end_nowait(;), nowait: true, |construct| construct.exit_data();
    __tgt_target_data_update(;), nowait: false, |construct| construct.update();
    __tgt_target_data_update_nowait(;), nowait: true, |construct| construct.update();
    __tgt_target(id: usize;) -> c_int, nowait: false, |construct| run(construct, id, NO_TEAMS, 0, false);
    __tgt_target_nowait(id: usize;) -> c_int, nowait: true, |construct| run(construct, id, NO_TEAMS, 0, false);
    __tgt_target_teams(id: usize; teams, limit) -> c_int, nowait: false, |construct| run(construct, id, teams, limit, false);
    __tgt_target_teams_nowait(id: usize; teams, limit) -> c_int, nowait: true, |construct| run(construct, id, teams, limit, false);
}

relayed! {
    fn __tgt_target_kernel(caller; loc: Loc, device: i64, teams: i32, thread_limit: i32, id: usize,
            arguments: *const KernelArguments) -> c_int {
        // SAFETY: the compiler passes its record.
        let (construct, takes_environment) = unsafe { describe(caller, loc, device, arguments) };
        run(construct, id, teams, thread_limit, takes_environment)
    }

    fn __tgt_target_kernel_nowait(caller; loc: Loc, device: i64, teams: i32, thread_limit: i32, id: usize,
            arguments: *const KernelArguments) -> c_int {
        // SAFETY: the compiler passes its record.
        let (construct, takes_environment) = unsafe { describe(caller, loc, device, arguments) };
        run(Construct { nowait: true, ..construct }, id, teams, thread_limit, takes_environment)
    }

    fn __tgt_mapper_num_components(items: &Items) -> usize {
        items.len()
    }

    fn __tgt_push_mapper_component(items: &mut Items, base: usize, begin: usize, size: usize, kind: MapType, name: Name) {
        items.push(Item::new(base, begin, size, kind, name));
    }

    /// A loop's length is only a hint for sizing a GPU's grid.
    fn __kmpc_push_target_tripcount | __kmpc_push_target_tripcount_mapper() {}

    /// Every operation is complete when its call returns, so there is never anything to wait for.
    fn __tgt_target_nowait_query | __tgt_target_sync() {}

    fn __tgt_activate_record_replay | __tgt_target_kernel_replay | __llvmPushCallConfiguration
            | __llvmPopCallConfiguration | llvmLaunchKernel() {
        host::fatal("the program replays a recorded kernel or launches a CUDA-style one, which needs LLVM's libomptarget.")
    }
}
