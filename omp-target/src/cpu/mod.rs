//! A device that is the host's own processors, with memory and global variables of its own.

mod memory;
mod module;

use std::ffi::{CStr, CString};
use std::ptr;

use crate::backend::{Backend, Cause, Convention, Launch, Like, Module, Queue, Space};
use crate::host;
use crate::library::{Code, Image, Library};

/// Its kernels run on the thread that launches them, and on that thread's teams. It is its own queue, in which every
/// operation is complete when it returns.
pub struct Cpu {
    /// Its device number.
    pub number: i32,
}

impl Backend for Cpu {
    fn kind(&self) -> &'static CStr {
        c"cpu"
    }

    fn uid(&self) -> CString {
        CString::new(format!("CPU-{}", self.number)).unwrap_or_default()
    }

    fn processors(&self) -> usize {
        host::num_procs()
    }

    fn is_cpu(&self) -> bool {
        true
    }

    fn start(&self) -> Result<(), Cause> {
        Ok(())
    }

    fn with_queue(&self, body: &mut dyn FnMut(&dyn Queue)) {
        body(self);
    }

    fn load<'a>(&self, library: &'a Library) -> Result<(Box<dyn Module>, &'a Image), Cause> {
        for image in &library.images {
            match &image.code {
                Code::SharedObject(bytes) => return Ok((Box::new(module::SharedObject::load(bytes)?), image)),
                Code::Host => return Ok((Box::new(module::HostCode), image)),
                _ => {}
            }
        }
        Err(library.mismatch())
    }
}

impl Queue for Cpu {
    fn allocate(&self, _: Space, size: usize, like: Like) -> Option<usize> {
        memory::allocate(size, like.part)
    }

    unsafe fn free(&self, _: Space, address: usize, _: usize) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(address) }
    }

    unsafe fn write(&self, to: usize, from: usize, size: usize) {
        // SAFETY: the caller's promise. Both sides are in this process, so the direction makes no difference.
        unsafe { self.copy(to, from, size) }
    }

    unsafe fn read(&self, to: usize, from: usize, size: usize) {
        // SAFETY: as above.
        unsafe { self.copy(to, from, size) }
    }

    unsafe fn copy(&self, to: usize, from: usize, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, size) }
    }

    unsafe fn fill(&self, to: usize, byte: u8, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { ptr::write_bytes(to as *mut u8, byte, size) }
    }

    unsafe fn launch(&self, kernel: usize, arguments: &[usize], launch: &Launch) -> u32 {
        let array = [arguments.as_ptr() as usize];
        let arguments = if launch.convention == Convention::Gcc { &array } else { arguments };
        // SAFETY: the caller's promise.
        unsafe { host::launch(self.number, kernel, arguments, launch.thread_limit[0]) }
    }
}
