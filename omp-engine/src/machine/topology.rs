//! How CPUs are grouped into cores, caches, NUMA domains and sockets.

use std::collections::BinaryHeap;
use std::fs;
use std::path::Path;

use super::CpuSet;
use crate::sys::sched;

/// A kind of hardware unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A processor package.
    Socket,
    /// The CPUs that are nearest to the same memory.
    Numa,
    /// The CPUs that share a last-level cache.
    LastCache,
    /// The hardware threads of one core.
    Core,
    /// One hardware thread.
    Thread,
}

/// A CPU: for each [`Level`], the lowest CPU number in its unit of that level.
type Cpu = [u32; 5];

const THREAD: usize = Level::Thread as usize;

/// The arrangement of a set of CPUs.
#[derive(Clone, Debug)]
pub struct Topology {
    /// Sorted, so that CPUs which share hardware are next to each other.
    cpus: Vec<Cpu>,
}

impl Topology {
    /// The arrangement of `cpus` on this machine.
    pub fn of(cpus: &CpuSet) -> Self {
        sched::SYSFS.map_or_else(|| Self::flat(cpus), |root| Self::read(Path::new(root), cpus))
    }

    /// One socket, with a core for each CPU.
    pub fn flat(cpus: &CpuSet) -> Self {
        Self { cpus: cpus.iter().map(|cpu| [0, 0, 0, cpu, cpu]).collect() }
    }

    /// Reads a tree laid out like Linux's `/sys/devices/system`; [flat](Self::flat) if that fails.
    pub fn read(root: &Path, cpus: &CpuSet) -> Self {
        let units = |list: fn(&Path) -> Option<CpuSet>| read_units(root, cpus, list);
        let Some(sockets) = units(|cpu| read_mask(&cpu.join("topology/core_siblings"))) else {
            return Self::flat(cpus);
        };
        let cores = units(|cpu| read_mask(&cpu.join("topology/thread_siblings")));
        let (nodes, caches) = (read_nodes(&root.join("node"), cpus), units(read_last_cache));
        let describe = |cpu| {
            let unit = |units: &Option<Units>, otherwise| units.as_ref().map_or(otherwise, |units| units[cpu as usize]);
            let socket = sockets[cpu as usize];
            [socket, unit(&nodes, socket), unit(&caches, socket), unit(&cores, cpu), cpu]
        };
        Self { cpus: sorted(cpus.iter().map(describe).collect()) }
    }

    /// The CPUs of each unit of `level`, neighbours next to each other.
    pub fn units(&self, level: Level) -> Vec<CpuSet> {
        let mut units = Vec::new();
        for (cpu, unit) in self.cpus.iter().zip(self.ranks(None, level)) {
            units.resize(units.len().max(unit as usize + 1), CpuSet::default());
            units[unit as usize].insert(cpu[THREAD]);
        }
        units
    }

    /// The CPUs, neighbours next to each other.
    pub fn cpus(&self) -> impl Iterator<Item = u32> {
        self.cpus.iter().map(|cpu| cpu[THREAD])
    }

    /// For each of [`cpus`](Self::cpus), the position of its `level` unit in its `parent` unit, or in the machine.
    pub fn ranks(&self, parent: Option<Level>, level: Level) -> Vec<u32> {
        // For each parent, its units so far and their positions, in the order of their numbers.
        let mut parents = vec![Vec::<(u32, u32)>::new(); self.cpus().max().map_or(0, |last| last as usize + 1)];
        let rank = |cpu: &Cpu| {
            let siblings = &mut parents[parent.map_or(0, |parent| cpu[parent as usize] as usize)];
            let unit = cpu[level as usize];
            let index = siblings.partition_point(|&(sibling, _)| sibling < unit);
            if index == siblings.len() || siblings[index].0 != unit {
                siblings.insert(index, (unit, siblings.len() as u32));
            }
            siblings[index].1
        };
        self.cpus.iter().map(rank).collect()
    }
}

/// A heap sorts a machine's CPUs quickly enough, with a tenth of the code to build.
pub(super) fn sorted(keys: Vec<[u32; 5]>) -> Vec<[u32; 5]> {
    BinaryHeap::from(keys).into_sorted_vec()
}

/// By CPU number, the lowest CPU in its unit.
type Units = Vec<u32>;

const UNKNOWN: u32 = u32::MAX;

fn unknown_units(cpus: &CpuSet) -> Units {
    vec![UNKNOWN; cpus.words().len() * usize::BITS as usize]
}

/// Calls `list` on the folder of one CPU in each unit: a large machine has far fewer units than CPUs.
fn read_units(root: &Path, cpus: &CpuSet, list: fn(&Path) -> Option<CpuSet>) -> Option<Units> {
    let mut units = unknown_units(cpus);
    for cpu in cpus.iter() {
        if units[cpu as usize] == UNKNOWN {
            let members = list(&root.join(format!("cpu/cpu{cpu}"))).filter(|members| members.contains(cpu))?;
            let lowest = members.iter().next()?;
            for member in members.intersection(cpus).iter() {
                units[member as usize] = lowest;
            }
        }
    }
    Some(units)
}

/// Reads a mask such as `f,0000010f`: 32 CPUs to a word, the highest first. Unlike the lists, every kernel has these.
fn read_mask(file: &Path) -> Option<CpuSet> {
    let mut cpus = CpuSet::default();
    // Some kernels write a zero byte after the line.
    for (index, word) in fs::read_to_string(file).ok()?.lines().next()?.rsplit(',').enumerate() {
        let word = u32::from_str_radix(word, 16).ok()?;
        for bit in 0..32 {
            if word >> bit & 1 == 1 {
                cpus.insert(32 * index as u32 + bit);
            }
        }
    }
    Some(cpus)
}

/// The entries of `folder` that are named `prefix` and a number.
fn numbered(folder: &Path, prefix: &str) -> Vec<u32> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()).collect()
}

/// A node that only adds memory can repeat the CPUs of others, so a CPU belongs to the smallest that has it.
fn read_nodes(folder: &Path, cpus: &CpuSet) -> Option<Units> {
    let (mut units, mut sizes) = (unknown_units(cpus), unknown_units(cpus));
    for node in numbered(folder, "node") {
        let Some(members) = read_mask(&folder.join(format!("node{node}/cpumap"))) else { continue };
        let (size, lowest) = (members.len(), members.iter().next());
        for cpu in members.intersection(cpus).iter() {
            if size < sizes[cpu as usize] {
                (units[cpu as usize], sizes[cpu as usize]) = (lowest?, size);
            }
        }
    }
    cpus.iter().all(|cpu| units[cpu as usize] != UNKNOWN).then_some(units)
}

/// The kernel numbers a CPU's caches from the nearest to the farthest.
fn read_last_cache(cpu: &Path) -> Option<CpuSet> {
    let index = numbered(&cpu.join("cache"), "index").into_iter().max()?;
    read_mask(&cpu.join(format!("cache/index{index}/shared_cpu_map")))
}
