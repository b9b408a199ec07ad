//! What the samples say: where the serial time goes, and the call trees for the flame graph.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::execs::{Execs, ProgramId};
use super::naming::{Name, function_of, is_mpi};
use super::progress::Progress;
use super::sampler::log::{Entry, Frame, Phase, SAMPLES_FILE};
use super::units::share;
use super::{Process, journal};
use crate::symbols::{Owner, Place, Symbols, brief, is_interpreter};

/// By this share the samples' time may fall short of the true one.
const CHANCE: f64 = 0.1;

/// Less time than this is an error of rounding.
const SHORTEST: u64 = 1000;

/// The file of samples, with equal stacks added up.
#[derive(Default)]
pub struct Log {
    frames: Vec<Frame>,
    processes: HashMap<ProgramId, Sampled>,
    pub refusals: Vec<String>,
}

#[derive(Default)]
struct Sampled {
    last_time: u64,
    stacks: HashMap<Stack, Weights>,
}

#[derive(PartialEq, Eq, Hash)]
struct Stack {
    is_python: bool,
    phase: Phase,
    frames: Vec<u32>,
}

#[derive(Default)]
struct Weights {
    all: u64,
    serial: u64,
}

/// Where time outside regions goes.
#[derive(Clone)]
pub struct Serial {
    pub name: Name,
    pub is_mpi: bool,
    pub time: u64,
}

impl Serial {
    pub fn is_named(&self) -> bool {
        self.name.place.function.is_some()
    }

    pub fn is_outside_python(&self) -> bool {
        self.name == outside_python()
    }

    /// Its function, or else the file that it is in.
    pub fn function(&self) -> String {
        match self.name.place.module.file_name() {
            _ if self.is_named() => self.name.function().into(),
            Some(file) => format!("({})", file.display()),
            None => "(unknown)".into(),
        }
    }

    /// What a sentence calls it.
    pub fn phrase(&self) -> String {
        let line = self.name.place.line.as_ref().map(|_| format!(" at {}", self.name.place));
        format!("`{}`{}{}", brief(&self.function()), line.unwrap_or_default(), self.name.detail())
    }
}

/// Calls, with the time under each.
#[derive(Default)]
pub struct Tree {
    /// The first is the root. A parent comes before its children.
    pub nodes: Vec<Node>,
}

#[derive(Default)]
pub struct Node {
    pub time: u64,
    /// By function, and by its file or line.
    pub children: HashMap<(String, String), usize>,
}

#[derive(Default)]
pub struct Samples {
    /// The longest first.
    pub serial: Vec<Serial>,
    pub native: Tree,
    pub python: Tree,
    pub refusals: Vec<String>,
}

impl Log {
    pub fn read(records: &Path, execs: &Execs) -> Self {
        let mut log = Self::default();
        for entry in journal::read(&records.join(SAMPLES_FILE)) {
            match entry {
                Entry::Frame(frame) => log.frames.push(frame),
                Entry::Refusal(sentence) => log.refusals.push(sentence),
                Entry::Sample(sample) => {
                    let process = log.processes.entry(execs.program_at(sample.process, sample.time)).or_default();
                    process.last_time = sample.time;
                    let stack = Stack { is_python: sample.is_python, phase: sample.phase, frames: sample.frames };
                    let weights = process.stacks.entry(stack).or_default();
                    weights.all = weights.all.saturating_add(sample.weight);
                    weights.serial = weights.serial.saturating_add(sample.serial_weight);
                }
            }
        }
        log
    }

    /// When the process was last seen alive.
    pub fn last_time(&self, id: ProgramId) -> Option<u64> {
        self.processes.get(&id).map(|process| process.last_time)
    }

    /// Also gives each of `processes` its time in MPI.
    pub fn analyse(mut self, processes: &mut [Process], symbols: &mut Symbols, progress: &mut Progress) -> Samples {
        let mut samples = Samples { refusals: self.refusals, ..Samples::default() };
        let (mut known, mut serial) = (HashMap::new(), HashMap::new());
        for process in processes {
            let Some(sampled) = self.processes.remove(&process.id) else { continue };
            let (mut native, mut python) = (Shares::default(), PythonShares::default());
            for (stack, weights) in sampled.stacks {
                let mut calls = Vec::new();
                for &number in &stack.frames {
                    progress.at("address", known.len(), self.frames.len());
                    let places = || places_of(self.frames.get(number as usize), symbols);
                    calls.extend_from_slice(known.entry(number).or_insert_with(places));
                }
                if stack.is_python {
                    samples.python.add(calls.iter().rev().map(python_label), weights.all);
                    python.add(&calls, stack.phase, &weights);
                } else {
                    samples.native.add(native_labels(&calls), weights.all);
                    if stack.phase == Phase::Serial || process.parallel == 0 || is_outside_regions(&calls, stack.phase)
                    {
                        *native.entry((Name::of_native(&calls), calls.iter().any(is_mpi))).or_default() +=
                            weights.serial;
                    }
                }
            }
            let outside = process.outside_regions();
            let (mpi, other): (Shares, Shares) =
                scaled(native, outside).into_iter().partition(|((_, is_mpi), _)| *is_mpi);
            process.mpi = mpi.values().sum();
            // A program that only starts an interpreter now and then is better told by its native functions.
            let python = python.serial(process);
            let outside_python = (outside_python(), false);
            let in_python = python.iter().filter(|(key, _)| **key != outside_python).map(|(_, time)| time).sum::<u64>();
            let is_python =
                in_python > 0 && !process.regions_by_python_line.is_empty() || 2 * in_python > process.serial();
            let other = if is_python { scaled(python, process.serial()) } else { other };
            mpi.into_iter().chain(other).for_each(|(key, time)| *serial.entry(key).or_default() += time);
        }
        samples.serial = serial.into_iter().map(|((name, is_mpi), time)| Serial { name, is_mpi, time }).collect();
        let is_any_known = samples.serial.iter().any(|serial| serial.name != Name::default());
        samples.serial.retain(|serial| is_any_known && serial.time >= SHORTEST);
        samples.serial.sort_by_key(|serial| Reverse(serial.time));
        samples
    }
}

/// The time of each name, and whether that is in MPI.
type Shares = HashMap<(Name, bool), u64>;

/// The records give the total. What the samples lack of it by more than chance has no name.
fn scaled(mut shares: Shares, total: u64) -> Shares {
    let sum = shares.values().sum::<u64>();
    let explained = if share(sum, total) < 1.0 - CHANCE { sum } else { total };
    shares.values_mut().for_each(|time| *time = (share(*time, sum) * explained as f64) as u64);
    *shares.entry(Default::default()).or_default() += total - explained;
    shares
}

fn places_of(frame: Option<&Frame>, symbols: &mut Symbols) -> Vec<Place> {
    match frame {
        Some(Frame::Native(file, offset)) => symbols.calls_in_file(file.as_ref(), *offset),
        Some(Frame::Python(frame)) => vec![frame.into()],
        _ => vec![Place::default()],
    }
}

/// Where the phase changes faster than it can be read, the stack tells: a region's body is called by the runtime.
/// One that breaks off in generated code tells nothing.
fn is_outside_regions(calls: &[Place], phase: Phase) -> bool {
    // A routine such as `omp_get_wtime` opens no region.
    let is_routine =
        |call: &Place| call.function.as_ref().is_some_and(|name| name.starts_with("omp_") && !name.contains("::"));
    let outermost = calls.iter().rfind(|call| call.owner() == Owner::Runtime);
    phase == Phase::Mixed
        && outermost.is_none_or(is_routine)
        && calls.iter().all(|call| !call.module.as_os_str().is_empty())
}

/// For each line, the time of its samples: in all, and without those that are known to lie in regions.
#[derive(Default)]
struct PythonShares(HashMap<Name, (u64, u64)>);

impl PythonShares {
    fn add(&mut self, calls: &[Place], phase: Phase, weights: &Weights) {
        let (all, at_most) = self.0.entry(Name::of_python(calls).unwrap_or_else(outside_python)).or_default();
        *all += weights.all;
        *at_most += if phase == Phase::Parallel { 0 } else { weights.serial };
    }

    /// Python's stack does not show whether a region is open. But each line's time in regions is known exactly.
    fn serial(self, process: &Process) -> Shares {
        let serial = |(name, (all, at_most)): (Name, (u64, u64))| {
            let in_regions = process.regions_by_python_line.get(&name).copied().unwrap_or(0);
            ((name, false), all.saturating_sub(in_regions).min(at_most))
        };
        self.0.into_iter().map(serial).collect()
    }
}

/// Stands for an interpreter with no call under way, as while it frees its modules at the end.
pub fn outside_python() -> Name {
    Name { place: Place { function: Some("<outside Python>".into()), ..Place::default() }, ..Name::default() }
}

fn python_label(call: &Place) -> (String, String) {
    (call.function.clone().unwrap_or_default(), call.to_string())
}

/// The outermost first. A run of frames of the runtime, of the interpreter or with no names counts as one.
fn native_labels(calls: &[Place]) -> Vec<(String, String)> {
    let label = |call: &Place| {
        let file = call.module.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = match function_of(call) {
            _ if call.owner() == Owner::Runtime => "(OpenMP runtime)".into(),
            _ if is_interpreter(&call.module) => "(Python)".into(),
            None if file.is_empty() => "(generated code)".into(),
            None => format!("({file})"),
            Some(function) => function,
        };
        (name, file)
    };
    // What starts a program or a thread says nothing.
    let outermost = calls.iter().rposition(|call| call.owner() != Owner::System || is_interpreter(&call.module));
    let mut labels: Vec<_> =
        calls[..outermost.map_or(calls.len(), |index| index + 1)].iter().rev().map(label).collect();
    labels.dedup();
    if labels.is_empty() { vec![("(not sampled)".into(), String::new())] } else { labels }
}

impl Tree {
    fn add(&mut self, labels: impl IntoIterator<Item = (String, String)>, time: u64) {
        self.nodes.resize_with(self.nodes.len().max(1), Node::default);
        let mut node = 0;
        self.nodes[node].time += time;
        for label in labels {
            let next = self.nodes.len();
            node = *self.nodes[node].children.entry(label).or_insert(next);
            self.nodes.resize_with(next.max(node + 1), Node::default);
            self.nodes[node].time += time;
        }
    }
}
