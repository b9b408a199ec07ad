//! What the threads that use one GPU share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::attribute;
use super::driver::{CUcontext, CUdevice, CUdevice_attribute::*, CUlimit, Handle, Result, call, get};
use super::pool::Pool;
use super::stream::{Mark, Stream};
use crate::host;

/// The variables by which clang's programs size each thread's stack and the heap of `malloc`, in bytes.
const LIMITS: [(&str, CUlimit); 2] = [
    ("LIBOMPTARGET_STACK_SIZE", CUlimit::CU_LIMIT_STACK_SIZE),
    ("LIBOMPTARGET_HEAP_SIZE", CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE),
];

pub struct Context {
    /// The OpenMP device number.
    pub number: i32,
    pub device: CUdevice,
    /// The primary context, which CUDA's own libraries use too.
    pub handle: Handle<CUcontext>,
    pub processors: u32,
    pub registers_per_processor: u32,
    pub pool: Pool,
    /// The newest, until it is known to be complete. It comes after all earlier ones.
    pub published: Mutex<Option<Mark>>,
    pub turns: Mutex<Turns>,
    /// The last to come back is lent first, so a program with one thread has one stream.
    idle: Mutex<Vec<Stream>>,
    /// It only tells when a mark is likely to be followed, so Relaxed is enough.
    streams: AtomicUsize,
}

/// What kernels share that run one after another.
#[derive(Default)]
pub struct Turns {
    /// The end of the newest, until it is known to be complete.
    pub last: Option<Mark>,
    /// Their memory, and its size.
    pub block: Option<(usize, usize)>,
}

impl Context {
    pub fn new(number: i32, device: CUdevice) -> Result<Self> {
        let handle = Handle(get!(cuDevicePrimaryCtxRetain(device))?);
        call!(cuCtxSetCurrent(handle.0))?;
        for (name, limit) in LIMITS {
            let Ok(text) = std::env::var(name) else { continue };
            let bytes = text.trim().parse().map_err(|_| "it is not a number of bytes".to_owned());
            if let Err(cause) = bytes.and_then(|bytes| call!(cuCtxSetLimit(limit, bytes))) {
                host::warn(format_args!("{name}={text:?} is ignored: {cause}."));
            }
        }
        Ok(Self {
            number,
            device,
            handle,
            processors: attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            registers_per_processor: attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
            pool: Pool::new(get!(cuDeviceTotalMem_v2(device))?),
            published: Mutex::default(),
            turns: Mutex::default(),
            idle: Mutex::default(),
            streams: AtomicUsize::new(0),
        })
    }

    /// Makes it the calling thread's context.
    pub fn enter(&self) -> Result {
        call!(cuCtxSetCurrent(self.handle.0))
    }

    /// Memory for the program, which comes before what idle kernels keep.
    pub fn allocate(&self, size: usize) -> Option<usize> {
        self.pool.allocate(size).or_else(|| {
            let (address, room) = Some(self.turns.lock()).filter(|turns| turns.last.is_none())?.block.take()?;
            self.pool.free(address, room);
            self.pool.allocate(size)
        })
    }

    pub fn has_several_streams(&self) -> bool {
        self.streams.load(Relaxed) > 1
    }

    pub fn with_stream<R>(&'static self, body: impl FnOnce(&Stream) -> R) -> R {
        let (entered, idle) = (self.enter(), self.idle.lock().pop());
        let stream = idle.unwrap_or_else(|| {
            self.streams.fetch_add(1, Relaxed);
            Stream::new(self)
        });
        stream.note(entered);
        let result = body(&stream);
        if stream.is_sound() {
            self.idle.lock().push(stream);
        }
        result
    }
}
