//! What a kind of device must do. Mapping and tool events are built on this, and know nothing else about devices.

use std::ffi::CStr;

use crate::library::{Code, Entry};

/// One device. Every operation is complete when it returns, and any number of threads may call at once.
pub trait Backend: Send + Sync {
    /// What tools are told that it is.
    fn kind(&self) -> &'static CStr;

    /// The number of its processors.
    fn processors(&self) -> usize;

    /// Room for `size` bytes, aligned well enough for whatever lies in that many bytes at the host address `like`.
    fn allocate(&self, size: usize, like: usize) -> Option<usize>;

    /// # Safety
    /// `address` came from [`Self::allocate`], and is not used again.
    unsafe fn free(&self, address: usize);

    /// # Safety
    /// The device has `size` bytes at `to`, and the host at `from`.
    unsafe fn write(&self, to: usize, from: usize, size: usize);

    /// # Safety
    /// The host has `size` bytes at `to`, and the device at `from`.
    unsafe fn read(&self, to: usize, from: usize, size: usize);

    /// # Safety
    /// This device has `size` bytes at `to`, and `source` at `from`.
    unsafe fn copy_from(&self, to: usize, source: &dyn Backend, from: usize, size: usize);

    /// # Safety
    /// The device has `size` bytes at `to`.
    unsafe fn fill(&self, to: usize, byte: u8, size: usize);

    /// Loads an image, with variables of its own, and runs its constructors. An error is a clause that gives the cause.
    fn load(&self, code: &Code) -> Result<Box<dyn Module>, String>;

    /// Runs a kernel, and gives the number of teams that it had.
    ///
    /// # Safety
    /// `kernel` is a symbol of one of this device's modules, and takes these arguments.
    unsafe fn launch(&self, kernel: usize, arguments: &[usize], launch: &Launch) -> u32;
}

/// How a kernel is to be run.
#[derive(Clone, Copy)]
pub struct Launch {
    pub convention: Convention,
    /// Zero leaves the number to the device.
    pub teams: u32,
    /// Zero sets none.
    pub thread_limit: u32,
}

/// How a kernel takes its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// One by one, after a first that is the device's to fill in.
    Clang,
    /// One by one.
    OldClang,
    /// As an array.
    Gcc,
}

/// An image on a device. Dropping it unloads it.
pub trait Module: Send + Sync {
    /// The device address of a kernel or variable.
    fn symbol(&self, entry: &Entry) -> Option<usize>;

    /// The device address at which the image starts, or zero.
    fn address(&self) -> usize {
        0
    }
}
