//! What a kind of device must do. Mapping and tool events are built on this, and know nothing else about devices.

use std::ffi::{CStr, CString};

use omp_ompt::runtime::Tracer;

use crate::library::{Entry, Image, Library};

/// A clause that says why something failed.
pub type Cause = String;

/// One device. Any number of threads may call concurrently.
pub trait Backend: Send + Sync {
    /// What tools are told that it is.
    fn kind(&self) -> &'static CStr;

    /// What tells it from all other devices.
    fn uid(&self) -> CString;

    /// The number of its processors.
    fn processors(&self) -> usize;

    /// Whether its memory and processors are the host's.
    fn is_cpu(&self) -> bool;

    /// Whether its kernels can use any of the host's memory.
    fn reaches_host_memory(&self) -> bool {
        true
    }

    /// Gets it ready. This comes before all that follows, on one thread at a time.
    fn start(&self) -> Result<(), Cause>;

    /// Whether the program's exit has shut it down. Destructors may still come after that.
    fn has_ended(&self) -> bool {
        false
    }

    /// Lends `body` a queue that no other thread has.
    fn with_queue(&self, body: &mut dyn FnMut(&dyn Queue));

    /// Loads the library's image for this device, with variables of its own, and runs its constructors.
    fn load<'a>(&self, library: &'a Library) -> Result<(Box<dyn Module>, &'a Image), Cause>;

    /// The handles that an `interop` object gives the program, if another runtime can drive the device.
    fn foreign(&self, _has_stream: bool) -> Option<Box<dyn Foreign>> {
        None
    }
}

/// Where memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    /// On the host, pinned, and within the device's reach.
    Host,
    /// It moves to whichever side uses it.
    Shared,
}

/// The host addresses of what an allocation is a copy of, and of the array or structure that it is part of.
#[derive(Clone, Copy, Default)]
pub struct Like {
    pub part: usize,
    pub whole: usize,
}

/// Operations that take effect in order, perhaps only by the next [`Self::wait`]. Queues run side by side.
///
/// A failure is kept, and is what each later `wait` or `publish` of the same loan gives.
pub trait Queue {
    /// Room for `size` bytes, aligned well enough for whatever lies in that many bytes of the host's.
    fn allocate(&self, space: Space, size: usize, like: Like) -> Option<usize>;

    /// # Safety
    /// `address` came from [`Self::allocate`] with these arguments, and no operation will yet use it.
    unsafe fn free(&self, space: Space, address: usize, size: usize);

    /// The host's bytes may change as soon as this returns.
    ///
    /// # Safety
    /// The device has `size` bytes at `to`, and the host at `from`.
    unsafe fn write(&self, to: usize, from: usize, size: usize);

    /// # Safety
    /// The host has `size` bytes at `to` until the next wait, and the device at `from`.
    unsafe fn read(&self, to: usize, from: usize, size: usize);

    /// # Safety
    /// This device has `size` bytes at `from`, and one of its kind at `to`.
    unsafe fn copy(&self, to: usize, from: usize, size: usize);

    /// # Safety
    /// The device has `size` bytes at `to`.
    unsafe fn fill(&self, to: usize, byte: u8, size: usize);

    /// Starts a kernel, and gives the number of teams that it has.
    ///
    /// # Safety
    /// `kernel` is a symbol of one of this device's modules, and takes these arguments.
    unsafe fn launch(&self, kernel: usize, arguments: &[usize], launch: &Launch) -> u32;

    /// Returns once all operations are complete.
    fn wait(&self) -> Result<(), Cause> {
        Ok(())
    }

    /// Puts the operations so far before those of any queue that calls [`Self::follow`] later.
    /// The caller holds the device's lock, and has followed under it.
    fn publish(&self) -> Result<(), Cause> {
        Ok(())
    }

    /// Puts the next operations after all that have been published.
    fn follow(&self) {}

    /// Says that a read of these bytes may come just after the next wait, which can then serve for both.
    ///
    /// # Safety
    /// The device has `size` bytes at `from`.
    unsafe fn read_ahead(&self, _from: usize, _size: usize) {}

    /// Says that what was read ahead may be stale.
    fn forget_read_ahead(&self) {}

    /// Completes the operations that `work` queues, and gives their start and end by [`Tracer::now`].
    fn time(&self, work: &mut dyn FnMut()) -> [u64; 2] {
        time_on_host(work)
    }
}

pub fn time_on_host(work: impl FnOnce()) -> [u64; 2] {
    let start = Tracer::now();
    work();
    [start, Tracer::now()]
}

/// How a kernel is to be run.
#[derive(Clone, Copy)]
pub struct Launch {
    pub convention: Convention,
    /// Zero leaves the number to the device. Only a bare kernel has more than one dimension.
    pub teams: [u32; 3],
    /// Zero sets none.
    pub thread_limit: [u32; 3],
    /// The length of its outermost loop, or zero.
    pub iterations: u64,
    /// What `ompx_dyn_cgroup_mem` asks for.
    pub team_bytes: u32,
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
    /// The device address of a variable, or what stands for a kernel.
    fn symbol(&self, entry: &Entry) -> Option<usize>;

    /// The device address at which the image starts, or zero.
    fn address(&self) -> usize {
        0
    }

    /// Runs the destructors of an image that stays loaded as the program ends, unless the system will.
    fn finish(&self) {}
}

/// A device as another runtime knows it.
pub trait Foreign: Send + Sync {
    /// Its device, its context, and the stream or zero.
    fn handles(&self) -> [usize; 3];

    /// Waits for what the program has put in the stream.
    fn wait(&self);
}

impl Launch {
    /// With no clause but these two.
    pub fn new(convention: Convention, teams: u32, thread_limit: u32) -> Self {
        Self { convention, teams: [teams, 1, 1], thread_limit: [thread_limit, 1, 1], iterations: 0, team_bytes: 0 }
    }
}
