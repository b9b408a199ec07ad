//! Turns each thread's stack into the program's own calls, and shares those among its tasks.
//!
//! The runtime's frames cut a stack into runs, and as a rule each run is the next task's. A task has none if its body has
//! ended or has left by a tail call, while the thread runs other tasks on top of it. Where clang calls a serialized
//! region itself two tasks share a run, but the calls are then still in their true order.

use std::collections::HashMap;

use omp_ompt::ThreadState;
use omp_profile::python::Interpreter;

use super::snapshot::{Snapshot, Task, Thread};
use crate::remote::images::Images;
use crate::remote::process::Process;
use crate::symbols::{Owner, Place, Symbols, is_interpreter};

/// A thread that runs can change its stack in Python while that is read.
const ATTEMPTS: usize = 10;

pub fn assign(snapshot: &mut Snapshot, process: &Process, images: &Images) {
    let (mut symbols, mut known) = (Symbols::default(), HashMap::new());
    let mut places_of = |address: u64| match images.locate(address) {
        Some((path, offset)) => {
            let calls = symbols.own_calls_in_file(&process.file(path), offset);
            calls.into_iter().map(|call| Place { module: path.into(), ..call }).collect()
        }
        None => vec![Place { offset: address, ..Place::default() }],
    };
    let has_python = images.iter().any(|image| is_interpreter(&image.path));
    let mut interpreter = has_python.then(|| Interpreter::of(process.pid)).flatten();
    let python = interpreter.as_mut().and_then(|it| (0..ATTEMPTS).find_map(|_| it.stacks())).unwrap_or_default();
    for thread in &mut snapshot.threads {
        let frames = thread.stack.iter().flat_map(|&at| known.entry(at).or_insert_with(|| places_of(at)).clone());
        share(frames.map(|place| (place.owner(), place)).collect(), thread);
        let own = python.iter().filter(|stack| stack.pthread == thread.pthread);
        thread.python = own.flat_map(|stack| &stack.frames).map(Place::from).collect();
    }
}

/// `frames` has the innermost first.
fn share(frames: Vec<(Owner, Place)>, thread: &mut Thread) {
    let is_working =
        matches!(thread.state, ThreadState::WorkSerial | ThreadState::WorkParallel | ThreadState::WorkFreeAgent);
    let runs = frames.rsplit(|(owner, _)| *owner == Owner::Runtime);
    let is_code = |(owner, place): &(Owner, Place)| *owner == Owner::Program || is_interpreter(&place.module);
    let runs = runs.filter(|run| run.iter().any(is_code));
    let owners = tasks_with_runs(&thread.tasks, runs.clone().count(), is_working);
    for (index, run) in runs.enumerate() {
        let Some(&task) = owners.get(index).or(owners.last()) else { return };
        let task = &mut thread.tasks[task];
        let own = run.iter().rev().filter(|(owner, _)| *owner == Owner::Program);
        task.frames.extend(own.map(|(_, place)| place.clone()));
        // What the program has called in the C library tells why a thread that does not wait for OpenMP is stuck.
        if is_working && std::ptr::eq(run.as_ptr(), frames.as_ptr()) {
            let called = run.iter().take_while(|frame| !is_code(frame)).last();
            task.frames.extend(called.map(|(_, place)| place.clone()));
        }
    }
    thread.tasks.iter_mut().for_each(|task| task.frames.reverse());
}

/// The positions of the tasks that have frames, given how many runs there are.
fn tasks_with_runs(tasks: &[Task], runs: usize, is_working: bool) -> Vec<usize> {
    let is_member = |index: usize| matches!(tasks[index].kind(), "implicit" | "initial");
    let suspended = (1..tasks.len()).filter(|&above| !is_member(above)).map(|above| above - 1);
    // The likeliest to have none are implicit tasks at the end of their region. A thread that waits may have left its
    // innermost task by a tail call, and then the others are not in doubt.
    let ended = suspended.clone().filter(|&index| tasks[index].kind() == "implicit");
    let by_tail_call = suspended.filter(|&index| !is_member(index) && is_working);
    let mut has_run = vec![true; tasks.len()];
    ended.chain(by_tail_call).take(tasks.len().saturating_sub(runs)).for_each(|index| has_run[index] = false);
    (0..tasks.len()).filter(|&index| has_run[index]).collect()
}
