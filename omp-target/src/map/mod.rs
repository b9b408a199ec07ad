//! A device's data environment.
//!
//! A construct holds the device's lock while it maps or unmaps all of its items, and makes its short copies. Long ones
//! are [`traffic`].
//!
//! Each construct takes a turn, and a mapping remembers the last turn that counted it. That is how a construct changes
//! a reference count only once, however many of its items, members and mapper components lie in one mapping.

mod check;
mod enter;
mod exit;
mod mapping;
mod members;
mod table;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mapping::{Mapping, Origin};
use members::Coverage;
use table::Table;
use traffic::Traffic;

use crate::backend::Space;
use crate::clause::{Described, Item, MapType, Name, Role};
use crate::failure::{Failure, Result};
use crate::library;
use crate::port::Port;

/// What kind of construct maps or unmaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// `target`. Its zero-length items are only pointers to translate.
    Kernel,
    /// `target data`, `target enter data` or `target exit data`.
    Data,
}

impl Scope {
    /// Whether the item takes part in reference counting.
    #[inline]
    pub fn counts(self, item: &Item) -> bool {
        item.role == Role::Storage && (item.size > 0 || (self == Self::Data && !item.kind.contains(MapType::RETURNED)))
    }
}

#[derive(Default)]
pub struct Environment {
    table: Table<Mapping>,
    turn: u64,
    traffic: Traffic,
    /// What `omp_target_alloc` and its kin gave, by address.
    pub allocations: BTreeMap<usize, (Space, usize)>,
    /// gcc's `link` variables: by the end of each, its start and the device's pointer to it.
    links: BTreeMap<usize, (usize, usize)>,
    /// Whether a variable of the device's is the host's own.
    has_inseparables: bool,
    /// The stray pointers that have been reported: by region and argument, or by their own address.
    strays: BTreeSet<(usize, Option<u32>)>,
}

impl Environment {
    /// It changes whenever a construct may have changed what is on the device.
    pub fn turn(&self) -> u64 {
        self.turn
    }

    /// Whether the address is within, or at the end of, one of the program's own allocations.
    fn is_allocated(&self, address: usize) -> bool {
        self.allocations.range(..=address).next_back().is_some_and(|(start, &(_, size))| address - start <= size)
    }

    /// The slot of the mapping that an item refers to, or overlaps.
    #[inline]
    fn find(&self, begin: usize, size: usize) -> Option<usize> {
        let (slot, mapping) = self.table.first_ending_after(begin)?;
        // A pointer also finds a section of the array or structure that it points to.
        let found =
            if size == 0 { mapping.base.min(mapping.host.start) <= begin } else { mapping.host.start < begin + size };
        found.then_some(slot)
    }

    /// The same, if the mapping holds the whole range.
    fn find_whole(&self, range: &Range<usize>) -> Option<usize> {
        self.find(range.start, range.len()).filter(|&slot| self.table[slot].holds(range))
    }

    /// What to add to the host addresses of `size` bytes at `begin` to get the device's.
    #[inline]
    pub fn shift(&self, begin: usize, size: usize) -> Option<usize> {
        self.find(begin, size).map(|slot| self.table[slot].shift)
    }

    /// Carries out `target update`. What is not wholly mapped is left alone, unless it is indivisible.
    pub fn update(&mut self, port: Port, items: &[Item]) -> Result {
        self.turn += 1;
        items.iter().try_for_each(|item| match item.role {
            Role::Storage => self.update_range(port, item, item.range()),
            Role::Strided => {
                self.find(item.base, 0).map_or(Ok(()), |slot| item.check_subscripts(self.table[slot].name))?;
                item.for_each_run(|run| self.update_range(port, item, run))
            }
            _ => Ok(()),
        })
    }

    fn update_range(&mut self, port: Port, item: &Item, range: Range<usize>) -> Result {
        let item = &Item { begin: range.start, size: range.len(), ..*item };
        let slot = match self.find(item.begin, item.size).map(|slot| (slot, self.table[slot].coverage(item))) {
            Some((slot, Coverage::Whole)) => slot,
            Some((_, Coverage::Part)) if item.kind.contains(MapType::INDIVISIBLE) => {
                return Err(Failure::PartlyMapped { item: item.describe(), device: port.number() }.into());
            }
            _ => return require_if_present(port, item),
        };
        if item.kind.contains(MapType::TO) {
            self.table[slot].send(port, &mut self.traffic, &range, true);
        }
        if item.kind.contains(MapType::FROM) {
            self.table[slot].fetch(port, &mut self.traffic, &range, true);
        }
        Ok(())
    }

    /// Maps a `declare target` variable, and says whether it is new.
    pub fn declare(&mut self, host: Range<usize>, device: usize) -> bool {
        let is_new = self.find(host.start, host.len()).is_none();
        if is_new {
            self.has_inseparables |= device == host.start;
            self.table.insert(host.end, Mapping::new(host, device, Origin::Declared, Name::NONE));
        }
        is_new
    }

    /// Notes a `link` variable, whose mapping the device's code finds through the pointer at `pointer`.
    pub fn link(&mut self, host: Range<usize>, pointer: usize) -> bool {
        *self.links.entry(host.end).or_insert((host.start, pointer)) == (host.start, pointer)
    }

    /// Unmaps the variables of a library that is being unloaded. Any mapping's name may be text of that library's.
    pub fn forget_library(&mut self, declared: &[usize]) {
        declared.iter().for_each(|&host| drop(self.remove_if(host, |mapping| mapping.origin == Origin::Declared)));
        self.links.retain(|_, (start, _)| !declared.contains(start));
        self.table.values_mut().for_each(|mapping| mapping.name = Name::NONE);
    }

    /// Maps host memory to device memory that the program owns. Doing the same again changes nothing.
    pub fn associate(&mut self, port: Port, host: Range<usize>, device: usize) -> Result {
        let new = Mapping::new(host.clone(), device, Origin::Associated, Name::NONE);
        match self.find(host.start, host.len()).map(|slot| &self.table[slot]) {
            Some(old) if (&old.host, old.shift, old.origin) == (&new.host, new.shift, new.origin) => {}
            Some(old) => return Err(Failure::AlreadyMapped { mapped: old.describe(), device: port.number() }.into()),
            None => port.associate(host.start, device, host.len(), || _ = self.table.insert(host.end, new)),
        }
        Ok(())
    }

    /// Undoes [`Self::associate`].
    pub fn disassociate(&mut self, port: Port, host: usize) -> Result {
        let removed = self.remove_if(host, |mapping| mapping.origin == Origin::Associated && !mapping.is_held());
        let mapping = removed.ok_or(Failure::NotAssociated { address: host, device: port.number() })?;
        port.disassociate(host, mapping.device_start(), mapping.host.len());
        Ok(())
    }

    fn remove_if(&mut self, start: usize, test: impl Fn(&Mapping) -> bool) -> Option<Mapping> {
        let (_, mapping) = self.table.first_ending_after(start).filter(|(_, found)| found.host.start == start)?;
        let end = mapping.host.end;
        test(mapping).then(|| self.table.remove(end))?
    }

    /// Each mapping, with its device address and its reference count if that is finite.
    pub fn list(&self) -> impl Iterator<Item = (Described, usize, Option<u64>)> {
        self.table.values().map(|mapping| (mapping.describe(), mapping.device_start(), mapping.references()))
    }
}

/// For an item that is not mapped. Under unified shared memory, all of the host's memory is present.
fn require_if_present(port: Port, item: &Item) -> Result {
    if item.kind.contains(MapType::PRESENT) && !library::shares_memory() {
        return Err(Failure::Absent { item: item.describe(), device: port.number() }.into());
    }
    Ok(())
}
