//! What our `libomp.so` offers our `libomptarget.so`, beyond what LLVM's two libraries ask of each other.

use std::ffi::{CStr, c_void};

use crate::entry::Caller;

/// The name by which programs ask for an offload library.
pub const SONAME: &str = "libomptarget.so.22.1";
/// The symbol of the runtime's [`Greet`].
pub const GREETING: &CStr = c"ompx_offload_host";
/// Changes with [`Host`], so that libraries of different builds cannot misread each other.
pub const VERSION: u32 = 2;

/// Tells the runtime that the library which holds `address` knows the devices. Gives nothing for another version.
pub type Greet<Host> = extern "C" fn(version: u32, address: *const c_void) -> Option<&'static Host>;

/// The runtime's settings that concern devices.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DeviceSettings {
    /// Whether `OMP_TARGET_OFFLOAD` is `disabled`.
    pub is_disabled: bool,
    /// Whether it is `mandatory`.
    pub is_mandatory: bool,
    /// `OMPX_CHECK_MAPS`.
    pub checks_maps: bool,
    /// `OMPX_CPU_DEVICES`.
    pub cpu_devices: u32,
    /// `OMP_NUM_TEAMS`, or zero.
    pub num_teams: u32,
    /// `OMP_TEAMS_THREAD_LIMIT`, or zero.
    pub teams_thread_limit: u32,
}

/// A kernel to run on the calling thread.
#[repr(C)]
pub struct Launch {
    /// What `omp_get_device_num` gives inside it.
    pub device: i32,
    /// The construct's `thread_limit` clause, or zero.
    pub thread_limit: u32,
    /// Its address.
    pub kernel: usize,
    /// Its arguments, each an integer or a pointer.
    pub arguments: *const usize,
    /// How many there are.
    pub count: usize,
}

/// The runtime's services. Each concerns the calling thread.
///
/// The parameters are `omp-ompt`'s `StartResult` and `TargetActivity`.
#[repr(C)]
pub struct Host<Library: 'static, Activity> {
    /// Reads the settings.
    pub settings: extern "C" fn() -> DeviceSettings,
    /// Prints a sentence as a warning; or as an error, and then ends the program.
    pub report: unsafe extern "C" fn(is_fatal: bool, text: *const u8, len: usize),
    /// `omp_get_num_procs`.
    pub num_procs: extern "C" fn() -> u32,
    /// `omp_get_wtime`.
    pub wall_time: extern "C" fn() -> f64,
    /// `omp_get_default_device`.
    pub default_device: extern "C" fn() -> i32,
    /// The device whose kernel is running, or -1.
    pub current_device: extern "C" fn() -> i32,
    /// Runs a kernel as an initial task, and gives the number of teams that it had.
    pub launch: unsafe extern "C" fn(&Launch) -> u32,
    /// Makes a target task that calls `body(data, is_cancelled)` once these `omp_depend_t` objects allow it.
    pub defer: unsafe extern "C" fn(Caller, body: Deferred, data: *mut c_void, objects: *const usize, count: i32),
    /// Says that there are GPUs. From then on a deferrable target task can [detach](Self::detach).
    pub announce_gpus: extern "C" fn(),
    /// Keeps the current target task incomplete until its event is fulfilled. Gives that, or null if it cannot.
    pub detach: extern "C" fn() -> *mut c_void,
    /// Fulfils such an event, on any thread.
    pub fulfill: unsafe extern "C" fn(event: *mut c_void),
    /// Lets a new thread run on all the program's processors, wherever its creator is bound.
    pub unbind: extern "C" fn(),
    /// Waits for the tasks that these `kmp_depend_info_t` items depend on.
    pub wait_for: unsafe extern "C" fn(Caller, items: *const c_void, count: i32),
    /// `ompt_libomp_connect`.
    pub connect: unsafe extern "C" fn(Option<&'static Library>),
    /// `ompt_get_unique_id`.
    pub unique_id: extern "C" fn() -> u64,
    /// Calls `body(data, codeptr)` while tools see the current task as having called the runtime.
    pub enter: unsafe extern "C" fn(Caller, Option<&Activity>, body: Entered, data: *mut c_void),
}

/// The body of a target task.
pub type Deferred = unsafe extern "C" fn(data: *mut c_void, is_cancelled: bool);
/// What runs inside [`Host::enter`].
pub type Entered = unsafe extern "C" fn(data: *mut c_void, codeptr: usize);
