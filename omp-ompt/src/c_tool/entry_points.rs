//! The lookup function, and the routines that a C tool gets from it.
//!
//! None allocates or locks, apart from `ompt_set_callback` and `ompt_finalize_tool`.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr::null;

use super::registry::{self, attached_runtime, runtime};
use crate::abi::{FnAddress, INFO_AVAILABLE, ToC, entry_point_table};
use crate::{Data, FrameCell, MutexImpl, ThreadState, WaitId};

macro_rules! define_lookup {
    ($($name:ident $arguments:tt -> $result:ty;)*) => {
        /// The entry point with this name, or null.
        ///
        /// # Safety
        /// `name` is null or a C string.
        pub unsafe extern "C" fn lookup(name: *const c_char) -> FnAddress {
            if name.is_null() {
                return null();
            }
            // SAFETY: the caller passes a C string.
            match unsafe { CStr::from_ptr(name) }.to_str() {
                $(Ok(stringify!($name)) => $name as FnAddress,)*
                _ => null(),
            }
        }
    };
}

entry_point_table!(define_lookup);

/// Where the tool wants a result, if it does. Tools pass one variable for several results, so this is no `&mut`.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn put(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: an `Out` is a tool's argument, or lies within its array, which must be writable unless it is null.
            unsafe { self.0.write(value) };
        }
    }
}

/// A count as C wants it.
pub fn int(count: usize) -> c_int {
    count.try_into().unwrap_or(c_int::MAX)
}

/// Each [`ThreadState`] and its name in C, in the order of their enumeration.
pub const STATES: &[(u32, &CStr)] = &[
    (ThreadState::Undefined as u32, c"ompt_state_undefined"),
    (ThreadState::WorkSerial as u32, c"ompt_state_work_serial"),
    (ThreadState::WorkParallel as u32, c"ompt_state_work_parallel"),
    (ThreadState::WorkReduction as u32, c"ompt_state_work_reduction"),
    (ThreadState::WorkFreeAgent as u32, c"ompt_state_work_free_agent"),
    (ThreadState::WaitBarrier as u32, c"ompt_state_wait_barrier"),
    (ThreadState::WaitBarrierImplicitParallel as u32, c"ompt_state_wait_barrier_implicit_parallel"),
    (ThreadState::WaitBarrierImplicitWorkshare as u32, c"ompt_state_wait_barrier_implicit_workshare"),
    (ThreadState::WaitBarrierImplicit as u32, c"ompt_state_wait_barrier_implicit"),
    (ThreadState::WaitBarrierExplicit as u32, c"ompt_state_wait_barrier_explicit"),
    (ThreadState::WaitBarrierImplementation as u32, c"ompt_state_wait_barrier_implementation"),
    (ThreadState::WaitBarrierTeams as u32, c"ompt_state_wait_barrier_teams"),
    (ThreadState::WaitTaskwait as u32, c"ompt_state_wait_taskwait"),
    (ThreadState::WaitTaskgroup as u32, c"ompt_state_wait_taskgroup"),
    (ThreadState::WaitMutex as u32, c"ompt_state_wait_mutex"),
    (ThreadState::WaitLock as u32, c"ompt_state_wait_lock"),
    (ThreadState::WaitCritical as u32, c"ompt_state_wait_critical"),
    (ThreadState::WaitAtomic as u32, c"ompt_state_wait_atomic"),
    (ThreadState::WaitOrdered as u32, c"ompt_state_wait_ordered"),
    (ThreadState::WaitTarget as u32, c"ompt_state_wait_target"),
    (ThreadState::WaitTargetMap as u32, c"ompt_state_wait_target_map"),
    (ThreadState::WaitTargetUpdate as u32, c"ompt_state_wait_target_update"),
    (ThreadState::Idle as u32, c"ompt_state_idle"),
    (ThreadState::Overhead as u32, c"ompt_state_overhead"),
];

const MUTEX_IMPLS: &[(u32, &CStr)] = &[
    (MutexImpl::None as u32, c"ompt_mutex_impl_none"),
    (MutexImpl::Spin as u32, c"ompt_mutex_impl_spin"),
    (MutexImpl::Queuing as u32, c"ompt_mutex_impl_queuing"),
];

fn enumerate(list: &[(u32, &'static CStr)], current: u32, next: Out<u32>, name: Out<*const c_char>) -> c_int {
    let Some(&(value, text)) = list.iter().skip_while(|(value, _)| *value != current).nth(1) else { return 0 };
    next.put(value);
    name.put(text.as_ptr());
    1
}

extern "C" fn ompt_enumerate_states(current: u32, next: Out<u32>, name: Out<*const c_char>) -> c_int {
    enumerate(STATES, current, next, name)
}

extern "C" fn ompt_enumerate_mutex_impls(current: u32, next: Out<u32>, name: Out<*const c_char>) -> c_int {
    enumerate(MUTEX_IMPLS, current, next, name)
}

extern "C" fn ompt_set_callback(number: c_uint, callback: FnAddress) -> c_uint {
    registry::set_callback(number as usize, callback) as c_uint
}

extern "C" fn ompt_get_callback(number: c_uint, callback: Out<FnAddress>) -> c_int {
    let Some(address) = registry::callback(number as usize) else { return 0 };
    callback.put(address.as_ptr());
    1
}

extern "C" fn ompt_get_thread_data() -> *const Data {
    attached_runtime().and_then(|rt| rt.thread_data()).to_c()
}

extern "C" fn ompt_get_state(wait_id: Out<WaitId>) -> c_uint {
    // Tools written for libomp expect a thread that has not used OpenMP yet to be doing serial work.
    let known = attached_runtime().map(|rt| rt.state()).filter(|(state, _)| *state != ThreadState::Undefined);
    let (state, id) = known.unwrap_or((ThreadState::WorkSerial, WaitId::NONE));
    wait_id.put(id);
    state as c_uint
}

extern "C" fn ompt_get_parallel_info(level: c_int, data: Out<*const Data>, team_size: Out<c_int>) -> c_int {
    let Some(region) = attached_runtime().and_then(|rt| rt.parallel_info(level.try_into().ok()?)) else { return 0 };
    data.put(region.data);
    team_size.put(int(region.team_size));
    INFO_AVAILABLE
}

extern "C" fn ompt_get_task_info(
    level: c_int,
    flags: Out<c_uint>,
    data: Out<*const Data>,
    frame: Out<*const FrameCell>,
    region: Out<*const Data>,
    thread_num: Out<c_int>,
) -> c_int {
    let Some(task) = attached_runtime().and_then(|rt| rt.task_info(level.try_into().ok()?)) else { return 0 };
    flags.put(task.flags.bits());
    data.put(task.data);
    frame.put(task.live_frame);
    region.put(task.region);
    thread_num.put(task.thread_num as c_int);
    INFO_AVAILABLE
}

/// Returns whether more blocks follow. A task has at most one.
extern "C" fn ompt_get_task_memory(address: Out<usize>, size: Out<usize>, block: c_int) -> c_int {
    let memory = attached_runtime().filter(|_| block == 0).and_then(|rt| rt.task_memory()).unwrap_or(0..0);
    address.put(memory.start);
    size.put(memory.len());
    0
}

/// Our extension. Zero if the address is not known.
extern "C" fn ompx_get_task_body() -> usize {
    attached_runtime().and_then(|rt| rt.task_body()).unwrap_or(0)
}

/// Our extension, for a tool that may ignore what `ompt_set_callback` answers.
extern "C" fn ompx_set_relies_on_delivery(relies: c_int) {
    if let Some(rt) = attached_runtime() {
        rt.set_relies_on_delivery(relies != 0);
    }
}

extern "C" fn ompt_get_num_procs() -> c_int {
    runtime().map_or(-1, |rt| int(rt.num_procs()))
}

extern "C" fn ompt_get_proc_id() -> c_int {
    attached_runtime().and_then(|rt| rt.proc_id()).map_or(-1, int)
}

extern "C" fn ompt_get_num_places() -> c_int {
    runtime().map_or(0, |rt| int(rt.num_places()))
}

extern "C" fn ompt_get_place_num() -> c_int {
    attached_runtime().and_then(|rt| rt.place_num()).map_or(-1, int)
}

/// Stores as many of the visited numbers as there is room for, and returns how many there are.
fn fill(array: Out<c_int>, room: c_int, each: impl FnOnce(&mut dyn FnMut(usize))) -> c_int {
    let room = if array.0.is_null() { 0 } else { room.try_into().unwrap_or(0) };
    let mut count = 0;
    each(&mut |number| {
        if count < room {
            Out(array.0.wrapping_add(count)).put(int(number));
        }
        count += 1;
    });
    int(count)
}

extern "C" fn ompt_get_place_proc_ids(place: c_int, room: c_int, ids: Out<c_int>) -> c_int {
    let (Some(rt), Ok(place)) = (runtime(), place.try_into()) else { return 0 };
    fill(ids, room, |visit| rt.place_proc_ids(place, visit))
}

extern "C" fn ompt_get_partition_place_nums(room: c_int, places: Out<c_int>) -> c_int {
    attached_runtime().map_or(0, |rt| fill(places, room, |visit| rt.partition_place_nums(visit)))
}

/// Returns whether the thread is in a target region.
extern "C" fn ompt_get_target_info(device: Out<u64>, target: Out<u64>, operation: Out<u64>) -> c_int {
    let Some(info) = attached_runtime().and_then(|rt| rt.target_info()) else { return 0 };
    device.put(info.device_num as u64);
    target.put(info.target);
    operation.put(info.operation);
    1
}

extern "C" fn ompt_get_num_devices() -> c_int {
    runtime().map_or(0, |rt| int(rt.num_devices()))
}

extern "C" fn ompt_get_unique_id() -> u64 {
    runtime().map_or(0, |rt| rt.unique_id())
}

extern "C" fn ompt_finalize_tool() {
    if let Some(rt) = attached_runtime() {
        rt.finalize_tool();
    }
}
