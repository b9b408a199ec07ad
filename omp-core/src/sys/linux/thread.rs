//! Starting threads, and noticing their end.
//!
//! A thread from `std` takes the dynamic loader's lock as it starts. That would deadlock a region in the constructor
//! of a library that is being opened, so workers are plain POSIX threads.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::sys::Body;

pub struct Handle(libc::pthread_t);

// SAFETY: any thread may join another.
unsafe impl Send for Handle {}

impl Handle {
    pub fn join(self) {
        // SAFETY: `spawn` made the thread joinable, and this is its only handle.
        unsafe { libc::pthread_join(self.0, std::ptr::null_mut()) };
    }
}

/// Runs `body` on a new thread that has `stack_size` bytes of stack to use.
///
/// The new thread neither allocates nor frees: either would make glibc reserve an arena of 64 MiB for it.
pub fn spawn<T: Body>(stack_size: usize, body: &'static T) -> io::Result<Handle> {
    extern "C" fn start<T: Body>(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is the reference that `spawn` was given.
        unsafe { &*body.cast::<T>() }.run();
        std::ptr::null_mut()
    }
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised first, and the body lives for ever.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setstacksize(attributes, stack_size.saturating_add(stack_overhead(attributes)));
        let status = libc::pthread_create(thread.as_mut_ptr(), attributes, start::<T>, std::ptr::from_ref(body).cast_mut().cast());
        libc::pthread_attr_destroy(attributes);
        if status != 0 {
            return Err(io::Error::from_raw_os_error(status));
        }
        Ok(Handle(thread.assume_init()))
    }
}

/// glibc cuts the program's thread-local data, `threadprivate` arrays included, out of each thread's stack.
unsafe fn stack_overhead(attributes: *const libc::pthread_attr_t) -> usize {
    // Asked once, since `dlsym` too takes the loader's lock.
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    if BYTES.load(Relaxed) == 0 {
        type Query = unsafe extern "C" fn(*const libc::pthread_attr_t) -> usize;
        // SAFETY: the symbol, where there is one, has this type; and the caller's attributes are initialised.
        let bytes = unsafe {
            let query = libc::dlsym(libc::RTLD_DEFAULT, c"__pthread_get_minstack".as_ptr());
            std::mem::transmute::<*mut c_void, Option<Query>>(query).map(|query| query(attributes))
        };
        BYTES.store(bytes.unwrap_or(libc::PTHREAD_STACK_MIN), Relaxed);
    }
    BYTES.load(Relaxed)
}

// First set at load time, so no `fork` finds them half made.
static EXIT_HOOK: OnceLock<fn()> = OnceLock::new();
static EXIT_KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
static IS_UNLOADED: AtomicBool = AtomicBool::new(false);

// The key's values.
const ARMED: *mut c_void = std::ptr::without_provenance_mut(1);
const DUE: *mut c_void = std::ptr::without_provenance_mut(2);

/// Calls `hook`, which must always be the same, when this thread ends: after its thread-local destructors, and after
/// the first round of its thread-key destructors.
pub fn on_exit(hook: fn()) {
    EXIT_HOOK.get_or_init(|| hook);
    set_exit_key(ARMED);
}

fn set_exit_key(value: *mut c_void) {
    extern "C" fn run(value: *mut c_void) {
        match EXIT_HOOK.get() {
            Some(hook) if value == DUE => hook(),
            _ => set_exit_key(DUE),
        }
    }
    let key = EXIT_KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is writable.
        (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
    });
    if let Some(key) = key.filter(|_| !IS_UNLOADED.load(Relaxed)) {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, value) };
    }
}

/// A Rust library that holds the engine may be closed again, and the hook's code goes with it.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = {
    extern "C" fn delete_exit_key() {
        IS_UNLOADED.store(true, Relaxed);
        if let Some(&Some(key)) = EXIT_KEY.get() {
            // SAFETY: the key exists, and is not set again.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
    delete_exit_key
};

/// Whether the calling thread is the one that the process began with.
pub fn is_main() -> bool {
    crate::machine::native_thread_id() == Some(std::process::id().into())
}
