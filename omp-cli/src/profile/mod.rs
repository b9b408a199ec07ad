//! The side of `omp profile` that stays outside the program. The side within it is the `omp-profile` crate.
//!
//! | Module | Its job |
//! |---|---|
//! | `run`, `sampler` | Run the program, note when it and each of its children ends, and sample their stacks |
//! | `folder`, `journal` | Where the records are kept, and what `omp` adds to them |
//! | `execs`, `read`, `samples` | Merge the records and the samples into a [`Profile`] |
//! | `places`, `naming` | Find a construct's source and its callers, and choose what to call it |
//! | `regions`, `crowding`, `scaling` | Why threads wait, whether they have CPUs, and what more cores would bring |
//! | `table`, `summary`, `advice` | What every report says |
//! | `text`, `trace`, `page` | The three formats |
//! | `progress` | Shows how far a long report is |
#![forbid(unsafe_code)]

mod advice;
mod crowding;
mod execs;
pub mod folder;
mod journal;
mod naming;
mod page;
mod places;
mod progress;
mod read;
mod regions;
mod run;
mod sampler;
mod samples;
mod scaling;
mod summary;
mod table;
pub mod text;
mod trace;
mod units;

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use naming::Name;
use omp_profile::record::{Kind, Role, Row, Sample, Span, Spent};
use run::Ending;
pub use run::{wait_for, watch};
pub use sampler::Sampler;

use crate::symbols::{Place, brief, whole_function, without_parameters};

/// All that is known of a run. Times are in nanoseconds.
#[derive(Default)]
pub struct Profile {
    command: String,
    /// How long the run took, and how it ended if that is known.
    duration: u64,
    ending: Option<Ending>,
    /// The time that the timeline covers, on the clock of the records.
    time: Range<u64>,
    /// Those that used OpenMP, by rank and then by start.
    processes: Vec<Process>,
    /// In no order. A span's `row` is a position here.
    sites: Vec<Site>,
    samples: samples::Samples,
    /// The most that any thread's spans have been thinned.
    thinnings: u32,
    /// How many threads have no timeline.
    hidden_threads: usize,
    /// How many scopes or files could not be recorded or read.
    lost: u64,
}

#[derive(Default)]
struct Process {
    name: String,
    id: execs::ProgramId,
    host: String,
    rank: Option<u32>,
    life: Range<u64>,
    /// The time in which a region of several threads was open.
    parallel: u64,
    /// Its time in MPI calls outside those.
    mpi: u64,
    /// The serial time after its last region.
    serial_at_end: u64,
    /// The size of its largest team, with the free agents beside that.
    threads: u32,
    /// The most threads that all its teams have had at one time.
    busiest: u32,
    processors: u32,
    cpus: [u64; 16],
    /// The time for which its threads had work and no CPU, and all the time for which they were kept from running.
    no_cpu: u64,
    delay: u64,
    /// The work in regions of one thread, which is serial.
    lone_work: u64,
    models: Vec<scaling::Model>,
    regions_by_python_line: HashMap<Name, u64>,
    ended_in_region: bool,
    has_paused: bool,
    is_running: bool,
    /// The totals of each thread.
    spent: Vec<Spent>,
    lanes: Vec<Lane>,
}

/// A thread's timeline.
struct Lane {
    number: u64,
    /// How often its spans have been thinned, and whether some were nested too deeply to be kept.
    thinnings: u32,
    is_cut: bool,
    /// Each after the spans that enclose it.
    spans: Vec<Span>,
    samples: Vec<Sample>,
}

/// The constructs of one kind with one name, in all threads and processes.
struct Site {
    name: Name,
    /// Whether the construct itself is in source that the user can change.
    has_source: bool,
    kind: Kind,
    totals: Row,
    /// The time of the thread that spent longest in it, summed over the processes.
    time: u64,
    /// The work of the busiest thread and that of the average one, summed over the processes in which one team ran it.
    most_work: u64,
    mean_work: u64,
    /// The size of its largest team.
    team: u64,
    causes: regions::Causes,
    /// For a loop whose iterations wait for each other in a team: its work, which includes those waits.
    doacross_work: u64,
}

impl Profile {
    /// The sum of some figure over the processes.
    fn total(&self, figure: impl Fn(&Process) -> u64) -> u64 {
        self.processes.iter().map(figure).sum()
    }

    /// The time that all the threads had.
    fn capacity(&self) -> u64 {
        self.total(|process| process.lifetime() * u64::from(process.busiest))
    }

    fn widest_team(&self) -> u32 {
        self.processes.iter().map(|process| process.threads).max().unwrap_or(0)
    }

    /// The longest doacross loop, if such loops take a notable part of the threads' time. Their waits count as work.
    fn main_doacross(&self) -> Option<usize> {
        let loops = self.sites.iter().enumerate().filter(|(_, site)| site.doacross_work > 0);
        let work = loops.clone().map(|(_, site)| site.doacross_work).sum();
        let (longest, _) = loops.max_by_key(|(_, site)| site.doacross_work)?;
        advice::is_worth_saying(work, self).then_some(longest)
    }

    fn mpi_share(&self) -> f64 {
        units::share(self.total(|process| process.mpi), self.total(Process::lifetime))
    }

    fn serial_share(&self) -> f64 {
        units::share(self.total(Process::serial), self.total(Process::lifetime))
    }

    /// The time since the run began.
    fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.time.start)
    }
}

impl Process {
    fn lifetime(&self) -> u64 {
        self.life.end.saturating_sub(self.life.start)
    }

    fn outside_regions(&self) -> u64 {
        self.lifetime().saturating_sub(self.parallel)
    }

    fn serial(&self) -> u64 {
        self.outside_regions().saturating_sub(self.mpi)
    }
}

impl Site {
    fn is_wait(&self) -> bool {
        self.kind.is_wait()
    }

    /// Its place, with `shorten` applied to the function's name.
    fn position_with(&self, shorten: impl Fn(&str) -> String) -> String {
        let place = &self.name.place;
        Place { function: place.function.as_deref().map(shorten), ..place.clone() }.to_string()
    }

    /// Its place, without the parameters of a C++ function, which would crowd out all else.
    fn position(&self) -> String {
        self.position_with(|name| without_parameters(name).into())
    }

    fn brief_position(&self) -> String {
        self.position_with(|name| brief(whole_function(name)))
    }

    /// What a sentence calls it.
    fn phrase(&self) -> String {
        self.brief_position() + &self.name.detail()
    }

    /// How much less the average thread worked than the busiest, over the whole run.
    fn imbalance(&self) -> f64 {
        1.0 - units::share(self.mean_work, self.most_work)
    }

    /// What a timeline calls a span of this site.
    fn label(&self, role: Role) -> String {
        match role {
            Role::Wait if !self.is_wait() => format!("wait at the end of {} {}", self.kind.name(), self.phrase()),
            Role::LockWait => format!("wait for {} {}", self.kind.name(), self.phrase()),
            _ => format!("{} {}", self.kind.name(), self.phrase()),
        }
    }
}

/// What a timeline colours a span by.
fn category(role: Role) -> &'static str {
    match role {
        Role::Primary | Role::Worker => "region",
        Role::Construct => "construct",
        Role::Task => "task",
        Role::Device => "device",
        Role::Wait => "wait",
        Role::LockWait => "lock",
    }
}

/// A kind of file that `-o` can write.
#[derive(Clone, Copy)]
pub enum Format {
    Page,
    Trace,
    Text,
}

impl Format {
    /// The format that a file's name asks for.
    pub fn of(file: &Path) -> Result<Self, &'static str> {
        match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => Ok(Self::Page),
            Some("json") => Ok(Self::Trace),
            Some("txt") => Ok(Self::Text),
            _ => Err("the name must end in .html, .json or .txt"),
        }
    }

    pub fn write(self, profile: &Profile, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Page => page::write(profile, output),
            Self::Trace => trace::write(profile, output),
            Self::Text => output.write_all(text::for_file(profile).as_bytes()),
        }
    }
}
