//! The offload library, if the program has loaded one. It knows the devices; without it the host is the only one.

mod services;

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};

use omp_engine::raw::agents::{self, PoolWork};
use omp_engine::raw::{Action, NewTask, TaskSpec, Thread, spawn};
use omp_engine::site::Site;
use omp_ompt::{Dependence, DependenceKind, TaskFlags};

use crate::abi::thread;

/// `omp_initial_device`.
pub const INITIAL_DEVICE: c_int = -1;
/// `omp_invalid_device`, as gcc's header and ours have it.
pub const INVALID_DEVICE: c_int = -4;
/// `omp_default_device`.
pub const DEFAULT_DEVICE: c_int = -5;
/// Stands for depend objects that may be gcc's or clang's, which lay them out in different ways.
pub const AFTER_ALL_OBJECTS: Dependence = Dependence { variable: 0, kind: DependenceKind::InoutAllMemory };

/// The loader's handle of the library, which is never closed; null until one has made itself known.
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static NUM_DEVICES: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
/// Set before the first construct can reach a GPU. It guards no data, so Relaxed is enough.
static HAS_GPUS: AtomicBool = AtomicBool::new(false);

/// Whether our offload library drives GPUs.
#[inline]
pub fn has_gpus() -> bool {
    HAS_GPUS.load(Relaxed)
}

/// Leaves the devices to the library that holds `address`, unless another has them. It may have been opened privately,
/// or come after this one in the program's search order. Returns whether it is an offload library.
fn adopt(address: *const c_void) -> bool {
    let mut object = MaybeUninit::uninit();
    // SAFETY: on success `object` has the name of a loaded library, whose routines have the types of ours.
    unsafe {
        if libc::dladdr(address, object.as_mut_ptr()) == 0 {
            return false;
        }
        let handle = libc::dlopen(object.assume_init().dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        // The look-up also covers what an object depends on, so the routine's own file has to be this one.
        let is_offload_library = !handle.is_null() && {
            let (routine, mut owner) = (libc::dlsym(handle, c"__tgt_register_lib".as_ptr()), MaybeUninit::uninit());
            libc::dladdr(routine, owner.as_mut_ptr()) != 0
                && owner.assume_init().dli_fbase == object.assume_init().dli_fbase
        };
        libc::dlerror();
        if is_offload_library && LIBRARY.compare_exchange(null_mut(), handle, Release, Relaxed).is_ok() {
            omp_abi::relay::relay_to(|name| find(name, &AtomicPtr::default()).map_or(null_mut(), NonNull::as_ptr));
            // A tool may ask from a signal handler, where the loader cannot be called.
            find(c"omp_get_num_devices", &NUM_DEVICES);
            omp_engine::raw::offload::count_devices_with(|| known_devices() as usize);
        }
        is_offload_library
    }
}

/// Notes a call that LLVM's library makes as it starts, and that ours does not. `address` lies in the caller.
pub fn meet_llvms_library(address: *const c_void) {
    if !omp_engine::raw::offload::has_llvms_library() && adopt(address) {
        omp_engine::raw::offload::expect_llvms_library();
    }
}

/// The offload library's own routine of this name, which `cache` keeps. Its version tells it from ours and libgomp's.
pub fn find(name: &CStr, cache: &AtomicPtr<c_void>) -> Option<NonNull<c_void>> {
    NonNull::new(cache.load(Acquire)).or_else(|| {
        let library = NonNull::new(LIBRARY.load(Acquire))?;
        // SAFETY: the handle is open, and both texts are C strings.
        cache.store(unsafe { libc::dlvsym(library.as_ptr(), name.as_ptr(), c"VERS1.0".as_ptr()) }, Release);
        // SAFETY: it only clears this thread's error, which the program must not take for its own.
        unsafe { libc::dlerror() };
        NonNull::new(cache.load(Acquire))
    })
}

/// Calls the offload library's routine, if there is one: `ask!(name(argument: Type, ..) -> Type)`.
macro_rules! ask {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static CACHE: std::sync::atomic::AtomicPtr<std::ffi::c_void> = std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
        ask!(&CACHE, $name($($argument: $type),*) -> $result)
    }};
    ($cache:expr, $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        ::omp_abi::check_signature!($name ($($argument: $type),*) ($result));
        let name = const { $crate::offload::c_name(concat!(stringify!($name), "\0")) };
        // SAFETY: OpenMP fixes the routine's signature, and the arguments are the program's own.
        $crate::offload::find(name, $cache).map(|routine| unsafe {
            std::mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, unsafe extern "C" fn($($type),*) -> $result>(routine)($($argument),*)
        })
    }};
}

// After the macro, which they use.
pub mod gcc;
pub mod memory;

pub const fn c_name(name: &str) -> &CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends in its only zero"),
    }
}

/// The number of devices besides the host, which is also the host's own number.
pub fn num_devices() -> c_int {
    gcc::devices();
    known_devices()
}

/// Like [`num_devices`], without loading an offload library, so that a signal handler may ask.
fn known_devices() -> c_int {
    ask!(&NUM_DEVICES, omp_get_num_devices() -> c_int).unwrap_or(0)
}

/// Whether this device number names the host.
pub fn is_host(device: c_int) -> bool {
    let device = if device == DEFAULT_DEVICE { thread().icvs().default_device } else { device };
    device == INITIAL_DEVICE || device == num_devices()
}

/// When a target task runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Before its creator goes on.
    Undeferred,
    /// As any task of its team would.
    Deferred,
    /// Also beside its creator, if that is alone in its team.
    Overlapped,
}

/// Runs `body` as a target task, once its dependences are met.
pub fn submit_target_task<F: FnOnce(&'static Thread)>(body: F, timing: Timing, dependences: &[Dependence], site: Site) {
    let thread = thread();
    let flags = match timing {
        Timing::Undeferred => TaskFlags::UNDEFERRED,
        Timing::Overlapped if !has_gpus() => agents::flag_for(thread, PoolWork::Target),
        _ => TaskFlags::empty(),
    };
    let run = move |thread, _, action| {
        if action == Action::Run {
            body(thread);
        }
    };
    // SAFETY: the body owns its copies of what the program passed, which any thread may use.
    let task = unsafe {
        NewTask::with_closure(thread, TaskSpec { clauses: TaskFlags::TARGET | flags, ..TaskSpec::PLAIN }, run)
    };
    if timing != Timing::Undeferred && has_gpus() {
        task.allow_late_detach();
    }
    spawn::submit(thread, task, dependences, site);
}
