//! Turns each thread's stack into the program's own calls, and shares those among its tasks.
//!
//! The runtime's frames cut a stack into runs, and as a rule each run is the next task's. That fails where a task
//! has no run, as when clang calls a serialized region itself, but the calls are then still in their true order.

use std::collections::HashMap;
use std::ffi::OsStr;

use omp_ompt::ThreadState;

use super::images::Images;
use super::process::Process;
use super::snapshot::{Snapshot, Thread};
use crate::libraries::is_openmp_runtime;
use crate::symbols::{Place, Symbols, is_in_engine, is_in_rust_library};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Program,
    Runtime,
    /// The C library or Rust's, which either of the others may have called.
    System,
}

pub fn assign(snapshot: &mut Snapshot, process: &Process, images: &Images) {
    let (mut symbols, mut known) = (Symbols::default(), HashMap::new());
    let mut place_of = |address: u64| {
        let Some((image, segment)) = images.at(address).and_then(|image| Some((image, image.segment(address)?))) else {
            return Place { offset: address, ..Place::default() };
        };
        if is_openmp_runtime(image.path.as_os_str()) {
            // Its debug information is large, and would not be shown.
            return Place { module: image.path.clone(), ..Place::default() };
        }
        let place =
            symbols.in_file(&process.file(&image.path), address - segment.addresses.start + segment.file_offset);
        Place { module: image.path.clone(), ..place }
    };
    for thread in &mut snapshot.threads {
        let frames = thread.stack.iter().map(|&at| known.entry(at).or_insert_with(|| place_of(at)).clone());
        share(frames.map(|place| (owner(&place), place)).collect(), thread);
    }
}

fn owner(place: &Place) -> Owner {
    let module = place.module.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let function = place.function.as_deref().unwrap_or_default().trim_start_matches('<');
    let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    if is_openmp_runtime(place.module.as_os_str())
        || ["omp_core::", "omp_engine::"].iter().any(|name| function.starts_with(name))
        || is_in_engine(place)
    {
        Owner::Runtime
    } else if starts(module, &["libc.so", "libc-", "libpthread", "ld-", "[vdso]"])
        || starts(function, &["std::", "core::", "alloc::", "__rust", "parking_lot"])
        || is_in_rust_library(place)
        || function == "_start"
    {
        Owner::System
    } else {
        Owner::Program
    }
}

/// `frames` has the innermost first.
fn share(frames: Vec<(Owner, Place)>, thread: &mut Thread) {
    let is_working =
        matches!(thread.state, ThreadState::WorkSerial | ThreadState::WorkParallel | ThreadState::WorkFreeAgent);
    let last = thread.tasks.len().saturating_sub(1);
    let runs = frames.rsplit(|(owner, _)| *owner == Owner::Runtime);
    let runs = runs.filter(|run| run.iter().any(|(owner, _)| *owner == Owner::Program));
    // A free agent's implicit task has no code of its own under the tasks that it takes, nor has a member's that has ended.
    let is_bare = thread.tasks.first().is_some_and(|task| task.kind() == "implicit") && runs.clone().count() <= last;
    for (index, run) in runs.enumerate() {
        let Some(task) = thread.tasks.get_mut((index + usize::from(is_bare)).min(last)) else { return };
        let own = run.iter().rev().filter(|(owner, _)| *owner == Owner::Program);
        task.frames.extend(own.map(|(_, place)| place.clone()));
        // What the program has called in the C library tells why a thread that does not wait for OpenMP is stuck.
        if is_working && std::ptr::eq(run.as_ptr(), frames.as_ptr()) {
            let called = run.iter().take_while(|(owner, _)| *owner == Owner::System).last();
            task.frames.extend(called.map(|(_, place)| place.clone()));
        }
    }
    thread.tasks.iter_mut().for_each(|task| task.frames.reverse());
}
