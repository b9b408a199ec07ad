//! Values for address ranges that do not overlap.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::{Bound, Index, IndexMut};

use slab::Slab;

/// Ranges are known by their ends, so that one search finds the range that holds an address, or else the next one.
/// A value keeps its slot until it is removed, and reaching it from there takes no search.
pub struct Table<T> {
    slots_by_end: BTreeMap<usize, usize>,
    values: Slab<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { slots_by_end: BTreeMap::new(), values: Slab::new() }
    }
}

impl<T> Table<T> {
    #[inline]
    pub fn first_ending_after(&self, address: usize) -> Option<(usize, &T)> {
        let (_, &slot) = self.slots_by_end.range((Bound::Excluded(address), Bound::Unbounded)).next()?;
        Some((slot, &self.values[slot]))
    }

    /// Gives the value's slot.
    #[inline]
    pub fn insert(&mut self, end: usize, value: T) -> usize {
        let slot = self.values.insert(value);
        self.slots_by_end.insert(end, slot);
        slot
    }

    #[inline]
    pub fn remove(&mut self, end: usize) -> Option<T> {
        self.slots_by_end.remove(&end).map(|slot| self.values.remove(slot))
    }

    pub fn get(&self, slot: usize) -> Option<&T> {
        self.values.get(slot)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut().map(|(_, value)| value)
    }

    /// In the order of their addresses.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots_by_end.values().map(|&slot| &self.values[slot])
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    fn index(&self, slot: usize) -> &T {
        &self.values[slot]
    }
}

impl<T> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, slot: usize) -> &mut T {
        &mut self.values[slot]
    }
}
