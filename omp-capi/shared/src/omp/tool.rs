//! Where programs and tools meet.

use std::ffi::{c_char, c_int, c_uint, c_void};

use omp_engine::raw::tool;
use omp_engine::site::Site;
use omp_ompt::ControlCommand;

use crate::abi::thread;

/// Wherever these entry points are linked in, compiled code may call them.
// SAFETY: the loader calls each function in this section once, and this one only stores an address.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        omp_engine::raw::tool::expect_compiled_code(crate::gomp::callers::are_loaded);
    }
    on_load
};

fn control(command: c_int, modifier: c_int, arg: usize, site: Site) -> c_int {
    tool::control(thread(), ControlCommand(command as u64), modifier as u64, arg, site).0
}

entry! {
    /// Offers no tool. A linker that finds it here exports the program's own definition, which then comes first.
    fn ompt_start_tool(_openmp_version: c_uint, _runtime_version: *const c_char) -> *const c_void {
        std::ptr::null()
    }

    fn omp_control_tool(site; command: c_int, modifier: c_int, arg: usize) -> c_int {
        control(command, modifier, arg, site)
    }

    /// Fortran's form has no third argument.
    fn omp_control_tool_(site; command: &c_int, modifier: &c_int) -> c_int {
        control(*command, *modifier, 0, site)
    }
}
