//! A device's memory and kernels, as one construct or routine reaches them. Each use is an event for the tool.
//!
//! Every address given here is the program's own, which it vouches for, or lies in memory that the backend gave.
//! Operations are [queued](Queue). Under a tool each is complete by its end event.

use omp_ompt::{DataOp, DataOpKind, DeviceAddress, MapFlags, MapItem};
use smallvec::SmallVec;

use crate::backend::{Cause, Launch, Like, Queue, Space};
use crate::clause::{Item, Role};
use crate::device::{self, Device};
use crate::failure::{Failure, Result};
use crate::watch::Watch;

#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub device: &'static Device,
    pub queue: &'a dyn Queue,
    pub watch: Option<&'a Watch<'a>>,
}

fn on_host(address: usize) -> DeviceAddress {
    DeviceAddress { device: device::count(), address }
}

impl Port<'_> {
    pub fn number(self) -> i32 {
        self.device.number
    }

    pub fn checks_maps(self) -> bool {
        self.device.checks_maps
    }

    /// For what the program did not ask for.
    pub fn unwatched(self) -> Self {
        Self { watch: None, ..self }
    }

    fn here(self, address: usize) -> DeviceAddress {
        DeviceAddress { device: self.number(), address }
    }

    #[cold]
    fn fault(self, cause: Cause) -> Box<Failure> {
        Failure::Fault { device: self.number(), cause }.into()
    }

    /// See [`Queue::wait`].
    #[inline(always)]
    pub fn wait(self) -> Result {
        if self.device.is_cpu { Ok(()) } else { self.queue.wait().map_err(|cause| self.fault(cause)) }
    }

    /// See [`Queue::publish`].
    #[inline(always)]
    pub fn publish(self) -> Result {
        if self.device.is_cpu { Ok(()) } else { self.queue.publish().map_err(|cause| self.fault(cause)) }
    }

    /// See [`Queue::follow`].
    #[inline(always)]
    pub fn follow(self) {
        if !self.device.is_cpu {
            self.queue.follow();
        }
    }

    #[inline]
    fn operate(self, kind: DataOpKind, ends: impl FnOnce() -> [DeviceAddress; 2], size: usize, work: impl FnOnce()) {
        let Some(watch) = self.watch else { return work() };
        let ([from, to], mut work) = (ends(), Some(work));
        watch.data_op(self.queue, DataOp::new(kind, from, to, size), &mut |_| work.take().map_or((), |work| work()));
    }

    /// Room for a copy of `size` bytes of the host's. `like` is zero for memory that stands alone.
    #[inline]
    pub fn allocate(self, space: Space, like: Like, size: usize) -> Result<usize> {
        let mut address = None;
        match self.watch {
            None => address = self.queue.allocate(space, size, like),
            Some(watch) => watch.data_op(
                self.queue,
                DataOp::new(DataOpKind::Alloc, on_host(like.part), self.here(0), size),
                &mut |op| {
                    address = self.queue.allocate(space, size, like);
                    op.destination.address = address.unwrap_or(0);
                },
            ),
        }
        address.ok_or_else(|| Failure::OutOfMemory { size, device: self.number() }.into())
    }

    #[inline]
    pub fn free(self, space: Space, address: usize, size: usize) {
        // SAFETY: callers pass what `allocate` gave, once, and have waited.
        let work = || unsafe { self.queue.free(space, address, size) };
        self.operate(DataOpKind::Delete, || [self.here(address), DeviceAddress::NONE], size, work);
    }

    #[inline]
    pub fn write(self, to: usize, from: usize, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.queue.write(to, from, size) };
        self.operate(DataOpKind::TransferToDevice, || [on_host(from), self.here(to)], size, work);
    }

    pub fn write_word(self, to: usize, word: usize) {
        self.write(to, &raw const word as usize, size_of::<usize>());
    }

    /// The bytes are there after the next wait.
    #[inline]
    pub fn read(self, to: usize, from: usize, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.queue.read(to, from, size) };
        self.operate(DataOpKind::TransferFromDevice, || [self.here(from), on_host(to)], size, work);
    }

    /// Says whether the bytes have come. If not, the next wait gives the failure.
    pub fn read_now(self, to: usize, from: usize, size: usize) -> bool {
        self.read(to, from, size);
        self.wait().is_ok()
    }

    pub fn read_word(self, from: usize) -> usize {
        let mut word = 0;
        self.read_now(&raw mut word as usize, from, size_of::<usize>());
        word
    }

    /// See [`Queue::read_ahead`]. A tool is to see each copy take its own time.
    pub fn read_ahead(self, from: usize, size: usize) {
        if self.watch.is_none() {
            // SAFETY: see the top of this file.
            unsafe { self.queue.read_ahead(from, size) }
        }
    }

    /// Copies between two devices, or within one. This is one of them, and a GPU if either is.
    pub fn send(self, (target, to): (&Device, usize), (source, from): (&Device, usize), size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe {
            match (source.is_cpu, target.is_cpu) {
                (true, false) => self.queue.write(to, from, size),
                (false, true) => self.queue.read(to, from, size),
                _ => self.queue.copy(to, from, size),
            }
        };
        let ends = || [(source, from), (target, to)].map(|(at, address)| DeviceAddress { device: at.number, address });
        self.operate(DataOpKind::TransferFromDevice, ends, size, work);
    }

    pub fn fill(self, to: usize, byte: u8, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.queue.fill(to, byte, size) };
        self.operate(DataOpKind::Memset, || [DeviceAddress::NONE, self.here(to)], size, work);
    }

    pub fn associate(self, host: usize, device: usize, size: usize, work: impl FnOnce()) {
        self.operate(DataOpKind::Associate, || [on_host(host), self.here(device)], size, work);
    }

    pub fn disassociate(self, host: usize, device: usize, size: usize) {
        self.operate(DataOpKind::Disassociate, || [on_host(host), self.here(device)], size, || ());
    }

    #[inline]
    pub fn launch(self, kernel: usize, arguments: &[usize], launch: &Launch) {
        // SAFETY: the kernel is one of this device's, and the compiler has described its arguments.
        let start = || unsafe { self.queue.launch(kernel, arguments, launch) };
        match self.watch {
            None => _ = start(),
            Some(watch) => watch.submit(self.queue, launch.teams[0], &start),
        }
    }

    /// Tells the tool what a construct maps. `neither` is the flag for an item that is not copied.
    #[inline(always)]
    pub fn report_items(self, items: &[Item], neither: MapFlags) {
        #[cold]
        fn report(watch: &Watch, items: &[Item], neither: MapFlags) {
            let storage = items.iter().filter(|item| item.role == Role::Storage);
            let items: SmallVec<[MapItem; 8]> = storage.map(|item| item.for_tools(neither)).collect();
            if !items.is_empty() {
                watch.map(&items);
            }
        }
        self.watch.inspect(|watch| report(watch, items, neither));
    }
}
