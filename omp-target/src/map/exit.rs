//! Unmapping a construct's items.
#![forbid(unsafe_code)]

use omp_ompt::MapFlags;
use smallvec::SmallVec;

use super::members::Coverage;
use super::{Environment, Scope, require_if_present};
use crate::clause::{Item, Loc, MapType};
use crate::failure::Result;
use crate::port::Port;

impl Environment {
    /// Lowers all the counts first, since whether an item is copied back depends on whether its mapping goes.
    #[inline]
    pub fn exit(&mut self, port: Port, scope: Scope, items: &mut [Item], loc: Loc) -> Result {
        self.turn += 1;
        let mut found = SmallVec::<[(usize, usize); 8]>::new();
        for (index, item) in items.iter_mut().enumerate().rev().filter(|(_, item)| scope.counts(item)) {
            let is_mapped = |&slot: &usize| match self.table[slot].coverage(item) {
                Coverage::Whole => true,
                Coverage::Part => item.kind.intersects(MapType::IMPLICIT | MapType::LOOSE),
                Coverage::Nothing => false,
            };
            match self.find(item.begin, item.size).filter(is_mapped) {
                Some(slot) => {
                    self.table[slot].release(self.turn, item.kind);
                    item.shift = Some(self.table[slot].shift);
                    found.push((index, slot));
                }
                None if scope == Scope::Data => require_if_present(port, item)?,
                None => {}
            }
        }
        if scope == Scope::Data {
            port.report_items(items, MapFlags::RELEASE);
        }

        for &(index, slot) in &found {
            let (item, mapping) = (&items[index], &mut self.table[slot]);
            if item.kind.contains(MapType::FROM)
                && (mapping.references() == Some(0) || item.kind.contains(MapType::ALWAYS))
            {
                mapping.fetch(port, &mut self.traffic, &item.range(), false);
            }
        }
        for item in items.iter().filter(|item| item.kind.contains(MapType::COUNTED)) {
            let slot = self.find(item.base, 1).filter(|&slot| self.table[slot].references() != Some(0));
            slot.inspect(|&slot| self.table[slot].detach(port, item.base, item.host_base()));
        }
        port.wait()?;
        for &(_, slot) in &found {
            let Some(mapping) = self.table.get(slot).filter(|mapping| mapping.references() == Some(0)) else {
                continue;
            };
            mapping.report_loss(port, || loc.to_string(), "is unmapped");
            if mapping.shift != 0 {
                self.traffic.free(port, mapping.device_start(), mapping.host.len());
            }
            self.table.remove(mapping.host.end);
        }
        Ok(())
    }
}
