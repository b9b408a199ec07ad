//! Samples the call stacks of the program's threads from outside it. It sends no signal and stops no thread.
//!
//! | Module | Its job |
//! |---|---|
//! | `subject` | One process: which threads to look at, and what they are doing |
//! | `running` | The stack of a thread that is on a CPU, which only the kernel can take |
//! | [`log`] | The file of samples |

pub mod log;
mod running;
mod subject;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use omp_profile::now;
use omp_profile::record::{ProcessRecord, Snapshot};

use self::log::Log;
use self::subject::Subject;
use super::folder::process_files;
use crate::remote::process;

/// The time between samples at first. It grows by as much after each `ROUNDS_PER_STEP`, to keep the file small.
const PERIOD: u64 = 10_000_000;
const ROUNDS_PER_STEP: u64 = 2000;
/// A sample takes a CPU from the program only while that uses them all. Amid short regions it comes this many times more rarely.
const SLOWER_IN_REGIONS: u64 = 4;
/// How often it looks for new processes and threads. At first it looks more often, since scripts start them then.
const SEARCH_PERIOD: u64 = 100_000_000;
/// The nanoseconds of CPU time that it may use at once, and how many of the run's earn it another.
const ALLOWANCE: u64 = 500_000_000;
const EARNED_EVERY: u64 = 50;
const MOST_PROCESSES: usize = 128;

pub struct Sampler {
    root: i32,
    records: PathBuf,
    /// When to start on a process that has yet to make a record, which would know.
    from: u64,
    subjects: BTreeMap<i32, Subject>,
    /// The records that have been given to their subjects.
    known: HashSet<PathBuf>,
    log: Log,
    rounds: u64,
    last_round: u64,
    next_round: u64,
    next_search: u64,
    /// Until this time it has spent what it has earned.
    spent_until: u64,
}

impl Sampler {
    /// Samples `root` and its descendants, whose records are in `records`.
    pub fn new(root: i32, records: &Path, from: u64) -> io::Result<Self> {
        let start = now();
        Ok(Self {
            root,
            records: records.into(),
            from,
            subjects: BTreeMap::new(),
            known: HashSet::new(),
            log: Log::create(records)?,
            rounds: 0,
            last_round: start,
            next_round: start + PERIOD,
            next_search: 0,
            spent_until: 0,
        })
    }

    /// Takes the samples that are due, and says how long it is until the next.
    pub fn work(&mut self) -> Duration {
        let start = now();
        if start >= self.next_round {
            let before = cpu_time();
            let is_busy = self.round(start);
            let debt = self.spent_until.max(start.saturating_sub(ALLOWANCE * EARNED_EVERY));
            self.spent_until = debt + cpu_time().saturating_sub(before) * EARNED_EVERY;
            // A fixed period could keep step with the program's own.
            let period = PERIOD * (1 + self.rounds / ROUNDS_PER_STEP) * if is_busy { SLOWER_IN_REGIONS } else { 1 };
            self.next_round = self.spent_until.max(now() + fastrand::u64(period / 2..period * 3 / 2));
        }
        Duration::from_nanos(self.next_round.saturating_sub(now()))
    }

    /// Returns whether a process has lately been in short regions nearly all the time.
    fn round(&mut self, time: u64) -> bool {
        let is_search = time >= self.next_search;
        if is_search {
            self.next_search = time + SEARCH_PERIOD.min(self.rounds * PERIOD / 10);
            self.find_processes();
        }
        self.find_records(is_search);
        let weight = time - std::mem::replace(&mut self.last_round, time);
        let (mut has_sampled, mut is_busy) = (false, false);
        for subject in self.subjects.values_mut() {
            if subject.is_paused(time, self.from) {
                subject.prepare(time);
                continue;
            }
            subject.sample(time, weight, &mut self.log);
            has_sampled = true;
            is_busy |= subject.is_busy(time, weight);
        }
        self.rounds += u64::from(has_sampled);
        is_busy
    }

    fn find_processes(&mut self) {
        self.subjects.retain(|_, subject| subject.refresh());
        for pid in process::with_descendants(self.root) {
            if self.subjects.len() < MOST_PROCESSES && !self.subjects.contains_key(&pid) {
                self.subjects.extend(Subject::new(pid, &mut self.log).map(|subject| (pid, subject)));
            }
        }
    }

    /// `is_search` if it has just looked for processes.
    fn find_records(&mut self, is_search: bool) {
        for file in process_files(&self.records).filter(|file| !self.known.contains(file)).collect::<Vec<_>>() {
            let Ok(record) = Snapshot::<ProcessRecord>::open(&file) else { continue };
            let pid = record.pid as i32;
            // A new record may be unfinished, or be that of a process which has yet to be found.
            if let Some(subject) = self.subjects.get_mut(&pid).filter(|subject| subject.is_current()) {
                subject.offer_record(&file, record);
                self.known.insert(file);
            } else if pid != 0 && is_search {
                self.known.insert(file);
            }
        }
    }
}

fn cpu_time() -> u64 {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(0, |time| Duration::from(time).as_nanos() as u64)
}
