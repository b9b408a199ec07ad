//! How CPUs are grouped into cores, caches, NUMA domains and sockets.

use std::collections::HashMap;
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
            let unit = |units: &Option<Units>, otherwise| units.as_ref().map_or(otherwise, |units| units[&cpu]);
            let socket = sockets[&cpu];
            [socket, unit(&nodes, socket), unit(&caches, socket), unit(&cores, cpu), cpu]
        };
        let mut cpus: Vec<Cpu> = cpus.iter().map(describe).collect();
        cpus.sort_unstable();
        Self { cpus }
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
        let mut parents = vec![HashMap::new(); self.cpus().max().map_or(0, |last| last as usize + 1)];
        let rank = |cpu: &Cpu| {
            let siblings = &mut parents[parent.map_or(0, |parent| cpu[parent as usize] as usize)];
            let next = siblings.len() as u32;
            *siblings.entry(cpu[level as usize]).or_insert(next)
        };
        self.cpus.iter().map(rank).collect()
    }
}

/// Maps each CPU to the lowest CPU in its unit.
type Units = HashMap<u32, u32>;

/// Calls `list` on the folder of one CPU in each unit: a large machine has far fewer units than CPUs.
fn read_units(root: &Path, cpus: &CpuSet, list: fn(&Path) -> Option<CpuSet>) -> Option<Units> {
    let mut units = Units::new();
    for cpu in cpus.iter() {
        if !units.contains_key(&cpu) {
            let members = list(&root.join(format!("cpu/cpu{cpu}"))).filter(|members| members.contains(cpu))?;
            let lowest = members.iter().next()?;
            units.extend(members.iter().map(|member| (member, lowest)));
        }
    }
    Some(units)
}

/// Reads a mask such as `f,0000010f`: 32 CPUs to a word, the highest first. Unlike the lists, every kernel has these.
fn read_mask(file: &Path) -> Option<CpuSet> {
    let mut cpus = CpuSet::default();
    // Some kernels write a zero byte after the line.
    for (word, first) in fs::read_to_string(file).ok()?.lines().next()?.rsplit(',').zip((0..).step_by(32)) {
        let word = u32::from_str_radix(word, 16).ok()?;
        (0..32).filter(|bit| word >> bit & 1 == 1).for_each(|bit| cpus.insert(first + bit));
    }
    Some(cpus)
}

/// The entries of `folder` that are named `prefix` and a number.
fn numbered(folder: &Path, prefix: &str) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(move |entry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok())
}

/// A node that only adds memory can repeat the CPUs of others, so a CPU belongs to the smallest that has it.
fn read_nodes(folder: &Path, cpus: &CpuSet) -> Option<Units> {
    let mask = |node| read_mask(&folder.join(format!("node{node}/cpumap")));
    let nodes: Vec<_> = numbered(folder, "node").filter_map(mask).collect();
    let mut units = Units::new();
    for cpu in cpus.iter() {
        let smallest = nodes.iter().filter(|node| node.contains(cpu)).min_by_key(|node| node.len())?;
        units.insert(cpu, smallest.iter().next()?);
    }
    Some(units)
}

/// The kernel numbers a CPU's caches from the nearest to the farthest.
fn read_last_cache(cpu: &Path) -> Option<CpuSet> {
    let index = numbered(&cpu.join("cache"), "index").max()?;
    read_mask(&cpu.join(format!("cache/index{index}/shared_cpu_map")))
}
