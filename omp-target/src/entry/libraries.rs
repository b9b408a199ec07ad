//! What the program's constructors and exit handlers call.

use crate::library::{self, Descriptor};
use crate::{device, handover, host};

/// The runtime must know of this library before a program that has no image asks for the devices.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        host::greet();
    }
    on_load
};

entry! {
    /// Tells this library from LLVM's.
    fn ompx_has_cpu_devices() {}
}

relayed! {
    fn __tgt_register_lib(descriptor: &Descriptor) {
        if !handover::try_for(descriptor) {
            library::register(descriptor);
        }
    }

    fn __tgt_unregister_lib(descriptor: &Descriptor) {
        library::unregister(descriptor);
    }

    fn __tgt_register_requires(clauses: u64) {
        library::require(clauses);
    }

    fn __tgt_init_all_rtls() {
        device::all();
    }

    /// The devices start when they are needed, and last as long as the process.
    fn __tgt_rtl_init | __tgt_rtl_deinit() {}
}
