//! Entry points that another library can take over.
//!
//! A `relayed` entry first looks at its [`Relay`], and jumps to the address there if it has one. Being a jump and not
//! a call, it leaves the program's own return address for the other library to report to tools.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Release};

/// Where an entry point's calls go.
#[repr(C)]
pub struct Relay {
    /// Null while the entry point serves them itself. The shims read it as the first word.
    target: AtomicPtr<c_void>,
    name: &'static str,
}

impl Relay {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        Self { target: AtomicPtr::new(std::ptr::null_mut()), name }
    }
}

/// Leads each `relayed` entry point of this library to what `find` gives for its name, which may be null.
///
/// # Safety
/// `find` gives functions of the same types, which stay loaded.
pub unsafe fn relay_to(find: impl Fn(&CStr) -> *mut c_void) {
    unsafe extern "Rust" {
        // The linker gathers the relays in one section, and defines these at its ends.
        static __start_omp_relays: [Relay; 0];
        static __stop_omp_relays: [Relay; 0];
    }
    /// Makes the section exist whatever the library relays.
    #[used]
    #[unsafe(link_section = "omp_relays")]
    static NOTHING: Relay = Relay::new("");

    let (start, end) = ((&raw const __start_omp_relays).addr(), (&raw const __stop_omp_relays).addr());
    for address in (start..end).step_by(size_of::<Relay>()) {
        // SAFETY: the section holds nothing but relays.
        let relay = unsafe { &*std::ptr::with_exposed_provenance::<Relay>(address) };
        if let Ok(name) = CStr::from_bytes_with_nul(relay.name.as_bytes()) {
            relay.target.store(find(name), Release);
        }
    }
}
