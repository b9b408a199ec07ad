//! A device that is the host's own processors, with memory and global variables of its own.

mod memory;
mod module;

use std::ffi::CStr;
use std::ptr;

use crate::backend::{Backend, Convention, Launch, Module};
use crate::host;
use crate::library::Code;

/// Its kernels run on the thread that launches them, and on that thread's teams.
pub struct Cpu {
    /// Its device number.
    pub number: i32,
}

impl Backend for Cpu {
    fn kind(&self) -> &'static CStr {
        c"cpu"
    }

    fn processors(&self) -> usize {
        host::num_procs()
    }

    fn allocate(&self, size: usize, like: usize) -> Option<usize> {
        memory::allocate(size, like)
    }

    unsafe fn free(&self, address: usize) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(address) }
    }

    unsafe fn write(&self, to: usize, from: usize, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, size) }
    }

    unsafe fn read(&self, to: usize, from: usize, size: usize) {
        // SAFETY: the caller's promise. Both sides are in this process, so the direction makes no difference.
        unsafe { self.write(to, from, size) }
    }

    unsafe fn copy_from(&self, to: usize, source: &dyn Backend, from: usize, size: usize) {
        // SAFETY: the caller's promise. To another device, this one's memory is host memory.
        unsafe { source.read(to, from, size) }
    }

    unsafe fn fill(&self, to: usize, byte: u8, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { ptr::write_bytes(to as *mut u8, byte, size) }
    }

    fn load(&self, code: &Code) -> Result<Box<dyn Module>, String> {
        match code {
            Code::SharedObject(bytes) => Ok(Box::new(module::SharedObject::load(bytes)?)),
            Code::Host => Ok(Box::new(module::HostCode)),
            Code::Unusable(cause) => Err(cause.to_string()),
        }
    }

    unsafe fn launch(&self, kernel: usize, arguments: &[usize], launch: &Launch) -> u32 {
        let array = [arguments.as_ptr() as usize];
        let arguments = if launch.convention == Convention::Gcc { &array } else { arguments };
        // SAFETY: the caller's promise.
        unsafe { host::launch(self.number, kernel, arguments, launch.thread_limit) }
    }
}
