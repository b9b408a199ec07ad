//! Small values that events carry.

#![forbid(unsafe_code)]

use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::DependenceKind;

/// The tool's own word in a thread, region or task (`ompt_data_t`). It starts as zero.
///
/// Accesses are relaxed: the synchronization that hands a task or region to another thread also publishes its word.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Data(AtomicU64);

impl Data {
    /// A word that holds zero.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// What the tool last stored.
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Stores a value for later events to read.
    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }
}

/// Where in the program an event comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodePtr {
    /// The address that the runtime call returns to (`codeptr_ra`).
    pub address: Option<usize>,
    /// The source position of a Rust construct. It does not cross the C interface.
    pub location: Option<&'static Location<'static>>,
}

impl CodePtr {
    /// The code pointer of an event that no line of the program caused.
    pub const NONE: Self = Self::new(0, None);

    /// An `address` of zero means that there is none.
    #[inline]
    pub const fn new(address: usize, location: Option<&'static Location<'static>>) -> Self {
        Self { address: if address == 0 { None } else { Some(address) }, location }
    }
}

/// The source position if there is one, or else the address.
impl fmt::Display for CodePtr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.location, self.address) {
            (Some(location), _) => write!(f, "{location}"),
            (None, Some(address)) => write!(f, "{address:#x}"),
            (None, None) => f.write_str("an unknown place"),
        }
    }
}

/// Identifies a lock, critical section or other object that threads wait for (`ompt_wait_id_t`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct WaitId(pub u64);

impl WaitId {
    /// No object.
    pub const NONE: Self = Self(0);

    /// The id of the object at this address.
    #[inline]
    pub fn of<T: ?Sized>(object: *const T) -> Self {
        Self(object.addr() as u64)
    }
}

/// One item of a `depend` or `doacross` clause (`ompt_dependence_t`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dependence {
    /// The variable's address, or for `Source` and `Sink` one index of the iteration.
    pub variable: u64,
    /// How the task uses it.
    pub kind: DependenceKind,
}

/// Consecutive iterations of a loop (`ompt_dispatch_chunk_t`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Chunk {
    /// The first iteration.
    pub start: u64,
    /// How many there are.
    pub iterations: u64,
}

/// The piece of work that a thread starts (`ompt_dispatch_t` and its instance).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkItem {
    /// One logical iteration.
    Iteration(u64),
    /// One section, with a code address that stands for it.
    Section(usize),
    /// A chunk of a worksharing loop.
    LoopChunk(Chunk),
    /// A chunk of a `taskloop`.
    TaskloopChunk(Chunk),
    /// A chunk of a `distribute`.
    DistributeChunk(Chunk),
}

/// What the program asks for with `omp_control_tool`. Values from 64 up are the tool's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ControlCommand(pub u64);

impl ControlCommand {
    /// Start or resume monitoring.
    pub const START: Self = Self(1);
    /// Pause monitoring.
    pub const PAUSE: Self = Self(2);
    /// Write out what has been buffered.
    pub const FLUSH: Self = Self(3);
    /// Stop monitoring for good.
    pub const END: Self = Self(4);
}

/// What `omp_control_tool` returns. Values above 64 are the tool's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ControlReply(pub i32);

impl ControlReply {
    /// No tool is active.
    pub const NO_TOOL: Self = Self(-2);
    /// The tool takes no commands.
    pub const NO_CALLBACK: Self = Self(-1);
    /// The tool carried the command out.
    pub const SUCCESS: Self = Self(0);
    /// The tool chose not to.
    pub const IGNORED: Self = Self(1);
}
