//! Starting threads, and noticing their end.
//!
//! A thread from `std` takes the dynamic loader's lock as it starts, which would deadlock a region in the constructor of a
//! library that is being opened. It also takes a lock of `std`'s that a `fork` can leave held. So workers are plain POSIX
//! threads, except in a Rust program that has not been forked. There `std` should know their names.

use std::ffi::c_void;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::overflow::{self, SignalStack};
use crate::sys::{Body, WORKER_NAME};

pub struct Handle(libc::pthread_t);

// SAFETY: any thread may join another.
unsafe impl Send for Handle {}

impl Handle {
    pub fn join(self) {
        // SAFETY: `spawn` made the thread joinable, and this is its only handle.
        unsafe { libc::pthread_join(self.0, std::ptr::null_mut()) };
    }

    /// Lets the system free the thread when it ends.
    pub fn detach(self) {
        // SAFETY: as in `join`.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// It is set at load time or in a new child, if at all.
static ARE_PLAIN: AtomicBool = AtomicBool::new(false);

/// For a program that has the C entry points, and for the child of a `fork`.
pub fn use_plain_threads() {
    ARE_PLAIN.store(true, Relaxed);
}

/// Runs `body` on a new thread that has `stack_size` bytes of stack to use.
pub fn spawn<T: Body>(stack_size: usize, body: &'static T) -> io::Result<Handle> {
    overflow::set_handler();
    if ARE_PLAIN.load(Relaxed) || !super::image::is_program() {
        return spawn_plain(stack_size, body);
    }
    let builder = std::thread::Builder::new().name(format!("{WORKER_NAME}{}", body.number()));
    let thread = builder.stack_size(stack_size.saturating_add(stack_overhead())).spawn(|| run(body))?;
    Ok(Handle(thread.into_pthread_t() as libc::pthread_t))
}

fn run(body: &'static impl Body) {
    let signal_stack = SignalStack::new();
    body.run();
    if let Some(stack) = signal_stack {
        stack.release();
    }
}

/// The new thread neither allocates nor frees: either would make glibc reserve an arena of 64 MiB for it.
fn spawn_plain<T: Body>(stack_size: usize, body: &'static T) -> io::Result<Handle> {
    extern "C" fn start<T: Body>(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is the reference that `spawn` was given.
        let body = unsafe { &*body.cast::<T>() };
        let mut name = [0u8; 16];
        _ = write!(&mut name[..15], "{WORKER_NAME}{}", body.number());
        // SAFETY: the name ends in a zero.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
        run(body);
        std::ptr::null_mut()
    }
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised first, and the body lives for ever.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setstacksize(attributes, stack_size.saturating_add(stack_overhead()));
        let status = libc::pthread_create(
            thread.as_mut_ptr(),
            attributes,
            start::<T>,
            std::ptr::from_ref(body).cast_mut().cast(),
        );
        libc::pthread_attr_destroy(attributes);
        if status != 0 {
            return Err(io::Error::from_raw_os_error(status));
        }
        Ok(Handle(thread.assume_init()))
    }
}

/// glibc cuts the program's thread-local data, `threadprivate` arrays included, out of each thread's stack.
pub fn stack_overhead() -> usize {
    // Asked once, since `dlsym` too takes the loader's lock.
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    if BYTES.load(Relaxed) == 0 {
        type Query = unsafe extern "C" fn(*const libc::pthread_attr_t) -> usize;
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the symbol, where there is one, has this type; and the attributes are initialised first.
        let bytes = unsafe {
            let query = libc::dlsym(libc::RTLD_DEFAULT, c"__pthread_get_minstack".as_ptr());
            libc::pthread_attr_init(attributes.as_mut_ptr());
            let bytes =
                std::mem::transmute::<*mut c_void, Option<Query>>(query).map(|query| query(attributes.as_ptr()));
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            bytes
        };
        BYTES.store(bytes.unwrap_or(libc::PTHREAD_STACK_MIN), Relaxed);
    }
    BYTES.load(Relaxed)
}

// First set at load time, so no `fork` finds them half made.
static EXIT_HOOK: OnceLock<fn()> = OnceLock::new();
static EXIT_KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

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
    if let Some(key) = *key {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, value) };
    }
}

/// Whether the calling thread is the one that the process began with.
pub fn is_main() -> bool {
    native_id() == Some(std::process::id().into())
}

/// The system's number for the calling thread, if it tells.
pub fn native_id() -> Option<u64> {
    // SAFETY: the call has no preconditions.
    u64::try_from(unsafe { libc::syscall(libc::SYS_gettid) }).ok()
}

/// The calling thread's `pthread_t`, by which debuggers know it.
pub fn posix_id() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Whether the system has threads at all.
pub const ARE_SUPPORTED: bool = true;

/// The addresses of the calling thread's stack, if the system tells.
pub fn stack_bounds() -> Option<std::ops::Range<usize>> {
    // musl counts only as much of the first stack as has been used.
    if cfg!(target_env = "musl")
        && let Some(bounds) = first_stack().filter(|bounds| is_main() && bounds.contains(&crate::sys::stack_position()))
    {
        return Some(bounds);
    }
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has initialised them.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then_some(())?;
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start.addr()..start.addr() + size)
}

/// How far the stack that the process began with may grow. The kernel puts the program's name at its top.
fn first_stack() -> Option<std::ops::Range<usize>> {
    const USUAL_LIMIT: usize = 8 << 20;
    // SAFETY: the call has no preconditions.
    let end = unsafe { libc::getauxval(libc::AT_EXECFN) } as usize;
    Some(end.checked_sub(super::process::stack_limit().unwrap_or(USUAL_LIMIT))?..end)
}
