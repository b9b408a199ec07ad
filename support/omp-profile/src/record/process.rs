//! Who a process is, and for how long it has had threads at work.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::mapped::Plain;
use super::{Key, Pauses, VERSION};
use crate::sys;

const MAGIC: [u8; 12] = *b"omp profile\n";

/// The version of the format in which the [`ProcessRecord`] in `file` was written, if it is one.
pub fn version_of(file: &Path) -> Option<u32> {
    let mut head = [0; MAGIC.len() + size_of::<u32>()];
    File::open(file).ok()?.read_exact(&mut head).ok()?;
    Some(u32::from_ne_bytes(head.strip_prefix(&MAGIC)?.try_into().ok()?))
}

/// What is recorded once for a process.
#[repr(C)]
pub struct ProcessRecord {
    /// Every version of the format starts with these two.
    magic: [u8; MAGIC.len()],
    version: u32,
    /// When it was created, or began to record.
    pub start: u64,
    /// When the runtime shut down; zero if it did not.
    pub end: u64,
    /// When the first of the open regions began, or else when the last region ended.
    pub last_change: u64,
    /// The region that began last.
    pub last_region: Key,
    /// The time in which some region was open, before `last_change`.
    parallel: u64,
    /// How many regions of several threads are open. A free agent at work in no region counts as one.
    open_regions: u32,
    /// How many of those are free agents.
    agents: u32,
    /// The size of the team that began last.
    last_team: u32,
    /// The size of its largest team, with the free agents that worked beside that.
    pub widest_team: u32,
    /// How many threads the open regions have between them.
    engaged: u32,
    /// The most that they have had.
    pub most_engaged: u32,
    /// How many processors it may use.
    pub processors: u32,
    /// Its id.
    pub pid: u32,
    /// Zero for none.
    rank_plus_one: u32,
    /// When the kernel created it, which tells it from a later process with its id.
    pub start_ticks: u64,
    /// The time that does not count.
    pub pauses: Pauses,
    /// A bit for each CPU that its first thread could run on.
    pub cpus: [u64; 16],
    name: [u8; 64],
    host: [u8; 64],
}

// SAFETY: it holds only integers.
unsafe impl Plain for ProcessRecord {}

impl ProcessRecord {
    pub(crate) fn describe_this_process(&mut self, processors: usize, start: u64, pauses: Pauses) {
        (self.start, self.pauses, self.cpus) = (pauses.recorded(start), pauses, sys::cpus());
        self.start_ticks = sys::start_ticks("self").unwrap_or(0);
        self.last_change = self.start;
        self.processors = processors as u32;
        self.pid = std::process::id();
        self.rank_plus_one = sys::rank().map_or(0, |rank| rank.wrapping_add(1));
        let name = fs::read("/proc/self/comm").unwrap_or_default();
        for (field, text) in [(&mut self.name, name.trim_ascii_end()), (&mut self.host, sys::host().as_bytes())] {
            field.iter_mut().zip(text).for_each(|(slot, &byte)| *slot = byte);
        }
        (self.version, self.magic) = (VERSION, MAGIC);
    }

    /// Its MPI rank.
    pub fn rank(&self) -> Option<u32> {
        self.rank_plus_one.checked_sub(1)
    }

    /// The name of its program.
    pub fn name(&self) -> String {
        text(&self.name)
    }

    /// The name of its machine.
    pub fn host(&self) -> String {
        text(&self.host)
    }

    /// Returns the length of the serial stretch that this region ends.
    pub(crate) fn begin_region(&mut self, key: Key, team_size: usize, now: u64) -> u64 {
        (self.last_region, self.last_team) = (key, team_size as u32);
        self.open(self.last_team, now)
    }

    /// Counts the threads that a region adds, or with a negative number those that it gives back.
    pub(crate) fn engage(&mut self, threads: i32) {
        self.engaged = self.engaged.saturating_add_signed(threads);
        self.most_engaged = self.most_engaged.max(self.engaged);
    }

    /// A free agent starts a task: one that a team waits for, or else a detached job. Returns a number for its
    /// thread, and the length of the serial stretch that it ends.
    pub(crate) fn begin_agent(&mut self, has_team: bool, now: u64) -> (u32, u64) {
        let team = if self.open_regions > self.agents { self.last_team } else { 1 };
        self.agents += 1;
        let threads = if has_team { team + self.agents } else { self.agents.max(2) };
        (threads - 1, self.open(threads, now))
    }

    pub(crate) fn end_agent(&mut self, now: u64) {
        self.agents = self.agents.saturating_sub(1);
        self.end_region(now);
    }

    fn open(&mut self, threads: u32, now: u64) -> u64 {
        self.widest_team = self.widest_team.max(threads);
        self.open_regions += 1;
        if self.open_regions == 1 { self.change(now) } else { 0 }
    }

    pub(crate) fn end_region(&mut self, now: u64) {
        if self.open_regions == 1 {
            self.parallel += self.change(now);
        }
        self.open_regions = self.open_regions.saturating_sub(1);
    }

    /// Threads read the clock before they take their turn here, so `now` can lie a little in the past.
    fn change(&mut self, now: u64) -> u64 {
        let elapsed = now.saturating_sub(self.last_change);
        self.last_change += elapsed;
        elapsed
    }

    /// Whether a region of several threads is open.
    pub fn is_in_region(&self) -> bool {
        self.open_regions > 0
    }

    /// The time before `end` in which a region of several threads was open.
    pub fn parallel_time(&self, end: u64) -> u64 {
        self.parallel + if self.is_in_region() { end.saturating_sub(self.last_change) } else { 0 }
    }
}

fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field).trim_end_matches('\0').into()
}
