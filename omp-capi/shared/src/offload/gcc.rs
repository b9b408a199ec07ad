//! Decides whether gcc's target constructs have devices, and loads our offload library if so.
//!
//! They have NVIDIA's GPUs if the program has code for them, and CPU devices if the user asks. As in libgomp, the
//! question waits for the first use of a device: starting the GPU's driver is slow, and a later child cannot use it.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_int, c_uint, c_void};
use std::mem::{MaybeUninit, transmute};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use omp_abi::entry::Caller;
use omp_abi::gcc::{Devices, GREETING, Greet, Image};
use omp_abi::offload::{SONAME, VERSION};
use omp_engine::message::{fatal, warn};
use omp_engine::settings::{self, TargetOffload};
use omp_engine::site::Site;

use super::has_gpus;
use crate::gomp::callers;

/// The last version of gcc's images that the offload library reads.
const NEWEST_IMAGE: u32 = 3;
// `GOMP_REQUIRES_*`.
const NEEDS_SHARED_MEMORY: usize = 0x20;
const NEEDS_REVERSE_OFFLOAD: usize = 0x80;

/// The GPU code that has been registered since the question was last settled.
static NEW_IMAGES: Mutex<Vec<Image>> = Mutex::new(Vec::new());
/// Written under that lock. Clearing it (Release) publishes the answer, and the images, to those that skip the lock.
static IS_UNSETTLED: AtomicBool = AtomicBool::new(true);
static DEVICES: OnceLock<&'static Devices> = OnceLock::new();

thread_local! {
    /// The program's own call, while a routine that has just loaded the library passes it on.
    pub(super) static FORWARDED_CALL: Cell<Option<Caller>> = const { Cell::new(None) };
}

fn new_images() -> MutexGuard<'static, Vec<Image>> {
    NEW_IMAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Nothing if the host is the only device.
#[inline]
pub fn devices() -> Option<&'static Devices> {
    if IS_UNSETTLED.load(Acquire) {
        settle();
    }
    DEVICES.get().copied()
}

/// For a routine that is relayed to the library only from its next call on, since this call is what loads that.
pub fn forward<R>(site: Site, call: impl FnOnce() -> Option<R>) -> Option<R> {
    devices()?;
    FORWARDED_CALL.set(Some(crate::entry::caller(site)));
    let result = call();
    FORWARDED_CALL.take();
    result
}

/// # Safety
/// The image is gcc's, and stays loaded until it is unregistered.
pub unsafe fn register(image: Image) {
    let mut images = new_images();
    images.push(image);
    IS_UNSETTLED.store(true, Relaxed);
}

pub fn unregister(image: Image) {
    new_images().retain(|&other| other != image);
    DEVICES.get().inspect(|devices| (devices.unregister)(&image));
}

/// Threads may do this side by side. It holds no lock around the loader, whose constructors call [`register`].
#[cold]
fn settle() {
    let (settings, images) = (settings::get(), new_images().clone());
    let has_cpu_devices = settings.cpu_devices > 0 && settings.target_offload != TargetOffload::Disabled;
    let prefers_cpus = has_cpu_devices && settings.is_set("OMPX_CPU_DEVICES");
    let may_use_gpus = !prefers_cpus && settings.target_offload != TargetOffload::Disabled;
    let is_early = images.is_empty() && DEVICES.get().is_none() && callers::carry_gpu_code();
    if may_use_gpus && (is_early || images.iter().any(suits_nvidia)) && has_nvidia_gpu() {
        start_gpus(&images);
    } else if images.iter().any(|image| image.device_type == Image::NVIDIA) && DEVICES.get().is_some() && has_gpus() {
        refuse("it requires unified shared memory, and data has been mapped before that was known");
    } else if may_use_gpus && images.iter().any(|image| image.device_type == Image::AMD) && has_amd_gpu() {
        refuse("only libgomp can drive an AMD GPU");
    } else if prefers_cpus || (has_cpu_devices && settings.check_maps) {
        if !callers::are_loaded() {
            return;
        }
        let devices = if DEVICES.get().is_none() && images.iter().any(needs_shared_memory) {
            Err("the program requires unified shared memory")
        } else {
            library()
        };
        match devices {
            Ok(devices) if (devices.start)(false) => _ = DEVICES.get_or_init(|| devices),
            Ok(_) => warn("gcc's target regions stay on the host, since other code has chosen GPUs as the devices."),
            Err(cause) => warn(format_args!("gcc's target regions stay on the host, since {cause}.")),
        }
    }
    let mut waiting = new_images();
    waiting.retain(|image| !images.contains(image));
    IS_UNSETTLED.store(!waiting.is_empty(), Release);
}

fn start_gpus(images: &[Image]) {
    let devices = library().unwrap_or_else(|cause| refuse(cause));
    if !(devices.start)(true) {
        refuse("the offload library has no GPU for it");
    }
    for image in images.iter().filter(|image| suits_nvidia(image)) {
        if image.version() > NEWEST_IMAGE {
            refuse("it comes from a later gcc than this runtime knows");
        } else if requirements(image) & NEEDS_REVERSE_OFFLOAD != 0 {
            refuse("only libgomp has `reverse_offload`");
        }
        // SAFETY: the image is registered, and the library knows its version.
        unsafe { (devices.register)(image) };
    }
    DEVICES.get_or_init(|| devices);
}

fn refuse(cause: &str) -> ! {
    fatal(format_args!(
        "this program carries GPU code built by gcc, and the machine has such a GPU, but {cause}. \
         OMP_TARGET_OFFLOAD=disabled asks for the CPU."
    ))
}

/// libgomp 13 and 14 leave a program that requires unified shared memory on the host.
fn suits_nvidia(image: &Image) -> bool {
    image.device_type == Image::NVIDIA && !needs_shared_memory(image)
}

fn needs_shared_memory(image: &Image) -> bool {
    requirements(image) & NEEDS_SHARED_MEMORY != 0
}

fn requirements(image: &Image) -> usize {
    // SAFETY: from version 2 they are the description's first word.
    if image.version() < 2 { 0 } else { unsafe { *(image.data as *const usize) } }
}

/// A function of a library, which stays open.
fn function_in(file: &CStr, name: &CStr) -> Option<*mut c_void> {
    // SAFETY: both texts are C strings. The error is cleared, so that the program does not take it for its own.
    unsafe {
        let library = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY);
        let function = if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) };
        libc::dlerror();
        (!function.is_null()).then_some(function)
    }
}

fn has_nvidia_gpu() -> bool {
    let driver = |name| function_in(c"libcuda.so.1", name);
    let (Some(init), Some(get_count)) = (driver(c"cuInit"), driver(c"cuDeviceGetCount")) else { return false };
    let mut count = 0;
    // SAFETY: these are the driver's signatures.
    unsafe {
        transmute::<*mut c_void, extern "C" fn(c_uint) -> c_int>(init)(0) == 0
            && transmute::<*mut c_void, extern "C" fn(&mut c_int) -> c_int>(get_count)(&mut count) == 0
            && count > 0
    }
}

/// libgomp needs the kernel's driver and AMD's library.
fn has_amd_gpu() -> bool {
    Path::new("/dev/kfd").exists() && function_in(c"libhsa-runtime64.so.1", c"hsa_init").is_some()
}

/// Our offload library: the one that is loaded, or else the one that came with this file.
fn library() -> Result<&'static Devices, &'static str> {
    let greet = match super::LIBRARY.load(Acquire) {
        library if library.is_null() => open_library().ok_or("our libomptarget.so is not beside our libomp.so")?,
        // SAFETY: the handle is open, and the name is a C string.
        library => Some(unsafe { libc::dlsym(library, GREETING.as_ptr()) })
            .filter(|greet| !greet.is_null() && !omp_engine::raw::offload::has_llvms_library())
            .ok_or("LLVM's offload library has the devices")?,
    };
    // SAFETY: the library defines this symbol with this type.
    let greet = unsafe { transmute::<*mut c_void, Greet>(greet) };
    greet(VERSION).ok_or("libomptarget.so and libomp.so come from different builds")
}

fn open_library() -> Option<*mut c_void> {
    let mut object = MaybeUninit::uninit();
    // SAFETY: on success `object` has this file's name.
    let own_name = unsafe {
        (libc::dladdr(open_library as *const c_void, object.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(object.assume_init().dli_fname))?
    };
    // The library finds its runtime in the global scope, where one that Python has opened, say, is not yet.
    // SAFETY: the name is a C string, and there is room for a path. The folder is absolute, whatever the name is.
    let folder = unsafe {
        let (own, mut folder) = (
            libc::dlopen(own_name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL),
            [0u8; libc::PATH_MAX as usize],
        );
        (!own.is_null() && libc::dlinfo(own, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0)
            .then_some(folder)?
    };
    let path = |text: &CStr| PathBuf::from(OsStr::from_bytes(text.to_bytes()));
    let own_file = path(CStr::from_bytes_until_nul(&folder).ok()?).join(path(own_name).file_name()?);
    // Where `omp run`, `omp install` and Cargo put it. Under LLVM's names there may lie LLVM's, so ours come first.
    let names = ["omp-target.so", "omp-offload/omp-target.so", "libomptarget.so", SONAME];
    let files = own_file.canonicalize().into_iter().chain([own_file]);
    let mut paths = files.flat_map(|file| names.map(|name| file.with_file_name(name)));
    let path = paths.find(|path| path.exists())?;
    function_in(&CString::new(path.into_os_string().into_vec()).ok()?, GREETING)
}
