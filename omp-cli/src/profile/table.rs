//! The tables of constructs and of processes, apart from any format.

use std::cmp::Reverse;

use omp_profile::record::Kind;
use serde_json::{Value, json};

use super::naming::Name;
use super::samples::Serial;
use super::units::{self, share};
use super::{Process, Profile, Site};
use crate::symbols::brief;

#[derive(Clone)]
pub enum Cell {
    Empty,
    Text(String),
    /// A name that may be too long to show in full.
    Name {
        brief: String,
        full: String,
    },
    Count(u64),
    Time(u64),
    Bytes(u64),
    Share(f64),
}

impl Cell {
    pub fn text(&self) -> String {
        match *self {
            Self::Empty => String::new(),
            Self::Text(ref text) | Self::Name { brief: ref text, .. } => text.clone(),
            Self::Count(count) => units::count(count),
            Self::Time(time) => units::duration(time),
            Self::Bytes(bytes) => units::bytes(bytes),
            Self::Share(fraction) => units::percent(fraction),
        }
    }

    /// For sorting, and for programs.
    pub fn value(&self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Text(text) | Self::Name { full: text, .. } => json!(text),
            Self::Count(number) | Self::Time(number) | Self::Bytes(number) => json!(number),
            Self::Share(fraction) => json!(fraction),
        }
    }

    fn function(name: Option<&str>) -> Self {
        name.filter(|name| !name.is_empty())
            .map_or(Self::Empty, |name| Self::Name { brief: brief(name), full: name.into() })
    }

    fn library(name: &Name) -> Self {
        let file = name.library.as_ref().and_then(|path| path.file_name());
        file.map_or(Self::Empty, |file| Self::Text(file.to_string_lossy().into()))
    }

    /// Leaves out a zero.
    fn if_any(self) -> Self {
        match &self {
            Self::Count(0) | Self::Time(0) | Self::Bytes(0) => Self::Empty,
            _ => self,
        }
    }

    fn only_if(self, applies: bool) -> Self {
        if applies { self } else { Self::Empty }
    }
}

pub struct Column {
    pub title: &'static str,
    pub meaning: &'static str,
    pub is_text: bool,
}

/// It has no column that is empty in every row.
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

/// A column's title, its meaning, and how to fill it.
type Recipe<T> = (&'static str, &'static str, fn(&T) -> Cell);

/// A smaller share is left out, so that its column can be.
const NOTABLE: f64 = 0.05;
/// Threads ask for their time without a CPU only every few milliseconds, so less work than this gives no figure.
const LEAST_MEASURED: u64 = 30_000_000;
const THROUGH: &str = "The function that it has called on the way";
const LIBRARY: &str = "The shared library that holds the code";

const SITE_COLUMNS: &[Recipe<Site>] = &[
    (
        "Where",
        "The source line, or without debug information the address. For a library, the line that called it",
        |site| Cell::Name { brief: site.brief_position(), full: site.position() },
    ),
    ("Construct", "What stands there", |site| Cell::Text(site.kind.name().into())),
    ("Calls", "How often it ran. What a team does together counts once", |site| Cell::Count(site.totals.calls)),
    ("Time", "The time of the thread that spent longest in it, added up over the teams", |site| Cell::Time(site.time)),
    ("Work", "The time that threads ran the program in it, added up. For a lock, the time that it was held", |site| {
        Cell::Time(site.totals.work).if_any().only_if(!site.is_wait())
    }),
    ("Wait", "The time that threads waited in it for each other or for tasks, added up", |site| {
        Cell::Time(if site.is_wait() { site.totals.own_wait } else { site.totals.wait }).if_any()
    }),
    ("Lock wait", "The time that threads waited in it for locks, added up", |site| {
        Cell::Time(site.totals.lock_wait).if_any()
    }),
    ("Waiting", "Both waits, as a share of the threads' time in it", |site| {
        Cell::Share(1.0 - share(site.totals.work, site.totals.time()))
            .only_if(site.totals.work > 0 && site.totals.time() > site.totals.work && !site.is_wait())
    }),
    ("Imbalance", "How much less the average thread worked than the busiest", |site| {
        Cell::Share(site.imbalance())
            .only_if(site.most_work > 0 && (site.kind.is_shared_out() || site.kind == Kind::Task))
    }),
    ("No CPU", "The share of the work for which threads were ready to run and had no CPU", |site| {
        let part = share(site.totals.no_cpu, site.totals.work);
        Cell::Share(part.min(1.0)).only_if(part >= NOTABLE && site.totals.work >= LEAST_MEASURED && !site.is_wait())
    }),
    ("Tasks", "How many tasks ran in it", |site| Cell::Count(site.totals.tasks).if_any().only_if(!site.is_wait())),
    ("Mean task", "The work of the average task", |site| Cell::Time(site.mean_task()).only_if(site.kind == Kind::Task)),
    ("Max task", "The work of the longest task", |site| {
        Cell::Time(site.totals.longest).only_if(site.kind == Kind::Task)
    }),
    ("Copied", "The data that it moved", |site| {
        Cell::Bytes(site.totals.amount).only_if(matches!(site.kind, Kind::ToDevice | Kind::FromDevice))
    }),
    ("Function", "The function around it", |site| {
        Cell::function(Some(site.name.function())).only_if(site.name.place.line.is_some())
    }),
    ("Through", THROUGH, |site| Cell::function(site.name.through.as_deref())),
    ("Called from", "Who has called the function that it is in", |site| {
        Cell::function(site.name.called_from.as_deref())
    }),
    ("Library", LIBRARY, |site| Cell::library(&site.name)),
];

/// With each row's share of the run.
const SERIAL_COLUMNS: &[Recipe<(Serial, f64)>] = &[
    ("Function", "The innermost function that has a name. In Python, the innermost of your own", |(serial, _)| {
        Cell::function(Some(&serial.function()))
    }),
    ("Where", "Its line in Python", |(serial, _)| {
        Cell::Text(serial.name.place.to_string()).only_if(serial.name.place.line.is_some())
    }),
    ("Kind", "Whether it is serial, or in a call to MPI", |(serial, _)| {
        Cell::Text(if serial.is_mpi { "MPI" } else { "serial" }.into())
    }),
    ("Time", "Its time outside regions, estimated from samples", |(serial, _)| Cell::Time(serial.time)),
    ("Share", "That time, as a share of the run", |&(_, part)| Cell::Share(part)),
    ("Through", THROUGH, |(serial, _)| Cell::function(serial.name.through.as_deref())),
    ("Library", LIBRARY, |(serial, _)| Cell::library(&serial.name)),
];

const PROCESS_COLUMNS: &[Recipe<Process>] = &[
    ("Process", "Its MPI rank, or its name and id", |process| Cell::Text(process.name.clone())),
    ("Threads", "The size of its largest team, with the free agents beside that", |process| {
        Cell::Count(process.threads.into())
    }),
    ("Time", "How long it lived", |process| Cell::Time(process.lifetime())),
    ("Parallel", "The time in which it had a region of several threads", |process| Cell::Time(process.parallel)),
    ("MPI", "Its time in MPI calls outside those", |process| Cell::Time(process.mpi).if_any()),
    ("No CPU", "The time for which its threads had work and no CPU, added up", |process| {
        Cell::Time(process.no_cpu).only_if(share(process.no_cpu, process.lifetime()) >= NOTABLE)
    }),
    ("Serial", "The share of the rest", |process| Cell::Share(share(process.serial(), process.lifetime()))),
];

impl Table {
    /// The `most` constructs that took longest.
    pub fn of_sites(profile: &Profile, most: usize) -> Self {
        Self::new(SITE_COLUMNS, profile.sites_by_time().iter().take(most).map(|&site| &profile.sites[site]))
    }

    /// The `most` places with the most time outside regions, if each has the share `least` of the run.
    pub fn of_serial(profile: &Profile, most: usize, least: f64) -> Self {
        let all = profile.total(Process::lifetime);
        let rows = profile.samples.serial.iter().map(|serial| (serial.clone(), share(serial.time, all)));
        Self::new(SERIAL_COLUMNS, rows.take(most).take_while(|&(_, part)| part >= least).collect::<Vec<_>>().iter())
    }

    /// The first `most` processes.
    pub fn of_processes(profile: &Profile, most: usize) -> Self {
        Self::new(PROCESS_COLUMNS, profile.processes.iter().take(most))
    }

    fn new<'a, T: 'a>(recipes: &[Recipe<T>], items: impl Iterator<Item = &'a T> + Clone) -> Self {
        let mut table = Self { columns: Vec::new(), rows: items.clone().map(|_| Vec::new()).collect() };
        for &(title, meaning, fill) in recipes {
            let cells: Vec<Cell> = items.clone().map(fill).collect();
            if let Some(first) = cells.iter().find(|cell| !matches!(cell, Cell::Empty)) {
                table.columns.push(Column {
                    title,
                    meaning,
                    is_text: matches!(first, Cell::Text(_) | Cell::Name { .. }),
                });
                table.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
            }
        }
        table
    }
}

impl Profile {
    /// The positions of the sites, in the order of the table.
    pub(super) fn sites_by_time(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.sites.len()).collect();
        order.sort_by_key(|&site| (Reverse(self.sites[site].time), self.sites[site].kind));
        order
    }
}

impl Site {
    pub(super) fn mean_task(&self) -> u64 {
        self.totals.work / self.totals.tasks.max(1)
    }
}
