//! `OMPX_CHECK_MAPS`: finds data that was changed on the device and never copied back, and pointers to host
//! memory, which work on a CPU device and crash on a GPU.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::Environment;
use super::mapping::Mapping;
use crate::clause::{Item, Loc, MapType, Role};
use crate::port::Port;
use crate::{host, library};

/// New memory is filled with this, so that what was never copied in reads as NaN or -1, and not as stale results.
const POISON: u8 = 0xff;

/// What the device held when each byte of a mapping was last copied.
pub struct Baseline {
    bytes: Vec<u8>,
    /// Where the mapping was made. It is text, since the library that made it may be unloaded.
    mapped_at: String,
}

impl Baseline {
    #[cold]
    pub fn new(port: Port, device: usize, size: usize, loc: Loc) -> Box<Self> {
        port.unwatched().fill(device, POISON, size);
        Box::new(Self { bytes: vec![POISON; size], mapped_at: loc.to_string() })
    }

    #[cold]
    pub fn refresh(&mut self, port: Port, device: usize, offsets: Range<usize>) {
        let from = device + offsets.start;
        let part = &mut self.bytes[offsets];
        port.unwatched().read_now(part.as_mut_ptr() as usize, from, part.len());
    }

    /// The offsets from the first changed byte to the last.
    fn changes(&self, port: Port, device: usize) -> Option<Range<usize>> {
        let mut now = vec![0u8; self.bytes.len()];
        port.unwatched().read_now(now.as_mut_ptr() as usize, device, now.len()).then_some(())?;
        let differs = |(old, new): (&u8, &u8)| old != new;
        let pairs = || self.bytes.iter().zip(&now);
        Some(pairs().position(differs)?..pairs().rposition(differs)? + 1)
    }
}

impl Mapping {
    /// Warns if it has changes that the host has not seen.
    #[inline]
    pub fn report_loss(&self, port: Port, place: impl FnOnce() -> String, fate: &str) {
        if let Some(baseline) = &self.baseline
            && let Some(Range { start, end }) = baseline.changes(port, self.device_start())
        {
            host::warn(format_args!(
                "{}: {} was changed on device {}, in bytes {start} to {}, and {fate} without being copied back.",
                place(),
                self.describe(),
                port.number(),
                end - 1
            ));
        }
    }
}

impl Environment {
    /// Warns, once for each region and argument, of the pointers that a kernel gets untranslated, or null.
    #[cold]
    pub fn report_stray_pointers(&mut self, port: Port, region: usize, items: &[Item], loc: Loc) {
        let is_pointer = |item: &&Item| {
            item.role == Role::Storage
                && item.size == 0
                && item.kind & (MapType::ARGUMENT | MapType::TO | MapType::FROM) == MapType::ARGUMENT
        };
        let is_absent = |item: &&Item| item.begin != 0 && (item.shift.is_none() || item.device_base() == 0);
        for item in items.iter().filter(is_pointer).filter(is_absent) {
            if self.strays.contains(&(region, item.index)) {
                continue;
            }
            let leads_into = |mapping: &Mapping| item.begin.wrapping_sub(mapping.device_start()) <= mapping.host.len();
            let is_valid =
                library::shares_memory() || self.is_allocated(item.begin) || self.table.values().any(leads_into);
            if !is_valid && self.strays.insert((region, item.index)) {
                let (item, device) = (item.describe(), port.number());
                host::warn(format_args!("{loc}: {item} points to memory that is not mapped on device {device}."));
            }
        }
    }

    /// For a pointer that is the host's own, and so cannot be attached. Warns, once, if it leads to data that has a copy.
    pub(super) fn report_bypass(&mut self, port: Port, pointer: &Item, loc: Loc) {
        let pointee = self.find(pointer.begin, 0).map(|slot| &self.table[slot]).filter(|pointee| pointee.shift != 0);
        if let Some(pointee) = pointee.filter(|_| self.strays.insert((pointer.base, None))) {
            host::warn(format_args!(
                "{loc}: a `declare target` pointer leads to {}, which already has a copy on CPU device {}. gcc's code \
                 will use the host's data through that pointer, and the copy elsewhere. Map it through the pointer first.",
                pointee.describe(),
                port.number()
            ));
        }
    }

    /// Reports on what is still mapped at the end of the program.
    pub fn report_losses(&mut self, port: Port) {
        port.follow();
        for mapping in self.table.values() {
            let place = || mapping.baseline.iter().map(|baseline| baseline.mapped_at.as_str()).collect();
            mapping.report_loss(port, place, "is still mapped at the end of the program");
        }
        self.table.values_mut().for_each(|mapping| mapping.baseline = None);
    }
}
