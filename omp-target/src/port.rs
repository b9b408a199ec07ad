//! A device's memory and kernels, as one construct or routine reaches them. Each use is an event for the tool.
//!
//! Every address given here is the program's own, which it vouches for, or lies in memory that the backend gave.

use omp_ompt::{DataOp, DataOpKind, DeviceAddress, MapFlags, MapItem};
use smallvec::SmallVec;

use crate::backend::Launch;
use crate::clause::{Item, Role};
use crate::device::{self, Device};
use crate::failure::{Failure, Result};
use crate::watch::Watch;

#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub device: &'static Device,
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

    #[inline]
    fn operate(self, kind: DataOpKind, ends: impl FnOnce() -> [DeviceAddress; 2], size: usize, work: impl FnOnce()) {
        let Some(watch) = self.watch else { return work() };
        let ([from, to], mut work) = (ends(), Some(work));
        watch.data_op(DataOp::new(kind, from, to, size), &mut |_| work.take().map_or((), |work| work()));
    }

    /// Room for a copy of `size` bytes at `host`, which is zero for memory that stands alone.
    #[inline]
    pub fn allocate(self, host: usize, size: usize) -> Result<usize> {
        let mut address = None;
        match self.watch {
            None => address = self.device.backend.allocate(size, host),
            Some(watch) => {
                watch.data_op(DataOp::new(DataOpKind::Alloc, on_host(host), self.here(0), size), &mut |op| {
                    address = self.device.backend.allocate(size, host);
                    op.destination.address = address.unwrap_or(0);
                })
            }
        }
        address.ok_or_else(|| Failure::OutOfMemory { size, device: self.number() }.into())
    }

    #[inline]
    pub fn free(self, address: usize, size: usize) {
        // SAFETY: callers pass what `allocate` gave, once.
        let work = || unsafe { self.device.backend.free(address) };
        self.operate(DataOpKind::Delete, || [self.here(address), DeviceAddress::NONE], size, work);
    }

    #[inline]
    pub fn write(self, to: usize, from: usize, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.device.backend.write(to, from, size) };
        self.operate(DataOpKind::TransferToDevice, || [on_host(from), self.here(to)], size, work);
    }

    pub fn write_word(self, to: usize, word: usize) {
        self.write(to, &raw const word as usize, size_of::<usize>());
    }

    #[inline]
    pub fn read(self, to: usize, from: usize, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.device.backend.read(to, from, size) };
        self.operate(DataOpKind::TransferFromDevice, || [self.here(from), on_host(to)], size, work);
    }

    pub fn read_word(self, from: usize) -> usize {
        let mut word = 0;
        self.read(&raw mut word as usize, from, size_of::<usize>());
        word
    }

    /// Copies to another device, or within this one.
    pub fn send(self, target: &Device, to: usize, from: usize, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { target.backend.copy_from(to, &*self.device.backend, from, size) };
        let ends = || [self.here(from), DeviceAddress { device: target.number, address: to }];
        self.operate(DataOpKind::TransferFromDevice, ends, size, work);
    }

    pub fn fill(self, to: usize, byte: u8, size: usize) {
        // SAFETY: see the top of this file.
        let work = || unsafe { self.device.backend.fill(to, byte, size) };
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
        let start = || unsafe { self.device.backend.launch(kernel, arguments, launch) };
        match self.watch {
            None => _ = start(),
            Some(watch) => watch.submit(launch.teams, &start),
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
