//! Looks into a running process, through the debugger library.
//!
//! | Module | Its job |
//! |---|---|
//! | `process`, `images` | The process's threads and memory, and the files that it has loaded |
//! | `pause`, `unwind` | Stop its threads, and read their stacks |
//! | `snapshot` | Copies the runtime's records |
//! | `waits`, `findings` | Who waits for whom, and which waits can never end |
//! | `frames` | Turns stacks into source lines, and shares them among tasks |
//! | `text`, `json` | Print the result |
#![forbid(unsafe_code)]

mod findings;
mod frames;
mod images;
mod json;
mod pause;
mod process;
mod snapshot;
mod text;
mod unwind;
mod waits;

use std::collections::HashMap;
use std::time::Duration;

use findings::Finding;
use images::Images;
use ompd::Target;
use pause::Pause;
use process::{Pages, Process};
use snapshot::Snapshot;
use waits::Wait;

use crate::libraries::is_openmp_runtime;

/// A thread that has just got what it waited for looks stuck for an instant. A finding must outlast this many looks.
const LOOKS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

/// All that is known of a process.
pub struct Report {
    pid: i32,
    name: String,
    /// How many of its threads have never used OpenMP.
    other_threads: usize,
    snapshot: Snapshot,
    /// One for each thread.
    waits: Vec<Wait>,
    findings: Vec<Finding>,
    /// The variables that hold the locks which threads wait for, by address.
    lock_names: HashMap<u64, String>,
}

/// Pauses the process for as long as it takes to copy what is needed. The error is a message.
pub fn process(pid: i32) -> Result<Report, String> {
    let process = Process::open(pid)?;
    let images = Images::of(&process)?;
    let runtimes = images.runtimes(&process);
    if runtimes.is_empty() {
        return Err(match images.iter().find(|image| is_openmp_runtime(image.path.as_os_str())) {
            Some(other) => format!(
                "process {pid} uses another OpenMP runtime, {:?}. To inspect a program, start it with `omp run`",
                other.path
            ),
            None => format!("process {pid} ({}) has loaded no OpenMP runtime", process.name()),
        });
    }
    let (mut report, mut is_complete) = look(&process, &images, &runtimes)?;
    for _ in 1..LOOKS {
        if report.findings.is_empty() || !is_complete {
            break;
        }
        std::thread::sleep(BETWEEN_LOOKS);
        let earlier = report.findings;
        (report, is_complete) = look(&process, &images, &runtimes)?;
        report.findings.retain(|finding| earlier.contains(finding));
    }
    frames::assign(&mut report.snapshot, &process, &images);
    let locks = report.waits.iter().filter_map(Wait::lock);
    report.lock_names = images.variables(&process, locks.collect());
    Ok(report)
}

/// Also returns whether every thread stopped. One that did not cannot be paused again.
fn look(process: &Process, images: &Images, runtimes: &[u64]) -> Result<(Report, bool), String> {
    let pause = Pause::new(process)?;
    let (memory, mut snapshot) = (Pages::new(process), Snapshot::default());
    for &address in runtimes {
        Target::new(&memory, address)
            .and_then(|target| snapshot.add(&target))
            .map_err(|cause| format!("cannot inspect process {}: {cause}", process.pid))?;
    }
    let mut unwinder = unwind::Unwinder::new(&memory, images);
    for thread in &mut snapshot.threads {
        if let Some(stopped) = pause.thread(thread.lwp) {
            thread.lwp = stopped.tid;
            thread.stack = stopped.registers().map(|registers| unwinder.stack(&registers)).unwrap_or_default();
        }
    }
    let (other_threads, is_complete) = (pause.len().saturating_sub(snapshot.threads.len()), pause.is_complete());
    drop(pause);
    let waits = waits::of(&snapshot);
    let (pid, name, findings) = (process.pid, process.name(), findings::of(&snapshot, &waits));
    Ok((Report { pid, name, other_threads, snapshot, waits, findings, lock_names: HashMap::new() }, is_complete))
}
