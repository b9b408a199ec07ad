//! Divides a process's life among the programs that it has been. Each of their records counts from its creation.

use std::collections::HashMap;
use std::path::Path;

use omp_profile::record::{ProcessRecord, Snapshot};

use super::folder::process_files;
use super::run::Run;

/// The process's id, and the tick at which it was created.
pub type ProcessId = (u32, u64);
/// The same, and how many of its records came before this one.
pub type ProgramId = (u32, u64, usize);

/// For each process, the times at which one of its records gave way to the next.
#[derive(Default)]
pub struct Execs(HashMap<ProcessId, Vec<u64>>);

impl Execs {
    pub fn read(folder: &Path, run: &Run) -> Self {
        let mut records: HashMap<ProcessId, Vec<(u64, Option<u64>)>> = HashMap::new();
        for file in process_files(folder) {
            if let Ok(record) = Snapshot::<ProcessRecord>::open(&file) {
                let times = (created(&file), run.closing_of(&file));
                records.entry((record.pid, record.start_ticks)).or_default().push(times);
            }
        }
        let changes = |(id, mut records): (ProcessId, Vec<(u64, Option<u64>)>)| {
            records.sort();
            // `omp` may have noticed the closing late.
            let change = |&[(_, closed), (next, _)]: &[(u64, Option<u64>); 2]| closed.unwrap_or(next).min(next);
            (id, records.array_windows().map(change).collect())
        };
        Self(records.into_iter().map(changes).collect())
    }

    fn changes(&self, id: ProcessId) -> &[u64] {
        self.0.get(&id).map_or(&[], Vec::as_slice)
    }

    /// What the process was at `time`.
    pub fn program_at(&self, id: ProcessId, time: u64) -> ProgramId {
        (id.0, id.1, self.changes(id).partition_point(|&change| change <= time))
    }

    /// Also says when it took over from an earlier one, and when it gave way to a later.
    pub fn program_of(&self, file: &Path, record: &ProcessRecord) -> (ProgramId, Option<u64>, Option<u64>) {
        let id = (record.pid, record.start_ticks);
        let (program, changes) = (self.program_at(id, created(file)), self.changes(id));
        (program, changes[..program.2].last().copied(), changes.get(program.2).copied())
    }
}

/// A record is named `PID-TIME`.
fn created(file: &Path) -> u64 {
    file.file_stem().and_then(|name| name.to_str()?.split_once('-')?.1.parse().ok()).unwrap_or(0)
}
