//! One process's rows, sorted by the region that they ran in. A caller's number stands for one region with one stack.

use std::collections::HashMap;

use omp_profile::record::{CallerId, Key, Kind, Row};

use super::units::share;

/// A critical path is a chain if it is this many times longer than the longest task.
const CHAIN: u64 = 3;

/// The threads' rows for one construct.
pub struct Construct {
    pub kind: Kind,
    pub site: usize,
    pub totals: Row,
    /// With the number of each thread's record.
    pub threads: Vec<(usize, Row)>,
}

#[derive(Default)]
pub struct Regions(pub HashMap<CallerId, Region>);

/// A region, and the constructs within it.
#[derive(Default)]
pub struct Region(HashMap<(Key, Kind), Construct>);

/// Why threads wait at the end of a construct. Each is a time, summed over the threads.
#[derive(Clone, Copy, Default)]
pub struct Causes {
    /// The waiting that the same threads' having more work each time accounts for.
    pub uneven: u64,
    /// The waiting that can be put down to threads that had no CPU, or that started late.
    pub no_cpu: u64,
    pub late: u64,
    /// The waiting for `masked` blocks, and for a critical path of many tasks.
    pub masked: u64,
    pub chain: u64,
}

impl Regions {
    pub fn add(&mut self, thread: usize, row: &Row, kind: Kind, site: usize) {
        let new = || Construct { kind, site, totals: Row::default(), threads: Vec::new() };
        let construct = self.0.entry(row.key.caller()).or_default().0.entry((row.key, kind)).or_insert_with(new);
        construct.totals.add(row);
        construct.threads.push((thread, *row));
    }
}

impl Construct {
    /// The work that is left on a machine with a CPU for every thread.
    pub fn net_work(&self) -> u64 {
        net_work(&self.totals)
    }

    fn key(&self) -> Key {
        self.threads[0].1.key
    }

    fn most_net_work(&self) -> u64 {
        self.threads.iter().map(|(_, row)| net_work(row)).max().unwrap_or(0)
    }

    /// How much more the busiest of `team` threads worked than the average one. Where several teams have run it, their
    /// threads cannot be compared.
    pub fn excess(&self, team: u64) -> u64 {
        if self.threads.len() as u64 > team { 0 } else { self.most_net_work().saturating_sub(self.net_work() / team) }
    }
}

pub fn net_work(row: &Row) -> u64 {
    row.work.saturating_sub(row.no_cpu)
}

impl Region {
    pub fn constructs(&self) -> impl Iterator<Item = &Construct> + Clone {
        self.0.values()
    }

    pub fn of_kind(&self, kinds: &'static [Kind]) -> impl Iterator<Item = &Construct> + Clone {
        self.constructs().filter(|construct| kinds.contains(&construct.kind))
    }

    /// The region itself. Tasks outside any region have none.
    pub fn own(&self) -> Option<&Construct> {
        self.of_kind(&[Kind::Parallel, Kind::Teams]).max_by_key(|construct| construct.totals.time())
    }

    pub fn team(&self) -> u64 {
        self.own().map_or(1, |own| own.totals.width.max(1))
    }

    /// The time by which workers started after their primary thread. A region that was cut short spoils the sum.
    fn lateness(&self, own: &Construct) -> u64 {
        let is_sound = own.totals.offered == 0 && own.totals.lateness / self.team() <= own.totals.primary_time;
        if is_sound { own.totals.lateness } else { 0 }
    }

    /// The tasks' part of the critical path, unless the longest task is much of it.
    fn chain(&self, own: &Construct) -> u64 {
        let longest = self.of_kind(&[Kind::Task]).map(|task| task.totals.longest).max().unwrap_or(0);
        let path = own.totals.lone_path + own.threads.iter().map(|(_, row)| row.path).max().unwrap_or(0);
        let outside_tasks = own.threads.iter().map(|(_, row)| row.work.saturating_sub(row.task_work)).max();
        let path = path.saturating_sub(outside_tasks.unwrap_or(0));
        if path / own.totals.calls.max(1) > CHAIN.saturating_mul(longest) { path } else { 0 }
    }

    /// Whether `construct` is a loop whose iterations have waited for those of other threads.
    pub fn is_doacross(&self, construct: &Construct) -> bool {
        let sinks = self.0.get(&(construct.key(), Kind::Ordered)).map_or(0, |ordered| ordered.totals.amount);
        sinks > 0 && self.team() > 1 && construct.kind.is_shared_out() && construct.kind != Kind::Parallel
    }

    pub fn causes(&self, construct: &Construct) -> Causes {
        let (Some(own), team) = (self.own(), self.team()) else { return Causes::default() };
        let worker = if construct.totals.work > 0 && !construct.kind.is_wait() { construct } else { own };
        // One thread that is held up can keep all the others waiting.
        let part = share(construct.totals.own_wait, own.totals.wait).min(1.0);
        let blame = |delay: u64| (delay as f64 * (team - 1) as f64 * part) as u64;
        let uneven = worker.excess(team).saturating_mul(team);
        let uneven = if std::ptr::eq(worker, construct) { uneven } else { (uneven as f64 * part) as u64 };
        Causes {
            uneven,
            no_cpu: blame(own.totals.no_cpu) + (own.totals.wait_no_cpu as f64 * part) as u64,
            late: blame(self.lateness(own)),
            masked: blame(self.of_kind(&[Kind::Masked]).map(Construct::net_work).sum()),
            chain: blame(self.chain(own)),
        }
    }
}

impl Causes {
    pub fn add(&mut self, other: Self) {
        *self = Self {
            uneven: self.uneven + other.uneven,
            no_cpu: self.no_cpu + other.no_cpu,
            late: self.late + other.late,
            masked: self.masked + other.masked,
            chain: self.chain + other.chain,
        };
    }
}
