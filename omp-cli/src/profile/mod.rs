//! The side of `omp profile` that stays outside the program. The side within it is the `omp-profile` crate.
//!
//! | Module | Its job |
//! |---|---|
//! | `run` | Runs the program, and notes when it and each of its children ends |
//! | `folder`, `journal` | Where the records are kept, and what `omp` adds to them |
//! | `progress` | Shows how far a long report is |
//! | `read` | Merges their records into a [`Profile`] |
//! | `table`, `summary`, `advice` | What every report says |
//! | `text`, `trace`, `page` | The three formats |
#![forbid(unsafe_code)]

mod advice;
pub mod folder;
mod journal;
mod page;
mod progress;
mod read;
mod run;
mod summary;
mod table;
pub mod text;
mod trace;
mod units;

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use omp_profile::record::{Kind, Role, Row, Sample, Span, Spent};
use run::Ending;
pub use run::watch;

use crate::symbols::{GCC_BODY, Place};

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
    /// The most that any thread's spans have been thinned.
    thinnings: u32,
    /// How many threads have no timeline.
    hidden_threads: usize,
    /// How many scopes or files could not be recorded or read.
    lost: u64,
}

struct Process {
    name: String,
    pid: u32,
    rank: Option<u32>,
    life: Range<u64>,
    /// The time in which a region of several threads was open.
    parallel: u64,
    /// The serial time after its last region.
    serial_at_end: u64,
    /// The size of its largest team, with the free agents beside that.
    threads: u32,
    processors: u32,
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
    /// Each after the spans that enclose it.
    spans: Vec<Span>,
    samples: Vec<Sample>,
}

/// The constructs of one kind on one line, in all threads and processes.
struct Site {
    place: Place,
    kind: Kind,
    totals: Row,
    /// The time of the thread that spent longest in it, summed over the processes.
    time: u64,
    /// The work of the busiest thread and that of the average one, summed over the processes.
    most_work: u64,
    mean_work: u64,
}

impl Profile {
    /// The sum of some figure over the processes.
    fn total(&self, figure: impl Fn(&Process) -> u64) -> u64 {
        self.processes.iter().map(figure).sum()
    }

    /// The time that all the threads had.
    fn capacity(&self) -> u64 {
        self.total(|process| process.lifetime() * u64::from(process.threads))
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

    fn serial(&self) -> u64 {
        self.lifetime().saturating_sub(self.parallel)
    }
}

impl Site {
    /// Whether its work is meant to be spread over a team.
    fn is_shared_out(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Parallel | Teams | StaticLoop | DynamicLoop | GuidedLoop | BalancedLoop | Loop | Sections)
    }

    /// Whether it is only a place where threads wait. The tasks that they run meanwhile have sites of their own.
    fn is_wait(&self) -> bool {
        matches!(self.kind, Kind::Barrier | Kind::Taskwait | Kind::Taskgroup)
    }

    /// The function around it, without the suffix that compilers give to a region's body.
    fn function(&self) -> &str {
        let name = self.place.function.as_deref().unwrap_or_default();
        let suffixes = [GCC_BODY, ".omp_outlined", " [clone ", "::{{closure}}", "{closure#"];
        without_parameters(&name[..suffixes.iter().filter_map(|suffix| name.find(suffix)).min().unwrap_or(name.len())])
    }

    /// Its place, without the parameters of a C++ function, which would crowd out all else.
    fn position(&self) -> String {
        let function = self.place.function.as_deref().map(|name| without_parameters(name).into());
        Place { function, ..self.place.clone() }.to_string()
    }

    /// How much less the average thread worked than the busiest, over the whole run.
    fn imbalance(&self) -> f64 {
        1.0 - units::share(self.mean_work, self.most_work)
    }

    /// What a timeline calls a span of this site.
    fn label(&self, role: Role) -> String {
        match role {
            Role::Wait if !self.is_wait() => format!("wait at the end of {} {}", self.kind.name(), self.position()),
            Role::LockWait => format!("wait for {} {}", self.kind.name(), self.position()),
            _ => format!("{} {}", self.kind.name(), self.position()),
        }
    }
}

fn without_parameters(function: &str) -> &str {
    let function = function.trim_end_matches(" const");
    let mut depth = 0;
    let opening = function.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    opening.filter(|_| function.ends_with(')')).map_or(function, |opening| &function[..opening])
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
            Self::Text => output.write_all(text::report(profile, usize::MAX).as_bytes()),
        }
    }
}
