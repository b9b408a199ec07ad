//! One range of host memory that has a copy on the device.

use std::collections::BTreeMap;
use std::ops::Range;

use super::check::Baseline;
use super::members::{Coverage, Members};
use super::traffic::{LONG, Step, Traffic};
use crate::clause::{Described, Item, MapType, Name};
use crate::port::Port;

const POINTER: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A construct allocated it, and it goes when its last reference does.
    Mapped,
    /// It is a `declare target` variable or function.
    Declared,
    /// `omp_target_associate_ptr` made it.
    Associated,
}

pub struct Mapping {
    pub host: Range<usize>,
    /// The host address of the whole array or structure.
    pub base: usize,
    /// What to add to a host address, modulo 2^64, to get the device's.
    pub shift: usize,
    pub origin: Origin,
    /// The turn that made it.
    pub born: u64,
    /// The ordinary references, and those of `ompx_hold`.
    counts: [Count; 2],
    /// The attached pointers in it, by host address. No copy in either direction changes them.
    attached: BTreeMap<usize, Attachment>,
    /// None if all of it is mapped data.
    pub members: Option<Box<Members>>,
    pub name: Name,
    pub baseline: Option<Box<Baseline>>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    references: u64,
    /// The last turn that changed it.
    turn: u64,
}

#[derive(Clone, Copy)]
struct Attachment {
    /// The pointer's value on the device.
    target: usize,
    /// More than a word for a Fortran descriptor, whose first word is the pointer.
    size: usize,
    /// How many constructs count it.
    references: u64,
}

impl Mapping {
    #[inline]
    pub fn new(host: Range<usize>, device: usize, origin: Origin, name: Name) -> Self {
        let (base, shift) = (host.start, device.wrapping_sub(host.start));
        Self {
            host,
            base,
            shift,
            origin,
            born: 0,
            counts: Default::default(),
            attached: BTreeMap::new(),
            members: None,
            name,
            baseline: None,
        }
    }

    #[inline]
    pub fn holds(&self, range: &Range<usize>) -> bool {
        range.is_empty() || (self.host.start <= range.start && range.end <= self.host.end)
    }

    /// Of an item that overlaps it.
    #[inline]
    pub fn coverage(&self, item: &Item) -> Coverage {
        match &self.members {
            Some(members) if item.size > 0 && !item.kind.contains(MapType::SPAN) => members.coverage(&item.range()),
            _ if self.holds(&item.range()) => Coverage::Whole,
            _ => Coverage::Part,
        }
    }

    pub fn device_start(&self) -> usize {
        self.host.start.wrapping_add(self.shift)
    }

    pub fn describe(&self) -> Described {
        Described { name: self.name, begin: self.host.start, size: self.host.len() }
    }

    /// None if it stays whatever constructs do.
    #[inline]
    pub fn references(&self) -> Option<u64> {
        (self.origin == Origin::Mapped).then(|| self.counts[0].references + self.counts[1].references)
    }

    pub fn is_held(&self) -> bool {
        self.counts[1].references > 0
    }

    #[inline]
    pub fn acquire(&mut self, turn: u64, kind: MapType) {
        self.count(turn, kind, |references| references + 1);
    }

    #[inline]
    pub fn release(&mut self, turn: u64, kind: MapType) {
        self.count(turn, kind, |references| references.saturating_sub(1));
        if kind.contains(MapType::DELETE) {
            self.counts[usize::from(kind.contains(MapType::HOLD))].references = 0;
        }
    }

    #[inline]
    fn count(&mut self, turn: u64, kind: MapType, change: impl Fn(u64) -> u64) {
        let count = &mut self.counts[usize::from(kind.contains(MapType::HOLD))];
        if count.turn != turn {
            *count = Count { references: change(count.references), turn };
        }
    }

    /// The part of `range` that it holds, if there is any.
    #[inline]
    fn clip(&self, range: &Range<usize>) -> Option<Range<usize>> {
        Some(range.start.max(self.host.start)..range.end.min(self.host.end)).filter(|part| !part.is_empty())
    }

    /// The attached pointers that `range` touches.
    fn attached_in(&self, range: &Range<usize>) -> impl Iterator<Item = (usize, Attachment)> {
        let before = self.attached.range(..range.start).next_back().filter(|(at, old)| *at + old.size > range.start);
        before.into_iter().chain(self.attached.range(range.clone())).map(|(&at, &attachment)| (at, attachment))
    }

    /// The part of `range` to copy, and its device address. There is none if the device has the host's own bytes.
    #[inline]
    fn to_copy(&self, range: &Range<usize>) -> Option<(Range<usize>, usize)> {
        let range = self.clip(range).filter(|_| self.shift != 0)?;
        Some((range.clone(), range.start.wrapping_add(self.shift)))
    }

    /// Whether a copy of this many bytes can wait until the device's lock is free. On a CPU, where little is gained,
    /// a tool still sees each copy next to its allocation, as with LLVM's library.
    #[inline]
    fn is_traffic(&self, port: Port, size: usize) -> bool {
        size >= LONG
            && self.attached.is_empty()
            && self.baseline.is_none()
            && !(port.device.is_cpu && port.watch.is_some())
    }

    /// Copies to the device, or plans to. `is_usable` says whether other constructs may use the mapping meanwhile.
    #[inline]
    pub fn send(&mut self, port: Port, traffic: &mut Traffic, range: &Range<usize>, is_usable: bool) {
        match self.to_copy(range) {
            Some((host, device)) if self.is_traffic(port, host.len()) => {
                traffic.plan(Step::Write { host, device }, self.host.clone(), is_usable);
            }
            _ => self.copy_in(port, range),
        }
    }

    #[inline]
    fn copy_in(&mut self, port: Port, range: &Range<usize>) {
        let Some((range, device)) = self.to_copy(range) else { return };
        port.write(device, range.start, range.len());
        if !self.attached.is_empty() {
            self.attached_in(&range).for_each(|(at, old)| port.write_word(at.wrapping_add(self.shift), old.target));
        }
        self.note_agreement(port, range);
    }

    /// Copies to the host by the port's next wait, or plans to.
    #[inline]
    pub fn fetch(&mut self, port: Port, traffic: &mut Traffic, range: &Range<usize>, is_usable: bool) {
        let Some((range, device)) = self.to_copy(range) else { return };
        if self.is_traffic(port, range.len()) {
            return traffic.plan(Step::Read { host: range, device }, self.host.clone(), is_usable);
        } else if self.attached.is_empty() {
            port.read(range.start, device, range.len());
        } else {
            self.keeping_host_pointers(&range, || _ = port.read_now(range.start, device, range.len()));
        }
        self.note_agreement(port, range);
    }

    #[cold]
    fn keeping_host_pointers(&self, range: &Range<usize>, copy: impl FnOnce()) {
        let bytes = || self.attached_in(range).flat_map(|(at, old)| at..at + old.size).filter(|at| range.contains(at));
        // SAFETY: these bytes lie in the range, which the program is having overwritten.
        unsafe {
            let kept: Vec<u8> = bytes().map(|at| *(at as *const u8)).collect();
            copy();
            bytes().zip(kept).for_each(|(at, byte)| *(at as *mut u8) = byte);
        }
    }

    /// The device's value of an attached pointer.
    pub fn attached_at(&self, pointer: usize) -> Option<usize> {
        self.attached.get(&pointer).map(|attachment| attachment.target)
    }

    /// Makes the device's copy of the pointer or descriptor in `pointer` lead to `target`.
    pub fn attach(&mut self, port: Port, pointer: Range<usize>, target: usize) {
        let old = self.attached.get(&pointer.start).copied();
        let new = Attachment { target, size: pointer.len(), references: old.map_or(0, |old| old.references) };
        self.attached.insert(pointer.start, new);
        if new.size > POINTER {
            self.copy_in(port, &pointer);
        } else if old.is_none_or(|old| old.target != target) {
            self.set_pointer(port, pointer.start, target);
        }
    }

    pub fn count_attachment(&mut self, pointer: usize) {
        self.attached.entry(pointer).and_modify(|attachment| attachment.references += 1);
    }

    /// Undoes [`Self::count_attachment`]. With the last count, the device's pointer gets the host's value back.
    pub fn detach(&mut self, port: Port, pointer: usize, host_value: usize) {
        match self.attached.get_mut(&pointer) {
            Some(Attachment { references: 1, .. }) => {
                self.attached.remove(&pointer);
                self.set_pointer(port, pointer, host_value);
            }
            Some(Attachment { references, .. }) => *references = references.saturating_sub(1),
            None => {}
        }
    }

    fn set_pointer(&mut self, port: Port, pointer: usize, value: usize) {
        port.write_word(pointer.wrapping_add(self.shift), value);
        self.note_agreement(port, pointer..pointer + POINTER);
    }

    /// Nothing that the device now holds in `range` would be lost with it.
    #[inline]
    fn note_agreement(&mut self, port: Port, range: Range<usize>) {
        let device = self.device_start();
        if let Some(baseline) = &mut self.baseline {
            baseline.refresh(port, device, range.start - self.host.start..range.end - self.host.start);
        }
    }
}
