//! A process that is sampled: its first thread, and those of its own that use OpenMP. Workers only do as these do.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use omp_profile::python::{Interpreter, Stack};
use omp_profile::record::{ProcessRecord, Snapshot, ThreadRecord};

use super::log::{Frame, Log, Phase, Sample};
use super::running::Timer;
use crate::remote::images::Images;
use crate::remote::process::{self, Pages, Process};
use crate::remote::unwind::{Registers, Unwinder};
use crate::symbols::is_interpreter;

const MOST_THREADS: usize = 16;
const MOST_FRAMES: usize = 512;
/// The least time between two readings of the process's mappings. Generated code is in none, however often it looks.
const BETWEEN_READINGS: u64 = 50_000_000;
/// From this share of its time in regions on, a process is busy.
const BUSY: f64 = 0.9;

pub struct Subject {
    id: (u32, u64),
    program: Program,
    records: Option<Records>,
    threads: BTreeMap<i32, Thread>,
    /// The time of the record's last change of phase, as of the last sample.
    last_change: Option<u64>,
    /// Its time in regions, as of the last sample.
    parallel: u64,
}

/// What an `exec` replaces.
struct Program {
    process: Process,
    images: Images,
    /// When to read the images again, if an address is in none.
    next_reading: Backoff,
    unwinder: Unwinder,
    /// The number in the log of each address.
    frames: HashMap<u64, u32>,
    interpreter: Option<Interpreter>,
    next_attempt: Backoff,
}

struct Records {
    folder: PathBuf,
    process: Snapshot<ProcessRecord>,
    threads: Vec<Snapshot<ThreadRecord>>,
}

struct Thread {
    timer: Option<Timer>,
    pthread: Option<u64>,
    /// The weights of the time for which it has run and the timer has not fired.
    owed: (u64, u64),
    /// The time for which its stack in Python could not be read.
    owed_in_python: u64,
    /// The outermost function of its last whole stack in Python, and of the last that was read.
    roots: [Option<(String, String)>; 2],
}

impl Thread {
    /// A stack that changes while it is read breaks off anywhere. A true change of its root is seen twice in a row.
    fn is_whole(&mut self, stack: &Stack) -> bool {
        let root = stack.frames.last().map(|frame| (frame.file.clone(), frame.function.clone()));
        let is_whole = self.roots.contains(&root);
        self.roots[usize::from(!is_whole)] = root;
        is_whole
    }
}

/// Allows something ever more rarely.
#[derive(Default)]
struct Backoff {
    next: u64,
    wait: u64,
}

impl Backoff {
    fn allows(&mut self, time: u64) -> bool {
        let is_due = time >= self.next;
        if is_due {
            self.wait = BETWEEN_READINGS.max(self.wait + self.wait / 4);
            self.next = time + self.wait;
        }
        is_due
    }
}

impl Subject {
    pub fn new(pid: i32, log: &mut Log) -> Option<Self> {
        let id = (pid as u32, omp_profile::start_ticks(&pid.to_string())?);
        let program = Program::open(pid);
        if program.is_none() && !process::has_ended(pid) && Process::is_forbidden(pid) {
            log.refuse("A process was not sampled, since the system does not let its memory be read.".into());
        }
        Some(Self { id, program: program?, records: None, threads: BTreeMap::new(), last_change: None, parallel: 0 })
    }

    /// Takes `record` if it is this process's, and is still being kept.
    pub fn offer_record(&mut self, file: &Path, record: Snapshot<ProcessRecord>) {
        if record.start_ticks == self.id.1 && record.end == 0 {
            self.records = Some(Records { folder: file.with_extension(""), process: record, threads: Vec::new() });
        }
    }

    /// Looks for new threads. Returns false if the process has ended or has become another program.
    pub fn refresh(&mut self) -> bool {
        if let Some(Records { folder, threads, .. }) = &mut self.records {
            while let Ok(thread) = Snapshot::open(&folder.join(threads.len().to_string())) {
                threads.push(thread);
            }
        }
        self.is_current()
    }

    pub fn is_current(&self) -> bool {
        self.program.is_current()
    }

    pub fn is_paused(&self, time: u64, from: u64) -> bool {
        let is_off = |Records { process, .. }: &Records| process.pauses.is_paused(time) || process.end != 0;
        self.records.as_ref().map_or(time < from, is_off)
    }

    /// Whether it has run short regions for nearly all of the time `elapsed`. Between long ones there may be serial
    /// stretches that rare samples would miss.
    pub fn is_busy(&mut self, time: u64, elapsed: u64) -> bool {
        let Some(Records { process, .. }) = &self.records else { return false };
        let now = process.pauses.recorded(time);
        let before = mem::replace(&mut self.parallel, process.parallel_time(now));
        let has_changed = now.saturating_sub(process.last_change) < elapsed / 10;
        has_changed && self.parallel.saturating_sub(before) as f64 >= BUSY * elapsed as f64
    }

    /// Uses a pause to find the interpreter, which takes long and is hardest while that runs short calls.
    pub fn prepare(&mut self, time: u64) {
        if self.program.interpreter.is_none() && self.program.may_be_in_python(&[], time) {
            self.program.python_stacks(true, time);
        }
    }

    fn follow_threads(&mut self, log: &mut Log) {
        let recorded = self.records.iter().flat_map(|records| &records.threads);
        let own = recorded.filter(|thread| thread.is_worker == 0 && thread.tid != 0).take(MOST_THREADS);
        let mut wanted = BTreeMap::from([(self.id.0 as i32, None)]);
        wanted.extend(own.map(|thread| (thread.tid as i32, Some(thread.pthread))));
        self.threads.retain(|tid, _| wanted.contains_key(tid));
        for (tid, pthread) in wanted {
            let start = || {
                let timer = Timer::start(tid).inspect_err(|cause| {
                    if !process::has_ended(tid) {
                        log.refuse(format!(
                            "Native code was sampled only where it slept, since perf_event_open failed: {cause}. \
                             It needs kernel.perf_event_paranoid at 2 or less."
                        ));
                    }
                });
                Thread { timer: timer.ok(), pthread, owed: (0, 0), owed_in_python: 0, roots: Default::default() }
            };
            self.threads.entry(tid).or_insert_with(start).pthread = pthread;
        }
    }

    /// The phase, if it has not changed since the time `last_change`.
    fn phase(&self, last_change: Option<u64>) -> Phase {
        match self.records.as_ref().map(|records| &records.process) {
            Some(record) if Some(record.last_change) != last_change => Phase::Mixed,
            Some(record) if record.is_in_region() => Phase::Parallel,
            Some(_) => Phase::Serial,
            None => Phase::Mixed,
        }
    }

    pub fn sample(&mut self, time: u64, weight: u64, log: &mut Log) {
        self.follow_threads(log);
        let change = self.records.as_ref().map(|records| records.process.last_change);
        let last_change = mem::replace(&mut self.last_change, change);
        let states: Vec<_> = self.threads.keys().filter_map(|&tid| Some((tid, state(self.id.0, tid)?))).collect();
        let running = states.iter().filter(|(_, state)| state.is_none()).count();
        let serial_weight = |weight: u64, is_running| match running {
            0 => weight / states.len() as u64,
            _ => u64::from(is_running) * weight / running as u64,
        };
        let (process, phase) = (self.id, self.phase(last_change));
        let mut may_be_in_python = self.program.interpreter.is_some();
        for &(tid, asleep_at) in &states {
            let thread = self.threads.get_mut(&tid).expect("the states are the threads'");
            let copy = thread.timer.as_mut().and_then(Timer::take);
            let mut weights = (weight, serial_weight(weight, asleep_at.is_none()));
            let stack = match (asleep_at, copy) {
                (Some(registers), _) => self.program.stack(registers, &[], time),
                (None, Some((registers, bytes))) => {
                    weights = (weights.0 + mem::take(&mut thread.owed.0), weights.1 + mem::take(&mut thread.owed.1));
                    self.program.stack(registers, &bytes, time)
                }
                (None, None) if thread.timer.is_some() => {
                    thread.owed = (thread.owed.0 + weights.0, thread.owed.1 + weights.1);
                    continue;
                }
                (None, None) => Vec::new(),
            };
            may_be_in_python = may_be_in_python || self.program.may_be_in_python(&stack, time);
            let frames = stack.into_iter().map(|address| self.program.frame(address, log)).collect();
            log.add(Sample {
                process,
                time,
                weight: weights.0,
                serial_weight: weights.1,
                phase,
                is_python: false,
                frames,
            });
        }

        if may_be_in_python {
            self.threads.values_mut().for_each(|thread| thread.owed_in_python += weight);
        }
        let stacks = self.program.python_stacks(may_be_in_python, time).unwrap_or_default();
        // A region that has only just begun proves nothing: it may be waiting for the CPU that the sampler has taken.
        let (phase, count) = (self.phase(last_change), stacks.len());
        for (index, stack) in stacks.into_iter().enumerate() {
            // Before Python 3.11, the first thread is known only by being the last in the list.
            let known = self.threads.iter().find(|(_, thread)| thread.pthread == Some(stack.pthread));
            let tid = stack.tid.map(|tid| tid as i32).or(known.map(|(&tid, _)| tid));
            let tid = tid.or((index + 1 == count).then_some(self.id.0 as i32));
            if let Some((tid, asleep_at)) = states.iter().find(|&&(sampled, _)| Some(sampled) == tid)
                && let Some(thread) = self.threads.get_mut(tid)
                && thread.is_whole(&stack)
            {
                let weight = mem::take(&mut thread.owed_in_python);
                let frames =
                    stack.frames.into_iter().take(MOST_FRAMES).map(|it| log.number(Frame::Python(it))).collect();
                let serial_weight = serial_weight(weight, asleep_at.is_none());
                log.add(Sample { process, time, weight, serial_weight, phase, is_python: true, frames });
            }
        }
    }
}

/// Where a thread sleeps, or nothing if it runs. `None` if it has ended.
fn state(pid: u32, tid: i32) -> Option<Option<Registers>> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{tid}/syscall")).ok()?;
    if text.starts_with("running") {
        return Some(None);
    }
    let mut numbers = text.split_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let (counter, stack) = (numbers.next()??, numbers.next()??);
    (counter != 0).then_some(Some(Registers { counter, stack, frame: None, link: 0 }))
}

impl Program {
    fn open(pid: i32) -> Option<Self> {
        let process = Process::open(pid).ok()?;
        Some(Self {
            images: Images::of(&process).ok()?,
            process,
            next_reading: Backoff::default(),
            unwinder: Unwinder::new(MOST_FRAMES),
            frames: HashMap::new(),
            interpreter: None,
            next_attempt: Backoff::default(),
        })
    }

    /// The memory that was opened is gone after an `exec`.
    fn is_current(&self) -> bool {
        self.images.iter().any(|image| self.process.read(image.extent.start, 1).is_some())
    }

    /// `copy` has the bytes from the stack pointer on. Frames beyond it are read as they are now.
    fn stack(&mut self, registers: Registers, copy: &[u8], time: u64) -> Vec<u64> {
        let pages = Pages::new(&self.process);
        let read = |address: u64| {
            let copied = address.checked_sub(registers.stack).and_then(|at| copy.get(at as usize..)?.first_chunk());
            copied.map(|&word| u64::from_ne_bytes(word)).or_else(|| pages.word(address))
        };
        let stack = self.unwinder.stack(&self.process, &self.images, registers, &read);
        if stack.iter().all(|&address| self.images.at(address).is_some()) || !self.next_reading.allows(time) {
            return stack;
        }
        let Ok(images) = Images::of(&self.process) else { return stack };
        if !images.iter().map(|image| &image.extent).eq(self.images.iter().map(|image| &image.extent)) {
            (self.images, self.next_reading.wait) = (images, 0);
            self.frames.clear();
            self.unwinder.forget_rules();
        }
        self.unwinder.stack(&self.process, &self.images, registers, &read)
    }

    fn frame(&mut self, address: u64, log: &mut Log) -> u32 {
        let Some((path, offset)) = self.images.locate(address) else { return log.number(Frame::Unknown) };
        *self.frames.entry(address).or_insert_with(|| log.number(Frame::Native(path.to_string_lossy().into(), offset)))
    }

    /// Many programs load an interpreter that they never start, and to look for one that runs is slow.
    fn may_be_in_python(&mut self, stack: &[u64], time: u64) -> bool {
        if stack.is_empty() && self.next_reading.allows(time) {
            self.images = Images::of(&self.process).unwrap_or_default();
        }
        let mut interpreters = self.images.iter().filter(|image| is_interpreter(&image.path));
        interpreters.any(|image| stack.is_empty() || stack.iter().any(|address| image.extent.contains(address)))
    }

    fn python_stacks(&mut self, may_be_in_python: bool, time: u64) -> Option<Vec<Stack>> {
        if may_be_in_python && self.interpreter.is_none() && self.next_attempt.allows(time) {
            self.interpreter = Interpreter::of(self.process.pid);
        }
        self.interpreter.as_mut()?.stacks()
    }
}
