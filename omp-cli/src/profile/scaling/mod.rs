//! Estimates the run's time on other numbers of cores, from each region's work and critical path.
//!
//! Serial time stays. A region's work divides, but loops and tasks only in whole iterations and tasks, and never below
//! the critical path or the time for which a lock is held. How long cores would lack a task is found by `replay`, from
//! the `graph` of the region's first tasks.

mod graph;
mod replay;

use std::collections::HashMap;

use omp_profile::record::Kind::{self, *};

pub use self::graph::{Graph, read_graphs};
use self::replay::Idleness;
use super::Profile;
use super::regions::{Construct, Region, net_work};
use super::units::{duration, percent, several, share};

pub const CORES: [u32; 7] = [4, 8, 16, 32, 64, 128, 256];
/// Of the time that a region's work does not account for, this much for each barrier is taken to be the runtime's.
const MOST_PER_BARRIER: f64 = 3000.0;
/// A lock's site may stand for many locks. It is taken for one if threads wait this share of the time that it is held.
const CONTENDED: f64 = 0.1;
/// From this share of the best time on, a loss with more cores is pointed out.
const SLOWER: f64 = 0.05;
/// A piece stands out from equal ones if it makes their time this much longer.
const OUTSTANDING: f64 = 1.5;
/// A member works alone if no other has this share of its work.
const ALONE: f64 = 0.05;
const LOOPS: &[Kind] = &[StaticLoop, DynamicLoop, GuidedLoop, BalancedLoop, Loop, Sections];

/// Why some time does not shrink with more cores. The numbers are sites.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cap {
    Serial,
    Mpi,
    Pieces(usize, u64),
    LongestPiece(usize),
    Path(usize),
    Lock(usize),
    Barriers(usize),
}

/// Work that comes in so many pieces a time.
#[derive(Clone, Copy)]
struct Pieces {
    work: f64,
    count: f64,
    /// How much longer the busiest thread takes than it would with even shares.
    unevenness: f64,
    /// The work of the longest piece of each time, or zero if that is not known. The others are taken to be equal.
    longest: f64,
    site: usize,
}

impl Pieces {
    fn time(&self, cores: f64) -> f64 {
        self.time_if_equal(cores).max(self.longest.min(self.work))
    }

    fn time_if_equal(&self, cores: f64) -> f64 {
        let in_rounds = if self.count >= 1.0 { (self.count / cores).ceil() / self.count } else { 0.0 };
        self.work * in_rounds.max(self.unevenness / cores).min(1.0)
    }

    fn cap(&self, cores: f64) -> Option<(Cap, f64)> {
        if self.time(cores) > OUTSTANDING * self.time_if_equal(cores) {
            return Some((Cap::LongestPiece(self.site), self.time(cores)));
        }
        (1.0..cores)
            .contains(&self.count)
            .then(|| (Cap::Pieces(self.site, self.count.round() as u64), self.time(cores)))
    }
}

/// All runs of one region from one caller.
pub struct Model {
    site: usize,
    team: f64,
    measured: f64,
    /// The loops, and the work that the members share out among themselves.
    shared: Vec<Pieces>,
    tasks: Pieces,
    /// The work in `single` and `masked`.
    lone: f64,
    path: f64,
    /// `None` if its tasks were not recorded, or several members have made them at one time.
    idleness: Option<Idleness>,
    /// The work of a member that makes all the tasks in no construct, as in gcc's `masked`.
    producer: f64,
    lock: Option<(f64, usize)>,
    barriers: f64,
}

impl Model {
    /// `nested` is the work of the threads that regions within it have added.
    pub fn of(region: &Region, nested: u64, graphs: &[Graph]) -> Option<Self> {
        let own = region.own()?;
        let (team, calls) = (region.team(), own.totals.calls.max(1));
        let is_balanced = region.of_kind(&[BalancedLoop]).next().is_some();
        let is_open = own.totals.offered > 0;
        let outside_tasks = |row: &omp_profile::record::Row| net_work(row).saturating_sub(row.task_work);
        let pieces =
            |work: u64, count: f64, site| Pieces { work: work as f64, count, unevenness: 1.0, longest: 0.0, site };
        let per_call = |it: &Construct| it.totals.amount as f64 / it.totals.calls.max(1) as f64;

        let lock = region.of_kind(&[Critical, Atomic, Ordered, Lock]);
        let lock = lock.filter(|it| it.kind != Lock || share(it.totals.lock_wait, it.totals.work) > CONTENDED);
        let barriers =
            region.constructs().filter(|it| it.kind == Barrier || it.totals.own_wait > 0 && it.kind.is_shared_out());
        let mut model = Self {
            site: own.site,
            team: team as f64,
            measured: own.totals.primary_time as f64,
            shared: Vec::new(),
            tasks: pieces(0, 0.0, own.site),
            lone: 0.0,
            path: 0.0,
            idleness: None,
            producer: 0.0,
            lock: lock.max_by_key(|it| it.totals.work).map(|it| (it.totals.work as f64, it.site)),
            barriers: 0.0,
        };
        if is_balanced {
            let count = region.of_kind(&[BalancedLoop]).map(per_call).sum();
            model.shared.push(pieces(own.net_work() + nested, count, own.site));
        } else {
            let task_work = if is_open { own.net_work() } else { own.totals.task_work };
            let count = (own.totals.tasks / calls + u64::from(is_open)) as f64;
            model.tasks = pieces(task_work, count, own.site);
            let most_path = own.threads.iter().map(|(_, row)| row.path).max().unwrap_or(0);
            model.path = (own.totals.lone_path + most_path) as f64;
            let alone = region.of_kind(&[Single, Masked]).filter(|_| !is_open);
            model.lone = alone.clone().map(|it| outside_tasks(&it.totals)).sum::<u64>() as f64;

            // What is left of each member's work is in no construct, as is all of a static loop from gcc.
            let mut rest: HashMap<usize, u64> =
                own.threads.iter().map(|(thread, row)| (*thread, outside_tasks(row))).collect();
            for (thread, row) in region.of_kind(LOOPS).chain(alone).flat_map(|it| &it.threads) {
                rest.entry(*thread).and_modify(|work| *work = work.saturating_sub(outside_tasks(row)));
            }
            let producers: Vec<usize> = own.threads.iter().filter(|(_, row)| row.path > 0).map(|it| it.0).collect();
            if producers.len() <= 1 && own.totals.tasks > 0 {
                model.idleness = Idleness::of(graphs, team as u32);
            }
            if let [producer] = producers[..] {
                let usual = rest.iter().filter(|it| *it.0 != producer).map(|it| *it.1).max().unwrap_or(0);
                model.producer = rest.insert(producer, usual).unwrap_or(0).saturating_sub(usual) as f64;
            }
            // Nothing shows that work divides if one member has done it all, as in gcc's `masked`.
            if let Some((&busiest, &most)) = rest.iter().max_by_key(|(_, work)| **work)
                && let Some(usual) = rest.iter().filter(|it| *it.0 != busiest).map(|it| *it.1).max()
                && own.totals.tasks == 0
                && !is_open
                && share(usual, most) < ALONE
            {
                rest.insert(busiest, usual);
                model.lone += (most - usual) as f64;
                model.path += (most - usual) as f64;
            }
            let (sum, most) = (rest.values().sum(), rest.values().copied().max().unwrap_or(0));
            let unevenness = if rest.len() as u64 > team { 1.0 } else { (share(most, sum) * team as f64).max(1.0) };
            model.shared.extend((!is_open).then_some(Pieces { unevenness, ..pieces(sum, 0.0, own.site) }));
            model.shared.push(pieces(nested, 0.0, own.site));
            for construct in region.of_kind(LOOPS) {
                let mut even = pieces(outside_tasks(&construct.totals), per_call(construct), construct.site);
                let busiest = (construct.net_work() / team + construct.excess(team)) as f64;
                if construct.kind == StaticLoop && even.work > 0.0 {
                    even.unevenness = (busiest / even.time(team as f64)).max(1.0);
                }
                if construct.kind == DynamicLoop {
                    even.count = (even.count / construct.totals.width.max(1) as f64).ceil();
                }
                let longest = construct.threads.iter().map(|(_, row)| row.longest.saturating_sub(row.no_cpu)).max();
                model.shared.push(Pieces { longest: longest.unwrap_or(0) as f64, ..even });
            }
        }
        let barriers = barriers.map(|it| it.totals.calls).sum::<u64>().max(calls);
        let held_up = (own.totals.no_cpu + own.totals.wait_no_cpu) as f64;
        model.barriers =
            (model.measured - held_up - model.time(model.team)).clamp(0.0, barriers as f64 * MOST_PER_BARRIER);
        Some(model)
    }

    fn task_time(&self, cores: f64) -> f64 {
        let Some(idleness) = &self.idleness else {
            return (self.lone + self.tasks.time(cores)).max(self.path).max(self.producer);
        };
        let work = self.lone + self.producer + self.tasks.work;
        (work / cores + idleness.on(cores as u32) * self.path).max(self.producer)
    }

    fn barrier_time(&self, cores: f64) -> f64 {
        self.barriers * cores.log2() / self.team.max(2.0).log2()
    }

    fn unlocked_time(&self, cores: f64) -> f64 {
        self.shared.iter().map(|pieces| pieces.time(cores)).sum::<f64>() + self.task_time(cores)
    }

    fn time(&self, cores: f64) -> f64 {
        self.unlocked_time(cores).max(self.lock.map_or(0.0, |(held, _)| held)) + self.barrier_time(cores)
    }

    fn caps(&self, cores: f64) -> Vec<(Cap, f64)> {
        let mut caps = vec![(Cap::Barriers(self.site), self.barrier_time(cores))];
        match self.lock {
            Some((held, site)) if held > self.unlocked_time(cores) => caps.push((Cap::Lock(site), held)),
            _ => {
                caps.extend(self.shared.iter().filter_map(|pieces| pieces.cap(cores)));
                caps.push((Cap::Path(self.site), self.path.max(self.producer).min(self.task_time(cores))));
            }
        }
        caps
    }
}

pub struct Scaling {
    /// The speed-up over one core, for each of [`CORES`].
    pub speed_ups: [f64; CORES.len()],
    /// What most holds it back on the most cores, and where.
    pub cap: String,
    pub site: Option<usize>,
}

impl Scaling {
    /// `None` if no region had a second thread, or if much of the work may be waiting.
    pub fn of(profile: &Profile) -> Option<Self> {
        if profile.main_doacross().is_some() {
            return None;
        }
        // Regions that several threads have started may have run at one time.
        let weighted = profile.processes.iter().flat_map(|process| {
            let sum = process.models.iter().map(|model| model.measured).sum::<f64>();
            process.models.iter().map(move |model| (model, (process.parallel as f64 / sum.max(1.0)).min(1.0)))
        });
        weighted.clone().find(|(model, _)| model.measured > 0.0)?;
        let (serial, mpi) = (profile.total(|it| it.serial()) as f64, profile.total(|it| it.mpi) as f64);
        // Work outside the models, that of detached tasks, is taken to go as it did.
        let modelled: f64 = weighted.clone().map(|(model, weight)| model.measured * weight).sum();
        let fixed = serial + mpi + (profile.total(|it| it.parallel) as f64 - modelled).max(0.0);
        let time = |cores: f64| fixed + weighted.clone().map(|(model, weight)| model.time(cores) * weight).sum::<f64>();

        let most = f64::from(CORES[CORES.len() - 1]);
        let mut caps = HashMap::from([(Cap::Serial, serial), (Cap::Mpi, mpi)]);
        for (model, weight) in weighted.clone() {
            model.caps(most).into_iter().for_each(|(cap, time)| *caps.entry(cap).or_default() += time * weight);
        }
        let (cap, cost) = caps.into_iter().max_by(|one, other| one.1.total_cmp(&other.1))?;
        let at = |site: usize| profile.sites[site].phrase();
        let construct = |site: usize| match &profile.sites[site] {
            it if it.kind == Sections => ("the `sections`", "section"),
            it if it.kind == DynamicLoop && it.totals.width > 1 => ("the loop", "chunk"),
            _ => ("the loop", "iteration"),
        };
        let (what, site) = match cap {
            Cap::Serial => ("the serial part".into(), None),
            Cap::Mpi => ("MPI".into(), None),
            Cap::Pieces(site, count) => {
                let (whole, piece) = construct(site);
                (format!("{whole} at {}, which has only {}", at(site), several(count, piece)), Some(site))
            }
            Cap::LongestPiece(site) => {
                let (whole, piece) = construct(site);
                (format!("the longest {piece} of {whole} at {}", at(site)), Some(site))
            }
            Cap::Path(site) => (format!("the critical path of the region at {}", at(site)), Some(site)),
            Cap::Lock(site) => (format!("the lock at {}, which one thread holds at a time", at(site)), Some(site)),
            Cap::Barriers(site) => (format!("the forks and barriers of the region at {}", at(site)), Some(site)),
        };
        let (part, left) = (percent(cost / time(most)), duration((time(most) / profile.processes.len() as f64) as u64));
        let mut cap = format!("On {most} cores, {part} of the remaining {left} would go to {what}.");
        let best = CORES.into_iter().map(f64::from).min_by(|one, other| time(*one).total_cmp(&time(*other)))?;
        if time(most) > (1.0 + SLOWER) * time(best) {
            cap += &format!(" Beyond {best} cores, forks and barriers would cost more than the cores bring.");
        }
        Some(Self { speed_ups: CORES.map(|cores| time(1.0) / time(cores.into()).max(1.0)), cap, site })
    }
}
