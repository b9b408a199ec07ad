//! What the program's constructors and exit handlers call.

use crate::descriptor::Descriptor;
use crate::{device, gcc, handover, host, library};

/// The runtime must know of this library before a program that has no image asks for the devices.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        host::greet();
    }
    on_load
};

/// gcc's code for the host is never unregistered. This comes after the program's own destructors.
#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        if device::are_started() {
            device::all().iter().for_each(device::Device::report_losses);
        }
    }
    on_exit
};

entry! {
    /// Tells this library from LLVM's.
    fn ompx_has_cpu_devices() {}

    fn ompx_gcc_offload(version: u32) -> Option<&'static omp_abi::gcc::Devices> {
        (version == omp_abi::offload::VERSION).then_some(&gcc::DEVICES)
    }
}

relayed! {
    fn __tgt_register_lib(descriptor: &Descriptor) {
        if !handover::try_for(descriptor) {
            descriptor.register();
        }
    }

    fn __tgt_unregister_lib(descriptor: &Descriptor) {
        library::unregister(descriptor.key());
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
