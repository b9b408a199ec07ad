//! What an offload library calls: `ompt_libomp_connect`, as LLVM's does, and the table that ours works through.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use omp_abi::entry::Caller;
use omp_abi::offload::{Deferred, DeviceSettings, Entered, Launch, VERSION};
use omp_engine::raw::{TaskRef, call, offload, spawn};
use omp_engine::settings::{self, TargetOffload};
use omp_engine::{affinity, message};
use omp_ompt::runtime::{StartResult, TargetActivity};

use super::{HAS_GPUS, Timing, adopt, gcc, meet_llvms_library, submit_target_task};
use crate::abi::{list, thread};
use crate::entry::site;
use crate::kmp::depend::Lists;

type Host = omp_abi::offload::Host<StartResult, TargetActivity>;

static HOST: Host = Host {
    settings,
    report,
    num_procs,
    wall_time: crate::omp::wall_time,
    default_device,
    current_device,
    launch,
    defer,
    announce_gpus,
    detach,
    fulfill,
    unbind,
    wait_for,
    connect,
    unique_id,
    enter,
};

entry! {
    fn ompt_libomp_connect(library: Option<&'static StartResult>) {
        library.inspect(|&library| meet_llvms_library(std::ptr::from_ref(library).cast()));
        // SAFETY: an offload library is calling.
        unsafe { connect(library) }
    }

    fn ompx_offload_host(version: u32, address: *const c_void) -> Option<&'static Host> {
        (version == VERSION).then(|| {
            adopt(address);
            &HOST
        })
    }
}

unsafe extern "C" fn connect(library: Option<&'static StartResult>) {
    // This starts the runtime, and with it any tool.
    thread();
    // SAFETY: only an offload library calls this.
    library.inspect(|library| unsafe { offload::connect(library) });
}

extern "C" fn settings() -> DeviceSettings {
    let settings = settings::get();
    DeviceSettings {
        is_disabled: settings.target_offload == TargetOffload::Disabled,
        is_mandatory: settings.target_offload == TargetOffload::Mandatory,
        checks_maps: settings.check_maps,
        cpu_devices: settings.cpu_devices,
        num_teams: settings.num_teams,
        teams_thread_limit: settings.teams_thread_limit,
    }
}

unsafe extern "C" fn report(is_fatal: bool, text: *const u8, len: usize) {
    // SAFETY: the text has that length.
    let text = String::from_utf8_lossy(unsafe { list(text, len) });
    if is_fatal { message::fatal(text) } else { message::warn(text) }
}

extern "C" fn num_procs() -> u32 {
    affinity::num_procs()
}

extern "C" fn default_device() -> i32 {
    thread().icvs().default_device
}

extern "C" fn current_device() -> i32 {
    offload::device(thread()).map_or(-1, u32::cast_signed)
}

extern "C" fn unique_id() -> u64 {
    offload::unique_id()
}

unsafe extern "C" fn launch(launch: &Launch) -> u32 {
    let thread = thread();
    // SAFETY: the library passes a kernel with its arguments.
    let kernel = || unsafe { call::with_pointers(thread, launch.kernel, [], list(launch.arguments, launch.count)) };
    offload::run_kernel(thread, launch.device.cast_unsigned(), launch.thread_limit, kernel)
}

unsafe extern "C" fn defer(caller: Caller, body: Deferred, data: *mut c_void, objects: *const usize, count: i32) {
    /// Calls the body when it is dropped, as it also is if the task is cancelled. The flag says which.
    struct Pending(Deferred, *mut c_void, bool);
    impl Drop for Pending {
        fn drop(&mut self) {
            // SAFETY: this is the one call that the library expects.
            unsafe { self.0(self.1, self.2) }
        }
    }
    let pending = Pending(body, data, true);
    let run = move |_| {
        let mut pending = pending;
        pending.2 = false;
    };
    let dependences = match if objects.is_null() { 0 } else { count } {
        1.. if gcc::devices().is_some() => vec![super::AFTER_ALL_OBJECTS],
        // SAFETY: the program passes that many objects.
        count => unsafe { Lists::of_objects(list(objects, count)) },
    };
    submit_target_task(run, Timing::Deferred, &dependences, site(caller));
}

extern "C" fn announce_gpus() {
    HAS_GPUS.store(true, Relaxed);
}

extern "C" fn detach() -> *mut c_void {
    // SAFETY: a task is a pointer that is not null.
    unsafe { std::mem::transmute::<Option<TaskRef>, *mut c_void>(spawn::detach_current_task(thread())) }
}

unsafe extern "C" fn fulfill(event: *mut c_void) {
    // SAFETY: the library passes what `detach` gave it, once.
    unsafe { std::mem::transmute::<*mut c_void, TaskRef>(event).fulfill() }
}

extern "C" fn unbind() {
    affinity::unbind_new_thread();
}

unsafe extern "C" fn wait_for(caller: Caller, items: *const c_void, count: i32) {
    Lists::single(count, items).wait(site(caller));
}

unsafe extern "C" fn enter(caller: Caller, activity: Option<&TargetActivity>, body: Entered, data: *mut c_void) {
    let caller = gcc::FORWARDED_CALL.take().unwrap_or(caller);
    // SAFETY: the body takes its own data.
    offload::run_construct(thread(), activity, site(caller), |codeptr| unsafe {
        body(data, codeptr.address.unwrap_or(0))
    });
}
