//! A queue on a GPU.
//!
//! Streams are ordered with CUDA's default stream, as libgomp's work is, so a region sees what a library has queued.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use omp_ompt::runtime::Tracer;

use super::context::Context;
use super::driver::{self, CUevent, CUevent_flags::*, CUfunction, CUresult, CUstream, Handle, Result, call, get};
use super::module::Kernel;
use super::pool::ALIGNMENT;
use super::staging::{self, Pipeline, SHORT, Shelf, copy_on_host, new_event};
use crate::backend::{Launch, Like, Queue, Space};
use crate::helpers;

/// No load on a GPU needs more alignment than this.
const WIDEST_LOAD: usize = 16;
/// A thread polls for this long before it sleeps. Waking then adds about a hundredth.
const SPIN_TIME: Duration = Duration::from_millis(10);
/// A helper polls for less, since the program may want its processor.
const HELPER_SPIN_TIME: Duration = Duration::from_micros(200);

pub struct Stream {
    pub context: &'static Context,
    handle: CUstream,
    events: Events,
    state: RefCell<State>,
    /// The first of this loan.
    failure: RefCell<Option<String>>,
}

// SAFETY: its handles work on any thread, and only one has it at a time.
unsafe impl Send for Stream {}

#[derive(Clone, Copy, Default)]
struct Events {
    published: CUevent,
    kernel_done: CUevent,
    /// A thread that waits for this one sleeps.
    drained: CUevent,
    clock: [CUevent; 2],
}

#[derive(Default)]
struct State {
    /// Whether anything has been queued since the last wait, and since the last publication.
    is_busy: bool,
    has_news: bool,
    shelf: Shelf,
    pipeline: Option<Pipeline>,
    /// The short reads that the next wait completes.
    reads: Vec<Read>,
    /// What has been read ahead. It keeps its place on the shelf until it is forgotten.
    ahead: Vec<Read>,
    /// Device memory that kernels have until the next wait, and its size.
    scratch: Vec<(usize, usize)>,
    parameters: Parameters,
}

#[derive(Clone, Copy)]
struct Read {
    /// On the host; or for a read ahead, on the device.
    address: usize,
    shelf: usize,
    size: usize,
}

/// Words that a kernel finds in device memory. A loop passes the same each time, which then need no copy.
#[derive(Default)]
struct Parameters {
    address: usize,
    room: usize,
    words: Vec<usize>,
}

/// The point in a stream that others must come after.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: Handle<CUstream>,
    event: Handle<CUevent>,
    /// In a program that has shown no sign of a second stream, recording is left to the first that follows.
    is_recorded: bool,
}

/// A kernel's grid.
pub struct Shape {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

impl Stream {
    pub fn new(context: &'static Context) -> Self {
        let make = || {
            let clock = [new_event(CU_EVENT_DEFAULT)?, new_event(CU_EVENT_DEFAULT)?];
            let drained = get!(cuEventCreate(CU_EVENT_BLOCKING_SYNC as u32 | CU_EVENT_DISABLE_TIMING as u32))?;
            let (published, kernel_done) = (new_event(CU_EVENT_DISABLE_TIMING)?, new_event(CU_EVENT_DISABLE_TIMING)?);
            Ok((get!(cuStreamCreate(0))?, Events { published, kernel_done, drained, clock }))
        };
        let made: Result<_> = make();
        let (handle, events) = made.clone().unwrap_or_default();
        Self { context, handle, events, state: RefCell::default(), failure: RefCell::new(made.err()) }
    }

    /// Keeps a failure for the next wait.
    pub fn note<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|cause| _ = self.failure.borrow_mut().get_or_insert(cause)).ok()
    }

    pub fn is_sound(&self) -> bool {
        self.failure.borrow().is_none()
    }

    fn status(&self) -> Result {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    /// Does nothing after a failure.
    fn queue(&self, work: impl FnOnce(&mut State) -> Result) {
        if self.is_sound() {
            let state = &mut *self.state.borrow_mut();
            (state.is_busy, state.has_news) = (true, true);
            self.note(work(state));
        }
    }

    /// Queues a copy to or from a place on the shelf, which `work` is given.
    fn queue_short(&self, size: usize, work: impl FnOnce(&mut State, usize) -> Result) {
        if !self.state.borrow().shelf.has_room(size) {
            _ = self.wait();
            let state = &mut *self.state.borrow_mut();
            state.ahead.clear();
            state.shelf.clear();
        }
        self.queue(|state| state.shelf.take(size).and_then(|shelf| work(state, shelf)));
    }

    fn queue_long(&self, work: impl FnOnce(&Pipeline) -> Result) {
        self.queue(|state| match &state.pipeline {
            Some(pipeline) => work(pipeline),
            None => work(state.pipeline.insert(Pipeline::new()?)),
        });
    }

    fn transfer(&self, to: usize, from: usize, size: usize) -> Result {
        call!(cuMemcpyAsync(to as u64, from as u64, size, self.handle))
    }

    /// Device memory for the next kernel.
    pub fn scratch(&self, size: usize) -> Result<usize> {
        let address = self.reserve(size)?;
        self.state.borrow_mut().scratch.push((address, size));
        Ok(address)
    }

    /// The device address of a copy of `words`, which the next kernel must leave as it finds them.
    pub fn parameters(&self, words: &[usize]) -> Result<usize> {
        let (mut own, size) = (std::mem::take(&mut self.state.borrow_mut().parameters), size_of_val(words));
        if size > own.room {
            let outgrown = (own.room > 0).then_some((own.address, own.room));
            self.state.borrow_mut().scratch.extend(outgrown);
            let room = size.next_power_of_two().max(256);
            own = Parameters { address: self.reserve(room)?, room, ..own };
        }
        if !own.words.starts_with(words) {
            // SAFETY: the block has room for them.
            unsafe { self.write(own.address, words.as_ptr() as usize, size) };
            words.clone_into(&mut own.words);
        }
        let address = own.address;
        self.state.borrow_mut().parameters = own;
        Ok(address)
    }

    /// # Safety
    /// The function takes these arguments.
    pub unsafe fn start(&self, function: CUfunction, shape: &Shape, arguments: &[usize]) {
        let ([x, y, z], [width, height, depth]) = (shape.blocks, shape.threads);
        let mut places: smallvec::SmallVec<[_; 16]> =
            arguments.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect();
        let (shared, places) = (shape.shared_bytes, places.as_mut_ptr());
        self.queue(|_| {
            call!(cuLaunchKernel(function, x, y, z, width, height, depth, shared, self.handle, places, null_mut()))
        });
    }

    fn mark(&self, event: CUevent) -> Mark {
        let is_recorded = self.context.has_several_streams() || helpers::is_helper();
        if is_recorded {
            self.note(call!(cuEventRecord(event, self.handle)));
        }
        Mark { stream: Handle(self.handle), event: Handle(event), is_recorded }
    }

    /// Clears a mark that has been passed.
    fn come_after(&self, mark: &mut Option<Mark>) {
        let Some(last) = mark.as_mut().filter(|last| last.stream.0 != self.handle) else { return };
        if !std::mem::replace(&mut last.is_recorded, true) {
            self.note(call!(cuEventRecord(last.event.0, last.stream.0)));
        }
        // SAFETY: the event is live.
        if unsafe { driver::cuEventQuery(last.event.0) } == CUresult::CUDA_SUCCESS {
            *mark = None;
        } else {
            self.note(call!(cuStreamWaitEvent(self.handle, last.event.0, 0)));
            self.state.borrow_mut().is_busy = true;
        }
    }

    /// Has `launch` queue a kernel that overlaps no other one queued in this way. It is given `size` bytes that they share.
    pub fn in_turn(&self, size: usize, launch: impl FnOnce(usize)) -> Result {
        let mut turns = self.context.turns.lock();
        self.come_after(&mut turns.last);
        if turns.block.is_none_or(|(_, room)| room < size) {
            // The earlier kernels come before this stream's next wait.
            self.state.borrow_mut().scratch.extend(turns.block.take());
            turns.block = Some((self.reserve(size)?, size));
        }
        turns.block.inspect(|&(address, _)| launch(address));
        turns.last = Some(self.mark(self.events.kernel_done));
        Ok(())
    }

    fn reserve(&self, size: usize) -> Result<usize> {
        self.context.pool.allocate(size).ok_or_else(|| format!("it has no room for {size} bytes that a kernel needs"))
    }

    fn drain(&self) -> Result {
        let (start, spin_time) = (Instant::now(), if helpers::is_helper() { HELPER_SPIN_TIME } else { SPIN_TIME });
        // SAFETY: the stream is live.
        while unsafe { driver::cuStreamQuery(self.handle) } == CUresult::CUDA_ERROR_NOT_READY {
            if start.elapsed() > spin_time {
                call!(cuEventRecord(self.events.drained, self.handle))?;
                call!(cuEventSynchronize(self.events.drained))?;
            }
        }
        // This also prints what kernels have printed.
        call!(cuStreamSynchronize(self.handle))
    }
}

impl Queue for Stream {
    fn allocate(&self, space: Space, size: usize, like: Like) -> Option<usize> {
        match space {
            // The whole variable is aligned as a block is, which suits both the GPU's cache lines and its type.
            Space::Device => {
                let offset = like.part.wrapping_sub(like.whole - like.whole % WIDEST_LOAD) % ALIGNMENT;
                Some(self.context.allocate(size.checked_add(offset)?)? + offset)
            }
            Space::Host => staging::allocate_pinned(size).ok(),
            Space::Shared => {
                let flags = driver::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
                get!(cuMemAllocManaged(size, flags)).ok().map(|address| address as usize)
            }
        }
    }

    unsafe fn free(&self, space: Space, address: usize, size: usize) {
        match space {
            Space::Device => self.context.pool.free(address - address % ALIGNMENT, size + address % ALIGNMENT),
            Space::Host => _ = self.note(call!(cuMemFreeHost(address as _))),
            Space::Shared => _ = self.note(call!(cuMemFree_v2(address as u64))),
        }
    }

    unsafe fn write(&self, to: usize, from: usize, size: usize) {
        if size <= SHORT {
            self.queue_short(size, |_, shelf| {
                // SAFETY: the caller's promise, and the shelf has room.
                unsafe { copy_on_host(shelf, from, size) };
                self.transfer(to, shelf, size)
            });
        } else if staging::is_pinned(from, size) {
            self.queue(|_| self.transfer(to, from, size));
            _ = self.wait();
        } else {
            // SAFETY: the caller's promise.
            self.queue_long(|pipeline| unsafe { pipeline.write(self.handle, to, from, size) });
        }
    }

    unsafe fn read(&self, to: usize, from: usize, size: usize) {
        let ahead = self.state.borrow().ahead.iter().find(|read| (read.address, read.size) == (from, size)).copied();
        if let Some(Read { shelf, .. }) = ahead {
            self.state.borrow_mut().reads.push(Read { address: to, shelf, size });
        } else if size <= SHORT {
            self.queue_short(size, |state, shelf| {
                state.reads.push(Read { address: to, shelf, size });
                self.transfer(shelf, from, size)
            });
        } else if staging::is_pinned(to, size) {
            self.queue(|_| self.transfer(to, from, size));
        } else {
            // SAFETY: the caller's promise.
            self.queue_long(|pipeline| unsafe { pipeline.read(self.handle, to, from, size) });
        }
    }

    unsafe fn copy(&self, to: usize, from: usize, size: usize) {
        self.queue(|_| self.transfer(to, from, size));
    }

    unsafe fn fill(&self, to: usize, byte: u8, size: usize) {
        self.queue(|_| call!(cuMemsetD8Async(to as u64, byte, size, self.handle)));
    }

    unsafe fn launch(&self, kernel: usize, arguments: &[usize], launch: &Launch) -> u32 {
        // SAFETY: a module's symbol for a kernel is the address of its record, and the rest is the caller's promise.
        self.note(unsafe { (*(kernel as *const Kernel)).launch(self, arguments, launch) }).unwrap_or(0)
    }

    fn wait(&self) -> Result {
        let state = &mut *self.state.borrow_mut();
        if std::mem::take(&mut state.is_busy) {
            self.note(self.drain());
            state.has_news = false;
            self.context.published.lock().take_if(|last| last.stream.0 == self.handle);
            self.context.turns.lock().last.take_if(|last| last.stream.0 == self.handle);
            state.scratch.drain(..).for_each(|(address, size)| self.context.pool.free(address, size));
        }
        for Read { address, shelf, size } in state.reads.drain(..).filter(|_| self.is_sound()) {
            // SAFETY: the promise of the caller of `read`.
            unsafe { copy_on_host(address, shelf, size) };
        }
        if state.ahead.is_empty() {
            state.shelf.clear();
        }
        self.status()
    }

    fn publish(&self) -> Result {
        if std::mem::take(&mut self.state.borrow_mut().has_news) && self.is_sound() {
            *self.context.published.lock() = Some(self.mark(self.events.published));
        }
        self.status()
    }

    fn follow(&self) {
        self.come_after(&mut self.context.published.lock());
    }

    unsafe fn read_ahead(&self, from: usize, size: usize) {
        if size <= SHORT && self.state.borrow().shelf.has_room(size) {
            self.queue_short(size, |state, shelf| {
                state.ahead.push(Read { address: from, shelf, size });
                self.transfer(shelf, from, size)
            });
        }
    }

    fn forget_read_ahead(&self) {
        self.state.borrow_mut().ahead.clear();
    }

    /// The length is by the GPU's clock. The end is when this thread hears of it, a few microseconds late.
    fn time(&self, work: &mut dyn FnMut()) -> [u64; 2] {
        let ([first, last], earliest) = (self.events.clock, Tracer::now());
        self.queue(|_| call!(cuEventRecord(first, self.handle)));
        work();
        self.queue(|_| call!(cuEventRecord(last, self.handle)));
        let is_complete = self.wait().is_ok();
        let end = Tracer::now();
        let milliseconds =
            is_complete.then(|| self.note(get!(cuEventElapsedTime(first, last)))).flatten().unwrap_or(0.0);
        [end.saturating_sub((f64::from(milliseconds) * 1e6) as u64).max(earliest), end]
    }
}
