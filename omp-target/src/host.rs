//! The runtime, through the table that `libomp.so` hands out.

use std::ffi::c_void;
use std::fmt::Display;
use std::io::Write;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_abi::entry::Caller;
use omp_abi::offload::{DeviceSettings, GREETING, Greet, Launch, VERSION};
use omp_ompt::CodePtr;
use omp_ompt::runtime::{StartResult, TargetActivity};

use crate::loader;

type Host = omp_abi::offload::Host<StartResult, TargetActivity>;

static HOST: OnceLock<Option<&'static Host>> = OnceLock::new();

/// Introduces this library to the runtime, which from then on leaves questions about devices to it.
pub fn greet() -> Option<&'static Host> {
    // Not in the cell's initializer, which must not wait for the loader's lock.
    let ask = || {
        // SAFETY: the runtime defines this symbol with this type.
        let greet = unsafe { std::mem::transmute::<usize, Greet<Host>>(find_greeting()?) };
        greet(VERSION, (&raw const HOST).cast())
    };
    HOST.get().copied().unwrap_or_else(|| {
        let host = ask();
        *HOST.get_or_init(|| host)
    })
}

/// With `--as-needed`, a program that has only target constructs names no runtime, and counts on this library to load it.
fn find_greeting() -> Option<usize> {
    if loader::global_symbol(c"omp_get_thread_num").is_none() {
        _ = [c"libomp.so.5", c"libomp.so"].into_iter().any(loader::open_for_all);
    }
    loader::global_symbol(GREETING)
}

/// The table itself.
#[inline(always)]
pub fn table() -> &'static Host {
    HOST.get().copied().flatten().unwrap_or_else(greet_or_exit)
}

#[cold]
fn greet_or_exit() -> &'static Host {
    greet().unwrap_or_else(|| {
        let text = "OMP: Error: this libomptarget.so works only with the libomp.so that was built with it, and the \
                    program has loaded another. Start it with `omp run`, or put both on LD_LIBRARY_PATH.\n";
        let _ = std::io::stderr().write_all(text.as_bytes());
        // SAFETY: it ends the process. Exit handlers would only come back here.
        unsafe { libc::_exit(1) }
    })
}

#[inline]
pub fn settings() -> DeviceSettings {
    (table().settings)()
}

pub fn num_procs() -> usize {
    (table().num_procs)() as usize
}

#[inline]
pub fn default_device() -> i32 {
    (table().default_device)()
}

/// The device whose kernel this thread is running.
pub fn current_device() -> Option<i32> {
    Some((table().current_device)()).filter(|&device| device >= 0)
}

pub fn unique_id() -> u64 {
    (table().unique_id)()
}

#[cold]
pub fn warn(text: impl Display) {
    report(false, &text.to_string());
}

/// It guards no data, so Relaxed is enough.
static IS_FAILING: AtomicBool = AtomicBool::new(false);

/// Whether the program is ending for a failure.
pub fn is_failing() -> bool {
    IS_FAILING.load(Relaxed)
}

/// Ends the program. Its exit handlers call this library, so the caller must hold no lock.
#[cold]
pub fn fatal(text: impl Display) -> ! {
    IS_FAILING.store(true, Relaxed);
    report(true, &text.to_string());
    unreachable!("the runtime has ended the program")
}

fn report(is_fatal: bool, text: &str) {
    // SAFETY: the text has that length.
    unsafe { (table().report)(is_fatal, text.as_ptr(), text.len()) }
}

/// Runs a kernel on this thread, and gives the number of teams that it had.
///
/// # Safety
/// `kernel` is a C function that takes these arguments.
#[inline]
pub unsafe fn launch(device: i32, kernel: usize, arguments: &[usize], thread_limit: u32) -> u32 {
    let (arguments, count) = (arguments.as_ptr(), arguments.len());
    // SAFETY: the caller's promise.
    unsafe { (table().launch)(&Launch { device, thread_limit, kernel, arguments, count }) }
}

/// What a detached target task is waiting for.
pub struct Event(NonNull<c_void>);

// SAFETY: any thread may fulfil an event.
unsafe impl Send for Event {}

/// Lets the current task's body return before the task is complete, if it is a deferrable target task.
pub fn detach() -> Option<Event> {
    NonNull::new((table().detach)()).map(Event)
}

impl Event {
    pub fn fulfill(self) {
        // SAFETY: it came from `detach`, and is used up here.
        unsafe { (table().fulfill)(self.0.as_ptr()) }
    }
}

/// An array of `omp_depend_t`, as a routine's caller passes it.
#[derive(Clone, Copy)]
pub struct DependObjects(pub i32, pub *const usize);

/// Runs `body` as a target task, unless that is cancelled.
pub fn defer<F: FnOnce() + Send + 'static>(caller: Caller, DependObjects(count, objects): DependObjects, body: F) {
    unsafe extern "C" fn run<F: FnOnce()>(body: *mut c_void, is_cancelled: bool) {
        // SAFETY: the runtime passes back the box below, once.
        let body = unsafe { Box::from_raw(body.cast::<F>()) };
        if !is_cancelled {
            body();
        }
    }
    // SAFETY: `run` takes this box, and the program vouches for its objects.
    unsafe { (table().defer)(caller, run::<F>, Box::into_raw(Box::new(body)).cast(), objects, count) }
}

/// Runs `body` while tools see the current task as being in the runtime. It is given the place to report.
pub fn entered<R>(caller: Caller, activity: Option<&TargetActivity>, body: impl FnOnce(CodePtr) -> R) -> R {
    unsafe extern "C" fn run(body: *mut c_void, codeptr: usize) {
        // SAFETY: the runtime passes back the pointer below, while that call lasts.
        unsafe { (*body.cast::<&mut dyn FnMut(usize)>())(codeptr) }
    }
    let (mut body, mut result) = (Some(body), None);
    let mut call: &mut dyn FnMut(usize) = &mut |at| result = body.take().map(|body| body(CodePtr::new(at, None)));
    // SAFETY: `run` takes this pointer.
    unsafe { (table().enter)(caller, activity, run, (&raw mut call).cast()) };
    result.expect("the runtime calls the body")
}
