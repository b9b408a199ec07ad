//! The offload library, if the program has loaded one. It knows the devices; without it the host is the only one.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

use omp_core::ompt::{Dependence, TaskFlags};
use omp_core::raw::{Fate, PAYLOAD_ALIGN, TaskPtr, Thread};
use omp_core::site::Site;

use crate::abi::thread;

/// `omp_initial_device`.
pub const INITIAL_DEVICE: c_int = -1;
/// `omp_invalid_device`, as gcc's header and ours have it.
pub const INVALID_DEVICE: c_int = -4;
/// `omp_default_device`.
pub const DEFAULT_DEVICE: c_int = -5;

/// The offload library's own routine of this name. Its symbol version tells it from ours and from libgomp's.
pub fn find(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: both are C strings.
    let found = NonNull::new(unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"VERS1.0".as_ptr()) });
    if found.is_none() {
        // SAFETY: it only clears this thread's error, which the program must not take for its own.
        unsafe { libc::dlerror() };
    }
    found
}

/// Calls the offload library's routine, if there is one: `ask!(name(argument: Type, ..) -> Type)`.
macro_rules! ask {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        let name = const { $crate::offload::c_name(concat!(stringify!($name), "\0")) };
        // SAFETY: OpenMP fixes the routine's signature, and the arguments are the program's own.
        $crate::offload::find(name).map(|routine| unsafe {
            std::mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, unsafe extern "C" fn($($type),*) -> $result>(routine)($($argument),*)
        })
    }};
}

pub const fn c_name(name: &str) -> &CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends in its only zero"),
    }
}

/// The number of devices besides the host, which is also the host's own number.
pub fn num_devices() -> c_int {
    ask!(omp_get_num_devices() -> c_int).unwrap_or(0)
}

/// Whether this device number names the host.
pub fn is_host(device: c_int) -> bool {
    let device = if device == DEFAULT_DEVICE { thread().icvs().default_device } else { device };
    device == INITIAL_DEVICE || device == num_devices()
}

/// Runs `body` as a target task, once its dependences are met.
pub fn submit_target_task<F: FnOnce(&'static Thread)>(body: F, nowait: bool, dependences: &[Dependence], site: Site) {
    unsafe fn run<F: FnOnce(&'static Thread)>(thread: &'static Thread, task: TaskPtr, fate: Fate) {
        // SAFETY: the payload holds the body, and a task runs or is discarded once.
        let body = unsafe { task.payload().cast::<F>().read() };
        if fate == Fate::Run {
            body(thread);
        }
    }
    let (thread, timing) = (thread(), if nowait { TaskFlags::empty() } else { TaskFlags::UNDEFERRED });
    let task = thread.new_task(TaskFlags::TARGET | timing, size_of::<F>(), run::<F>);
    const { assert!(align_of::<F>() <= PAYLOAD_ALIGN) };
    // SAFETY: the payload has the body's size and alignment.
    unsafe { task.payload().cast::<F>().write(body) };
    thread.submit(task, dependences, site);
}
