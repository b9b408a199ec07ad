//! Target constructs, in the form that clang 22 calls and in the older ones.
//!
//! The compiler wraps a `nowait` construct in a target task, and gives its dependences to that. The lists of
//! dependences that the `nowait` forms take after these arguments are always empty.

use std::ffi::c_int;
use std::ptr::null;

use omp_abi::entry::Caller;

use crate::backend::{Convention, Launch};
use crate::clause::{self, Arrays, Ident, Item, Items, Loc, MapType, Mapper, Name};
use crate::construct::{Action, Construct, insist};
use crate::device::{self, Device};
use crate::failure::{Failure, Result};
use crate::host;

/// `KernelArgsTy`.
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
    iterations: u64,
    /// This and the rest are there from version 2.
    flags: u64,
    teams: [u32; 3],
    thread_limit: [u32; 3],
    team_bytes: u32,
}

type Source = Option<&'static Ident>;

/// What the compiler passes for every construct.
#[derive(Clone, Copy)]
struct ConstructCall {
    caller: Caller,
    loc: Source,
    device: i64,
    arrays: Arrays,
    nowait: bool,
}

/// The number of teams that the compiler passes for a region with no `teams` construct.
const NO_TEAMS: i32 = -1;

impl ConstructCall {
    /// Returns whether the construct was for a device, and not for the host.
    #[inline(always)]
    fn carry_out(&self, action: Action) -> bool {
        let (Self { caller, nowait, .. }, loc) = (*self, Loc::Source(self.loc));
        let Some(device) = insist(loc, self.choose_device()) else { return false };
        let mut items = Items::new();
        insist(loc, self.arrays.decode(&mut items));
        Construct { caller, loc, device, nowait, action }.carry_out(&mut items, ());
        if matches!(action, Action::Enter) {
            // SAFETY: the items came from these arrays.
            unsafe { clause::return_addresses(self.arrays.bases, &items) };
        }
        true
    }

    #[inline]
    fn choose_device(&self) -> Result<Option<&'static Device>> {
        /// The compiler's value for a construct with no `device` clause.
        const DEFAULT: i64 = -1;
        let is_default = self.device == DEFAULT;
        if device::all().is_empty() {
            match host::settings() {
                settings if settings.is_disabled => return Ok(None),
                settings if settings.is_mandatory && is_default => return Err(Failure::NoDevices.into()),
                _ => {}
            }
        }
        device::for_construct(if is_default { host::default_device().into() } else { self.device })
    }

    /// Gives zero, or else the program runs the region on the host.
    #[inline]
    fn run(&self, id: usize, launch: Launch) -> c_int {
        if self.carry_out(Action::Run(id, launch)) { 0 } else { -1 }
    }
}

#[inline]
fn launch(convention: Convention, teams: i32, thread_limit: i32) -> Launch {
    Launch::new(convention, if teams == NO_TEAMS { 1 } else { teams.max(0) as u32 }, thread_limit.max(0) as u32)
}

/// # Safety
/// `arguments` is the compiler's record, of the version that it states.
#[inline]
unsafe fn describe(
    (caller, loc, device): (Caller, Source, i64),
    (teams, thread_limit): (i32, i32),
    arguments: *const KernelArguments,
) -> (ConstructCall, Launch) {
    const NOWAIT: u64 = 1;
    // SAFETY: the caller's promise.
    unsafe {
        let KernelArguments { version, count, bases, begins, sizes, kinds, names, mappers, iterations, .. } =
            *arguments;
        let arrays = Arrays { count, bases, begins, sizes, kinds, names, mappers };
        let mut call = ConstructCall { caller, loc, device, arrays, nowait: false };
        let convention = if version >= 3 { Convention::Clang } else { Convention::OldClang };
        let mut launch = Launch { iterations, ..launch(convention, teams, thread_limit) };
        if version >= 2 {
            let KernelArguments { flags, teams, thread_limit, team_bytes, .. } = *arguments;
            (call.nowait, launch.team_bytes) = (flags & NOWAIT != 0, team_bytes);
            launch.teams[1..].copy_from_slice(&teams[1..]);
            launch.thread_limit[1..].copy_from_slice(&thread_limit[1..]);
        }
        (call, launch)
    }
}

/// Defines each entry point as named, and with `_mapper` added, which also takes a location, names and mappers.
/// `$before` are the parameters between the device and the arrays, and `$after` those that follow.
macro_rules! both_forms {
    ($($name:ident($($before:ident: $before_type:ty),*; $($after:ident),*) $(-> $result:ty)?, nowait: $nowait:literal,
        |$call:ident| $body:expr;)*) => {$(
        relayed! {
            fn $name(caller; device: i64, $($before: $before_type,)* count: i32, bases: *mut usize, begins: *const usize,
                    sizes: *const usize, kinds: *const MapType $(, $after: i32)*) $(-> $result)? {
                let arrays = Arrays { count, bases, begins, sizes, kinds, names: null(), mappers: null() };
                let $call = ConstructCall { caller, loc: None, device, arrays, nowait: $nowait };
                $body
            }

            fn [$name _mapper](caller; loc: Source, device: i64, $($before: $before_type,)* count: i32, bases: *mut usize,
                    begins: *const usize, sizes: *const usize, kinds: *const MapType, names: *const Name,
                    mappers: *const Option<Mapper> $(, $after: i32)*) $(-> $result)? {
                let arrays = Arrays { count, bases, begins, sizes, kinds, names, mappers };
                let $call = ConstructCall { caller, loc, device, arrays, nowait: $nowait };
                $body
            }
        }
    )*};
}

const OLD: Convention = Convention::OldClang;

both_forms! {
    __tgt_target_data_begin(;), nowait: false, |call| _ = call.carry_out(Action::Enter);
    __tgt_target_data_begin_nowait(;), nowait: true, |call| _ = call.carry_out(Action::Enter);
    __tgt_target_data_end(;), nowait: false, |call| _ = call.carry_out(Action::Exit);
    __tgt_target_data_end_nowait(;), nowait: true, |call| _ = call.carry_out(Action::Exit);
    __tgt_target_data_update(;), nowait: false, |call| _ = call.carry_out(Action::Update);
    __tgt_target_data_update_nowait(;), nowait: true, |call| _ = call.carry_out(Action::Update);
    __tgt_target(id: usize;) -> c_int, nowait: false, |call| call.run(id, launch(OLD, NO_TEAMS, 0));
    __tgt_target_nowait(id: usize;) -> c_int, nowait: true, |call| call.run(id, launch(OLD, NO_TEAMS, 0));
    __tgt_target_teams(id: usize; teams, limit) -> c_int, nowait: false, |call| call.run(id, launch(OLD, teams, limit));
    __tgt_target_teams_nowait(id: usize; teams, limit) -> c_int, nowait: true, |call| call.run(id, launch(OLD, teams, limit));
}

relayed! {
    fn __tgt_target_kernel(caller; loc: Source, device: i64, teams: i32, thread_limit: i32, id: usize,
            arguments: *const KernelArguments) -> c_int {
        // SAFETY: the compiler passes its record.
        let (call, launch) = unsafe { describe((caller, loc, device), (teams, thread_limit), arguments) };
        call.run(id, launch)
    }

    fn __tgt_target_kernel_nowait(caller; loc: Source, device: i64, teams: i32, thread_limit: i32, id: usize,
            arguments: *const KernelArguments) -> c_int {
        // SAFETY: the compiler passes its record.
        let (call, launch) = unsafe { describe((caller, loc, device), (teams, thread_limit), arguments) };
        ConstructCall { nowait: true, ..call }.run(id, launch)
    }

    fn __tgt_mapper_num_components(items: &Items) -> usize {
        items.len()
    }

    fn __tgt_push_mapper_component(items: &mut Items, base: usize, begin: usize, size: usize, kind: MapType, name: Name) {
        items.push(Item::new(base, begin, size, kind, name));
    }

    /// A loop's length is only a hint for sizing a GPU's grid.
    fn __kmpc_push_target_tripcount | __kmpc_push_target_tripcount_mapper() {}

    /// A construct that is not complete when its call returns has detached its task, which needs no polling.
    fn __tgt_target_nowait_query | __tgt_target_sync() {}

    fn __tgt_activate_record_replay | __tgt_target_kernel_replay | __llvmPushCallConfiguration
            | __llvmPopCallConfiguration | llvmLaunchKernel() {
        host::fatal("the program replays a recorded kernel or launches a CUDA-style one, which needs LLVM's libomptarget.")
    }
}
