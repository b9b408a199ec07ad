//! Looks into a running process, through the debugger library.
//!
//! | Module | Its job |
//! |---|---|
//! | `pause` | Stops its threads |
//! | `snapshot` | Copies the runtime's records |
//! | `waits`, `findings` | Who waits for whom, and which waits can never end |
//! | `frames` | Turns stacks into source lines, and shares them among tasks |
//! | `text`, `json` | Print the result |
#![forbid(unsafe_code)]

mod findings;
mod frames;
mod json;
mod pause;
mod snapshot;
mod text;
mod waits;

use std::collections::HashMap;
use std::time::Duration;

use findings::Finding;
use ompd::Target;
use pause::Pause;
use snapshot::Snapshot;
use waits::Wait;

use crate::libraries::is_openmp_runtime;
use crate::remote::images::Images;
use crate::remote::process::{self, Pages, Process};
use crate::remote::unwind::{Registers, Unwinder};

/// A thread that has just got what it waited for looks stuck for an instant. A finding must outlast this many looks.
const LOOKS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

/// More than fit in a usual stack.
const MOST_FRAMES: usize = 1 << 20;

/// All that is known of a process.
#[derive(Default)]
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
    /// Those of its descendants that have used OpenMP.
    descendants: Vec<Report>,
    /// Why others of them could not be read.
    unread: Vec<String>,
}

/// Looks at a process and its descendants, since the id that a user has is often a script's or a launcher's.
/// The error is a message.
pub fn family(pid: i32) -> Result<Report, String> {
    let (mut descendants, mut unread) = (Vec::new(), Vec::new());
    for descendant in process::with_descendants(pid).into_iter().skip(1) {
        match one(descendant) {
            Ok(report) => descendants.push(report),
            Err(Refusal::Unreadable(cause)) if !process::has_ended(descendant) => unread.push(cause),
            Err(_) => {}
        }
    }
    let own = match one(pid) {
        Ok(report) => report,
        Err(Refusal::NoRuntime(name)) if !descendants.is_empty() => Report { pid, name, ..Report::default() },
        Err(Refusal::NoRuntime(name)) => {
            let own = format!("process {pid} ({name}) has loaded no OpenMP runtime");
            return Err(unread.first().map_or(own.clone(), |cause| format!("{own}. Of its descendants, {cause}")));
        }
        Err(Refusal::Unreadable(cause)) => return Err(cause),
    };
    descendants.retain(|report| !report.snapshot.threads.is_empty());
    Ok(Report { descendants, unread, ..own })
}

enum Refusal {
    /// With the process's name.
    NoRuntime(String),
    Unreadable(String),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::Unreadable(cause)
    }
}

/// Pauses the process for as long as it takes to copy what is needed.
fn one(pid: i32) -> Result<Report, Refusal> {
    let process = Process::open(pid)?;
    let images = Images::of(&process)?;
    let runtimes = images.runtimes(&process);
    if runtimes.is_empty() {
        return Err(match images.iter().find(|image| is_openmp_runtime(image.path.as_os_str())) {
            Some(other) => Refusal::Unreadable(format!(
                "process {pid} uses another OpenMP runtime, {:?}. To inspect a program, start it with `omp run`",
                other.path
            )),
            None => Refusal::NoRuntime(process.name()),
        });
    }
    // Under `omp run` every shell and launcher has the runtime loaded. There is no need to stop those.
    let memory = Pages::new(&process);
    if runtimes.iter().all(|&at| Target::new(&memory, at).is_ok_and(|target| target.threads().next().is_none())) {
        let other_threads = process::thread_ids(pid).unwrap_or_default().len();
        return Ok(Report { pid, name: process.name(), other_threads, ..Report::default() });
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
    let mut unwinder = Unwinder::new(MOST_FRAMES);
    for thread in &mut snapshot.threads {
        if let Some(stopped) = pause.thread(thread.lwp) {
            thread.lwp = stopped.tid;
            let stack = |all| unwinder.stack(process, images, Registers::of(&all), &|at| memory.word(at));
            thread.stack = stopped.registers().map(stack).unwrap_or_default();
        }
    }
    let (other_threads, is_complete) = (pause.len().saturating_sub(snapshot.threads.len()), pause.is_complete());
    drop(pause);
    let waits = waits::of(&snapshot);
    let (pid, name, findings) = (process.pid, process.name(), findings::of(&snapshot, &waits));
    Ok((Report { pid, name, other_threads, snapshot, waits, findings, ..Report::default() }, is_complete))
}
