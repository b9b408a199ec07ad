//! Large machines, as sysfs trees. They are synthetic: written from each design's shape and from the usual ways that
//! firmware numbers CPUs, not recorded on the hardware.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{CpuSet, Topology};

/// Each field but the first gives a CPU's unit of that kind.
pub(crate) struct Machine {
    pub cpus: u32,
    pub socket: fn(u32) -> u32,
    pub node: fn(u32) -> u32,
    pub cache: fn(u32) -> u32,
    pub core: fn(u32) -> u32,
}

/// Like two AMD EPYC 7763 with four nodes each: 64 cores a socket, 8 to a cache, second threads from CPU 128 on.
pub(crate) const EPYC: Machine =
    Machine { cpus: 256, socket: |n| n % 128 / 64, node: |n| n % 128 / 16, cache: |n| n % 128 / 8, core: |n| n % 128 };

/// Like two 24-core Xeons whose CPU numbers alternate between sockets, with each socket's cache over two nodes.
pub(crate) const XEON: Machine =
    Machine { cpus: 96, socket: |n| n % 2, node: |n| n % 4, cache: |n| n % 2, core: |n| n % 48 };

/// Like a 16-socket IBM Power: 15 cores a socket, each with 8 consecutive threads. It outgrows `cpu_set_t`.
pub(crate) const POWER: Machine =
    Machine { cpus: 1920, socket: |n| n / 120, node: |n| n / 120, cache: |n| n / 8, core: |n| n / 8 };

/// Like an Intel Core i9-12900K: 8 cores with two threads, then 8 with one.
pub(crate) const HYBRID: Machine =
    Machine { cpus: 24, socket: |_| 0, node: |_| 0, cache: |_| 0, core: |n| if n < 16 { n / 2 } else { n } };

/// Small enough to list: 2 sockets of 2 cores, with second threads from CPU 4 on.
const SMALL: Machine =
    Machine { cpus: 8, socket: |n| n % 4 / 2, node: |n| n % 4 / 2, cache: |n| n % 4 / 2, core: |n| n % 4 };

/// The topology of all of [`SMALL`], in the shape of [`Topology::of`].
pub(crate) fn small(cpus: &CpuSet) -> Topology {
    static WHOLE: LazyLock<Topology> = LazyLock::new(|| Topology::read(&SMALL.write().0, &SMALL.all()));
    if *cpus == SMALL.all() { WHOLE.clone() } else { Topology::read(&SMALL.write().0, cpus) }
}

/// A folder that is removed when this is dropped.
pub(crate) struct FakeSysfs(pub PathBuf);

impl FakeSysfs {
    pub(crate) fn create() -> Self {
        static TREES: AtomicU32 = AtomicU32::new(0);
        let name = format!("omp-tree-{}-{}", std::process::id(), TREES.fetch_add(1, Relaxed));
        let root = std::env::temp_dir().join(name);
        fs::create_dir(&root).unwrap();
        Self(root)
    }

    /// Writes `text` and a line end to `file`, making its folders.
    pub(crate) fn write(&self, file: &str, text: impl Display) {
        let file = self.0.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("{text}\n")).unwrap();
    }
}

impl Drop for FakeSysfs {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

impl Machine {
    pub(crate) fn all(&self) -> CpuSet {
        (0..self.cpus).collect()
    }

    pub(crate) fn sharing(&self, unit: fn(u32) -> u32, cpu: u32) -> CpuSet {
        (0..self.cpus).filter(|&other| unit(other) == unit(cpu)).collect()
    }

    pub(crate) fn write(&self) -> FakeSysfs {
        let tree = FakeSysfs::create();
        for cpu in 0..self.cpus {
            let write = |file: &str, unit| tree.write(file, as_mask(&self.sharing(unit, cpu)));
            write(&format!("cpu/cpu{cpu}/topology/core_siblings"), self.socket);
            write(&format!("cpu/cpu{cpu}/topology/thread_siblings"), self.core);
            write(&format!("cpu/cpu{cpu}/cache/index2/shared_cpu_map"), self.core);
            write(&format!("cpu/cpu{cpu}/cache/index3/shared_cpu_map"), self.cache);
            write(&format!("node/node{}/cpumap", (self.node)(cpu)), self.node);
        }
        tree
    }
}

fn as_mask(cpus: &CpuSet) -> String {
    let mut words = vec![0u32; cpus.iter().last().unwrap() as usize / 32 + 1];
    cpus.iter().for_each(|cpu| words[cpu as usize / 32] |= 1 << (cpu % 32));
    words.iter().rev().map(|word| format!("{word:08x}")).collect::<Vec<_>>().join(",")
}
