//! The file of samples. It is part of the records' format, and has their version.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use omp_profile::python;
use serde::{Deserialize, Serialize};

use crate::profile::journal::Journal;

pub const SAMPLES_FILE: &str = "samples";

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// Frames are numbered in the order of these entries.
    Frame(Frame),
    Sample(Sample),
    /// Something could not be sampled. The sentence says what and why.
    Refusal(String),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// A file, and a position in it.
    Native(String, u64),
    Python(python::Frame),
    /// Code that is in no file, as from a just-in-time compiler.
    Unknown,
}

/// Whether the process had a region of several threads open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    Serial,
    Parallel,
    /// It changed about then, or is not known.
    Mixed,
}

/// One thread's stack. Its native calls and those in Python are taken at slightly different times.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// The process's id, and the tick at which it was created.
    pub process: (u32, u64),
    pub time: u64,
    /// The time that it stands for.
    pub weight: u64,
    /// Its part in that time, were it serial: a thread that sleeps beside one that runs holds nothing up.
    pub serial_weight: u64,
    pub phase: Phase,
    pub is_python: bool,
    /// The innermost first.
    pub frames: Vec<u32>,
}

pub struct Log {
    journal: Journal,
    frames: HashMap<Frame, u32>,
    refusals: Vec<String>,
}

impl Log {
    pub fn create(records: &Path) -> io::Result<Self> {
        Ok(Self {
            journal: Journal::create(&records.join(SAMPLES_FILE))?,
            frames: HashMap::new(),
            refusals: Vec::new(),
        })
    }

    pub fn number(&mut self, frame: Frame) -> u32 {
        let next = self.frames.len() as u32;
        *self.frames.entry(frame).or_insert_with_key(|frame| {
            self.journal.add(&Entry::Frame(frame.clone()));
            next
        })
    }

    pub fn add(&mut self, sample: Sample) {
        self.journal.add(&Entry::Sample(sample));
    }

    pub fn refuse(&mut self, sentence: String) {
        if !self.refusals.contains(&sentence) {
            self.journal.add(&Entry::Refusal(sentence.clone()));
            self.refusals.push(sentence);
        }
    }
}
