//! Mapping a construct's items.
#![forbid(unsafe_code)]

use super::check::Baseline;
use super::mapping::{Mapping, Origin};
use super::members::Coverage;
use super::{Environment, Scope, require_if_present};
use crate::backend::{Like, Space};
use crate::clause::{Item, Loc, MapType, Role};
use crate::failure::{Failure, Result};
use crate::library;
use crate::port::Port;

/// No object lies below this address.
const NULL_PAGE: usize = 4096;

/// Only the construct that maps a structure can choose its members, since they share one reference count.
#[cold]
fn admit_member(port: Port, mapping: &mut Mapping, item: &Item, is_new: bool) -> Result {
    if let Some(members) = mapping.members.as_mut().filter(|_| is_new && !item.kind.contains(MapType::SPAN)) {
        members.add(item.range());
    }
    match mapping.coverage(item) {
        Coverage::Whole => Ok(()),
        Coverage::Part if item.kind.contains(MapType::IMPLICIT) => Ok(()),
        _ => Err(Failure::OmittedMember { item: item.describe(), device: port.number() }.into()),
    }
}

impl Environment {
    /// Maps the items, and sets the `shift` of each that is on the device.
    #[inline(always)]
    pub fn enter(&mut self, port: Port, scope: Scope, items: &mut [Item], loc: Loc) -> Result {
        self.turn += 1;
        if self.has_inseparables {
            self.mark_inseparables(items);
        }
        let has_storage = |item: &Item| item.role == Role::Storage && item.size > 0;
        for item in items.iter_mut().filter(|item| has_storage(item)) {
            self.map(port, item, loc)?;
        }
        // Pointers come last, since they may lead to any storage of this construct, or be overwritten by its copies.
        for item in items.iter_mut().filter(|item| item.role != Role::Literal) {
            if !has_storage(item) {
                self.look_up(port, scope, item)?;
            }
            if item.kind.intersects(MapType::POINTEE | MapType::ATTACH) {
                self.attach(port, item, loc);
            }
        }
        Ok(())
    }

    /// A pointer that is the host's own cannot be attached, so what it leads to has to be the host's own too.
    #[inline(never)]
    fn mark_inseparables(&self, items: &mut [Item]) {
        let is_marked = |item: &Item| item.kind.contains(MapType::INSEPARABLE);
        let holds = |item: &Item, address| item.role == Role::Storage && item.range().contains(&address);
        let mut is_done = false;
        while !std::mem::replace(&mut is_done, true) {
            for index in 0..items.len() {
                let Item { role: Role::Attach, base: pointer, begin: pointee, .. } = items[index] else { continue };
                if self.shift(pointer, 1) == Some(0) || items.iter().any(|item| is_marked(item) && holds(item, pointer))
                {
                    for item in items.iter_mut().filter(|item| holds(item, pointee) && !is_marked(item)) {
                        item.kind |= MapType::INSEPARABLE;
                        is_done = false;
                    }
                }
            }
        }
    }

    #[inline]
    fn map(&mut self, port: Port, item: &mut Item, loc: Loc) -> Result {
        let slot = match self.find(item.begin, item.size) {
            // Of a variable that no clause names, the region gets the part that is already there.
            Some(slot) if self.table[slot].holds(&item.range()) || item.kind.contains(MapType::IMPLICIT) => slot,
            Some(slot) => {
                let mapped = self.table[slot].describe();
                return Err(Failure::Extends { item: item.describe(), mapped, device: port.number() }.into());
            }
            None if library::shares_memory() && !item.kind.contains(MapType::CLOSE) => {
                item.shift = Some(0);
                return Ok(());
            }
            None => {
                require_if_present(port, item)?;
                self.create(port, item, loc)?
            }
        };
        let mapping = &mut self.table[slot];
        let is_new = mapping.born == self.turn;
        if mapping.members.is_some() {
            admit_member(port, mapping, item, is_new)?;
        }
        mapping.acquire(self.turn, item.kind);
        item.shift = Some(mapping.shift);
        item.kind.set(MapType::NEW, is_new && mapping.holds(&item.range()));
        if item.kind.contains(MapType::TO) && (is_new || item.kind.contains(MapType::ALWAYS)) {
            mapping.send(port, &mut self.traffic, &item.range(), !is_new);
        }
        Ok(())
    }

    #[inline]
    fn create(&mut self, port: Port, item: &Item, loc: Loc) -> Result<usize> {
        if item.begin < NULL_PAGE && item.kind.intersects(MapType::TO | MapType::FROM) {
            return Err(Failure::Null(item.describe()).into());
        }
        let is_separate = !item.kind.contains(MapType::INSEPARABLE);
        let like = Like { part: item.begin, whole: item.host_base() };
        let device = if is_separate { port.allocate(Space::Device, like, item.size)? } else { item.begin };
        let mut mapping = Mapping::new(item.range(), device, Origin::Mapped, item.name);
        (mapping.base, mapping.born) = (item.host_base(), self.turn);
        mapping.members = (is_separate && item.kind.contains(MapType::SPAN)).then(Box::default);
        mapping.baseline = (is_separate && port.checks_maps()).then(|| Baseline::new(port, device, item.size, loc));
        if !self.links.is_empty() {
            let links = self.links.range(item.begin + 1..).map(|(_, &link)| link);
            for (start, pointer) in links.take_while(|&(start, _)| start < mapping.host.end) {
                port.write_word(pointer, start.wrapping_add(mapping.shift));
            }
        }
        Ok(self.table.insert(mapping.host.end, mapping))
    }

    /// For an item that never makes a mapping.
    #[inline]
    fn look_up(&mut self, port: Port, scope: Scope, item: &mut Item) -> Result {
        let size = match item.role {
            Role::Storage | Role::Mapper | Role::Capture => item.size,
            _ if item.kind.contains(MapType::ATTACH) => 0,
            _ => return Ok(()),
        };
        let ending_here = || self.find(item.begin.checked_sub(1).filter(|_| item.kind.contains(MapType::LOOSE))?, 1);
        match self.find(item.begin, size).or_else(ending_here) {
            Some(slot) => {
                let mapping = &mut self.table[slot];
                item.shift = Some(mapping.shift);
                if scope.counts(item) {
                    mapping.acquire(self.turn, item.kind);
                }
            }
            None if item.kind.contains(MapType::NULL_IF_ABSENT) => {
                item.shift = (!self.is_allocated(item.begin)).then(|| item.host_base().wrapping_neg());
            }
            None if item.role == Role::Storage => require_if_present(port, item)?,
            None => {}
        }
        Ok(())
    }

    /// Attaches the item's base pointer, if both are on the device.
    #[inline(never)]
    fn attach(&mut self, port: Port, item: &Item, loc: Loc) {
        let size = match item.role {
            Role::Attach => item.size.max(size_of::<usize>()),
            Role::Storage | Role::Capture => size_of::<usize>(),
            _ => return,
        };
        let pointer = item.base..item.base + size;
        let is_unset = item.kind.contains(MapType::UNSET);
        let shift = item.shift.filter(|&shift| shift != 0).or(is_unset.then_some(0));
        let (Some(shift), Some(slot)) = (shift, self.find_whole(&pointer)) else { return };
        if self.table[slot].shift == 0 {
            return self.report_bypass(port, item, loc);
        }
        let target = if item.role == Role::Capture { item.begin } else { item.host_base() }.wrapping_add(shift);
        let is_new = |slot: usize| self.table[slot].born == self.turn;
        let (old, is_counted) = (self.table[slot].attached_at(pointer.start), item.kind.contains(MapType::COUNTED));
        let is_due = item.role != Role::Attach
            || item.kind.contains(MapType::ALWAYS)
            || is_new(slot)
            || self.find(item.begin, 0).is_some_and(is_new)
            || (is_counted && old.is_none())
            || (is_unset && target != 0 && old.unwrap_or(0) == 0);
        if is_due {
            self.traffic.make_way_for(port, &pointer);
            self.table[slot].attach(port, pointer, target);
        }
        if is_counted {
            self.table[slot].count_attachment(item.base);
        }
    }
}
