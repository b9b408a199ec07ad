//! Turns a description of places into sets of CPUs.

use super::topology::sorted;
use super::{CpuSet, Level, Topology};

/// The places that the user asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlaceList {
    /// A place for every `stride`th unit of `level`, up to `count` places.
    Units { level: Level, count: Option<u32>, stride: u32 },
    /// `KMP_AFFINITY`'s orders: for each CPU, a place that is its whole `granularity` unit.
    ///
    /// CPUs are sorted by socket, core and thread, except that the innermost `permute` of these come first.
    /// The list starts `offset` CPUs into that order.
    Permuted { granularity: Level, permute: u32, offset: u32 },
    /// Places given by CPU number.
    Explicit(Vec<CpuSet>),
}

impl Default for PlaceList {
    fn default() -> Self {
        Self::Units { level: Level::Core, count: None, stride: 1 }
    }
}

impl PlaceList {
    /// The places within `allowed`. If that leaves none, gives the default places.
    pub fn resolve(&self, allowed: &CpuSet, topology: fn(&CpuSet) -> Topology) -> Vec<CpuSet> {
        match *self {
            Self::Units { level, count, stride } => {
                let units = topology(allowed).units(level).into_iter().step_by(stride as usize);
                units.take(count.unwrap_or(u32::MAX) as usize).collect()
            }
            Self::Permuted { granularity, permute, offset } => {
                permuted(&topology(allowed), granularity, permute, offset)
            }
            Self::Explicit(ref places) => {
                let places = places.iter().map(|place| place.intersection(allowed));
                let places: Vec<_> = places.filter(|place| !place.is_empty()).collect();
                if places.is_empty() { Self::default().resolve(allowed, topology) } else { places }
            }
        }
    }
}

fn permuted(topology: &Topology, granularity: Level, permute: u32, offset: u32) -> Vec<CpuSet> {
    let sockets = topology.ranks(None, Level::Socket);
    let cores = topology.ranks(Some(Level::Socket), Level::Core);
    let threads = topology.ranks(Some(Level::Core), Level::Thread);
    let (units, unit_of) = (topology.units(granularity), topology.ranks(None, granularity));
    // The CPU settles any tie, so its unit is only carried along.
    let key = |cpu: usize| match permute {
        0 => [sockets[cpu], cores[cpu], threads[cpu], cpu as u32, unit_of[cpu]],
        1 => [threads[cpu], sockets[cpu], cores[cpu], cpu as u32, unit_of[cpu]],
        _ => [threads[cpu], cores[cpu], sockets[cpu], cpu as u32, unit_of[cpu]],
    };
    let order = sorted((0..threads.len()).map(key).collect());
    let place = |position: usize| {
        let [.., unit] = order[(position + offset as usize) % order.len()];
        units[unit as usize].clone()
    };
    (0..order.len()).map(place).collect()
}

/// `KMP_HW_SUBSET`: the part of the machine to use, outermost layer first. No layers means all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subset {
    /// Each layer counts within the one before it.
    pub layers: Vec<SubsetLayer>,
}

/// Selects `count` units of `level`, after skipping `offset` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubsetLayer {
    /// The kind of unit.
    pub level: Level,
    /// What the units are counted within; `None` for the whole machine.
    pub parent: Option<Level>,
    /// How many to use; `None` for all.
    pub count: Option<u32>,
    /// How many to skip.
    pub offset: u32,
}

impl Subset {
    /// The selected ones among `cpus`, or `None` if there are none.
    pub fn select(&self, cpus: &CpuSet, topology: fn(&CpuSet) -> Topology) -> Option<CpuSet> {
        if self.layers.is_empty() {
            return Some(cpus.clone());
        }
        let topology = topology(cpus);
        let selected = self.layers.iter().fold(cpus.clone(), |selected, layer| {
            let wanted = layer.offset..layer.offset.saturating_add(layer.count.unwrap_or(u32::MAX));
            let ranked = topology.cpus().zip(topology.ranks(layer.parent, layer.level));
            ranked.filter(|(cpu, rank)| selected.contains(*cpu) && wanted.contains(rank)).map(|(cpu, _)| cpu).collect()
        });
        Some(selected).filter(|selected| !selected.is_empty())
    }
}
