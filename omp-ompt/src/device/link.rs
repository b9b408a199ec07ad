//! Both ends of `ompt_libomp_connect`, by which an offload library reaches the runtime's tool.
//!
//! The library passes an initializer and a finalizer. If a tool is attached, the runtime calls the initializer with a
//! lookup function, whose `ompt_get_callback` gives the callbacks to call.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::{NonNull, null};
use std::sync::OnceLock;

use super::receive::{Receiver, callback_for};
use super::send::{Callbacks, SendToC};
use crate::abi::{FnAddress, Lookup, StartResult};
use crate::{Data, Events};

/// The type of `ompt_libomp_connect`.
pub type Connect = unsafe extern "C" fn(Option<&'static StartResult>);

type GetCallback = unsafe extern "C" fn(c_uint, &mut FnAddress) -> c_int;
type GetWord = unsafe extern "C" fn() -> *const Data;

/// A runtime that takes events from offload libraries.
///
/// # Safety
/// Both functions return a pointer to a word that stays valid until the current target construct ends.
pub unsafe trait OffloadHost: Receiver {
    /// The word of the task that met the current target construct.
    extern "C" fn encountering_task() -> *const Data;

    /// The word of the target task that carries the construct out. It is never null.
    extern "C" fn target_task() -> *const Data;
}

/// Initializes an offload library, and gives what to call before the tool's `finalize`.
///
/// # Safety
/// `library` is the argument of a call of `ompt_libomp_connect`.
pub unsafe fn accept_offload_library<H: OffloadHost>(
    library: &'static StartResult,
) -> impl Fn() + Send + Sync + use<H> {
    if let Some(initialize) = library.initialize {
        // SAFETY: the library asked for this call.
        unsafe { initialize(lookup::<H>, 0, &library.tool_data) };
    }
    // SAFETY: as above.
    move || library.finalize.map_or((), |finalize| unsafe { finalize(&library.tool_data) })
}

unsafe extern "C" fn lookup<H: OffloadHost>(name: *const c_char) -> FnAddress {
    // SAFETY: the library, or a tool that it passed this function on to, passes null or a C string.
    match (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes()) {
        Some(b"ompt_get_callback") => get_callback::<H> as GetCallback as FnAddress,
        Some(b"ompt_get_task_data") => H::encountering_task as GetWord as FnAddress,
        Some(b"ompt_get_target_task_data") => H::target_task as GetWord as FnAddress,
        _ => null(),
    }
}

/// Gives the runtime's own callbacks, whatever the tool has set so far. LLVM's library asks only once.
unsafe extern "C" fn get_callback<H: OffloadHost>(number: c_uint, callback: &mut FnAddress) -> c_int {
    *callback = 1u64.checked_shl(number).and_then(Events::from_bits).map_or(null(), callback_for::<H>);
    (!callback.is_null()).into()
}

/// An offload library's way to the tool.
pub struct ToolLink {
    get_callback: GetCallback,
    encountering_task: GetWord,
    target_task: GetWord,
}

static LINK: OnceLock<Option<ToolLink>> = OnceLock::new();
static ON_FINALIZE: OnceLock<fn()> = OnceLock::new();

impl ToolLink {
    /// Connects, if a tool is attached. `on_finalize` will be the last chance to send events. Call it once.
    ///
    /// # Safety
    /// `connect` is a runtime's `ompt_libomp_connect`.
    pub unsafe fn connect(connect: Connect, on_finalize: fn()) -> Option<&'static Self> {
        static LIBRARY: StartResult =
            StartResult { initialize: Some(initialize), finalize: Some(finalize), tool_data: Data::new() };
        ON_FINALIZE.get_or_init(|| on_finalize);
        // SAFETY: the caller's promise.
        unsafe { connect(Some(&LIBRARY)) };
        LINK.get()?.as_ref()
    }

    /// Sends an event.
    pub fn send(&self, event: &impl SendToC) {
        let get = |number: usize| {
            let mut callback = null();
            // SAFETY: this is the routine's signature.
            unsafe { (self.get_callback)(number as c_uint, &mut callback) };
            NonNull::new(callback.cast_mut())
        };
        // The runtime offers every callback in its newer form, so no id is ever needed.
        event.send(Callbacks { get: &get, unique_id: &|| 0 });
    }

    /// The words of the task that met the current construct, and of its target task.
    ///
    /// # Safety
    /// They are used only until the construct ends.
    pub unsafe fn tasks<'a>(&self) -> [&'a Data; 2] {
        // SAFETY: an `OffloadHost` gives words that last while their tasks do.
        [self.encountering_task, self.target_task].map(|word| unsafe { &*word() })
    }
}

unsafe extern "C" fn initialize(lookup: Lookup, _host_device: c_int, _word: *const Data) -> c_int {
    // SAFETY: the name fixes the type, and null becomes `None`.
    let link = || unsafe {
        let word = |name: &CStr| transmute::<FnAddress, Option<GetWord>>(lookup(name.as_ptr()));
        Some(ToolLink {
            get_callback: transmute::<*const c_void, Option<GetCallback>>(lookup(c"ompt_get_callback".as_ptr()))?,
            encountering_task: word(c"ompt_get_task_data")?,
            target_task: word(c"ompt_get_target_task_data")?,
        })
    };
    LINK.get_or_init(link).is_some().into()
}

unsafe extern "C" fn finalize(_word: *const Data) {
    ON_FINALIZE.get().inspect(|on_finalize| on_finalize());
}
