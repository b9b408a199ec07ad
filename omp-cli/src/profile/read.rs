//! Merges the records of all threads and processes, by source line.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use omp_profile::record::{CallerId, Key, Kind, ProcessRecord, Row, Snapshot, Span, ThreadRecord};

use super::execs::Execs;
use super::folder::{files_in, process_files};
use super::naming::Name;
use super::places::Places;
use super::progress::Progress;
use super::regions::{Causes, Regions, net_work};
use super::run::Run;
use super::samples;
use super::scaling::{Graph, Model, read_graphs};
use super::units::share;
use super::{Lane, Process, Profile, Site};
use crate::symbols::Symbols;

/// What a browser still handles with ease.
const MOST_SPANS: usize = 400_000;
const MOST_LANES: usize = 1024;

impl Profile {
    /// Reads the records in `folder`.
    pub fn read(folder: &Path) -> Self {
        let run = Run::read(folder);
        let execs = Execs::read(folder, &run);
        let mut reader = Reader { run, log: samples::Log::read(folder, &execs), execs, ..Reader::default() };
        let files: Vec<PathBuf> = process_files(folder).collect();
        for (index, file) in files.iter().enumerate() {
            reader.progress.at("process", index, files.len());
            match Snapshot::<ProcessRecord>::open(file) {
                Ok(record) if record.pid != 0 => reader.add_process(file, &record),
                _ => reader.profile.lost += 1,
            }
        }
        let Reader { run, mut profile, log, mut symbols, mut progress, .. } = reader;
        profile.processes.sort_by_key(|process| (process.rank, process.life.start, process.life.end));
        profile.samples = log.analyse(&mut profile.processes, &mut symbols, &mut progress);
        let lives = profile.processes.iter().map(|process| &process.life);
        let first = lives.clone().map(|life| life.start).min().or(run.start).unwrap_or(0);
        let recorded = first..lives.map(|life| life.end).max().unwrap_or(first);
        let whole = run.start.unwrap_or(recorded.start)..run.end.map_or(recorded.end, |(time, _)| time);
        (profile.duration, profile.ending) = (whole.end.saturating_sub(whole.start), run.end.map(|(_, ending)| ending));
        profile.time = if profile.processes.iter().any(|process| process.has_paused) { recorded } else { whole };
        profile.command = run.command.or(profile.processes.first().map(|first| first.name.clone())).unwrap_or_default();
        profile
    }
}

/// The records of a process's threads. A thread that could not make its own leaves a gap, or an empty file.
fn thread_files(process_file: &Path) -> Vec<PathBuf> {
    let is_numbered = |file: &PathBuf| file.file_name().and_then(|name| name.to_str()?.parse::<usize>().ok()).is_some();
    files_in(&process_file.with_extension("")).filter(is_numbered).collect()
}

#[derive(Default)]
struct Reader {
    run: Run,
    execs: Execs,
    log: samples::Log,
    progress: Progress,
    profile: Profile,
    symbols: Symbols,
    /// The position of each site.
    sites: HashMap<(Name, Kind), usize>,
    kept: Kept,
}

/// How much of the timelines is in memory.
#[derive(Default)]
struct Kept {
    lanes: usize,
    spans: usize,
    /// How often all of them have been thinned, to fit.
    thinnings: u32,
}

impl Reader {
    fn add_process(&mut self, file: &Path, record: &ProcessRecord) {
        let closed = self.run.closing_of(file);
        let (id, since, until) = self.execs.program_of(file, record);
        let closed = until.or(closed);
        let is_alive = || omp_profile::start_ticks(&record.pid.to_string()) == Some(record.start_ticks);
        let is_running = record.end == 0 && closed.is_none() && record.host() == omp_profile::host() && is_alive();
        let seen = closed.or(self.run.end.map(|(time, _)| time)).or(is_running.then(omp_profile::now));
        let last_event = || {
            let sampled = self.log.last_time(id).map_or(record.start, |time| record.pauses.recorded(time));
            let threads = thread_files(file).into_iter().filter_map(|file| Snapshot::<ThreadRecord>::open(&file).ok());
            threads.map(|thread| thread.latest().time).fold(sampled, u64::max)
        };
        let end = Some(record.end).filter(|&end| end != 0).or(seen.map(|time| record.pauses.recorded(time)));
        let end = end.unwrap_or_else(last_event);
        let start = record.start.max(self.run.start.filter(|_| !record.pauses.has_paused()).unwrap_or(0));
        let start = start.max(since.map_or(0, |time| record.pauses.recorded(time)));
        let name = match record.rank() {
            Some(rank) => format!("rank {rank} on {}", record.host()),
            None => format!("{} (pid {})", record.name(), record.pid),
        };
        self.profile.processes.push(Process {
            name,
            id,
            host: record.host(),
            cpus: record.cpus,
            rank: record.rank(),
            life: start..end,
            parallel: record.parallel_time(end),
            serial_at_end: if record.is_in_region() { 0 } else { end.saturating_sub(record.last_change.max(start)) },
            threads: record.widest_team.max(1),
            processors: record.processors,
            ended_in_region: record.is_in_region(),
            has_paused: record.pauses.has_paused(),
            is_running,
            ..Process::default()
        });
        let mut by_site = self.read_threads(file, record.last_region, end);
        let process = self.profile.processes.last_mut().expect("just pushed");
        // The regions of free agents all draw on one pool.
        process.busiest = record.most_engaged.min(process.spent.len() as u32).max(process.threads);
        process.lanes.sort_by_key(|lane| (lane.number, lane.samples.first().map(|sample| sample.time)));
        // A free agent that stays away from one region may be at work in another, and is then not idle.
        let spent = process.spent.iter().map(|spent| spent.work + spent.wait + spent.lock_wait).sum();
        let idle = (process.parallel * u64::from(process.threads)).saturating_sub(spent);
        let idle_share = share(idle, by_site.values().map(|threads| absence(threads)).sum()).min(1.0);
        // The first region has counted the serial time from the creation of the process.
        if let Some(first) = by_site.values_mut().flatten().max_by_key(|row| row.serial_before)
            && since.is_some()
        {
            first.serial_before = first.serial_before.saturating_sub(start.saturating_sub(record.start));
        }
        for (site, threads) in by_site {
            let idle = (absence(&threads) as f64 * idle_share) as u64;
            self.profile.sites[site].add_process(&threads, record.widest_team as usize, idle);
        }
    }

    /// Gives, for each site, the totals of each thread that came to it.
    fn read_threads(&mut self, file: &Path, last_region: Key, end: u64) -> HashMap<usize, Vec<Row>> {
        let (mut places, mut regions) = (Places::read(&file.with_extension("")), Regions::default());
        let (mut known, mut balanced) = (HashMap::new(), HashSet::new());
        let mut by_site: HashMap<usize, Vec<Row>> = HashMap::new();
        let files = thread_files(file);
        for file in &files {
            if let Ok(thread) = Snapshot::<ThreadRecord>::open(file) {
                places
                    .bodies
                    .extend(thread.rows().iter().filter(|row| row.body != 0).map(|row| (row.key.address(), row.body)));
                let loops = thread.rows().iter().filter(|row| row.kind() == Some(Kind::BalancedLoop));
                balanced.extend(loops.map(|row| row.key.address()));
            }
        }
        for (number, file) in files.iter().enumerate() {
            self.progress.at("thread", number, files.len());
            let Ok(mut thread) = Snapshot::<ThreadRecord>::open(file) else {
                self.profile.lost += 1;
                continue;
            };
            thread.close_all(last_region, end);
            let mut own: HashMap<usize, Row> = HashMap::new();
            let mut stretches = Vec::new();
            let site_of = |row: &Row| {
                // What ran only during a pause has no row.
                let address = Some(row.key.address()).filter(|_| row.calls > 0 || row.time() + row.own_wait > 0)?;
                let is_balanced = balanced.contains(&address);
                let kind = if is_balanced { Kind::BalancedLoop } else { row.kind()? };
                let site = *known.entry((row.key, kind)).or_insert_with(|| self.site(&mut places, row.key, kind));
                regions.add(number, row, row.kind()?, site);
                let totals = own.entry(site).or_default();
                // Such a loop is its whole region, whose row has all the time of those within it.
                match row.kind()? {
                    Kind::Task if is_balanced => stretches.push((site, row.tasks)),
                    Kind::BalancedLoop | Kind::Taskgroup if is_balanced => {
                        (totals.amount, totals.own_wait) = (totals.amount + row.amount, totals.own_wait + row.own_wait);
                    }
                    _ => totals.add(row),
                }
                Some(site)
            };
            let sites: Vec<Option<usize>> = thread.rows().iter().map(site_of).collect();
            for (site, tasks) in stretches {
                own.entry(site).and_modify(|row| row.tasks = row.tasks.saturating_sub(tasks));
            }
            own.into_iter().for_each(|(site, row)| by_site.entry(site).or_default().push(row));
            self.profile.lost += thread.lost;
            self.add_lane(&thread, &sites);
        }
        self.add_regions(&regions, &places, &read_graphs(&file.with_extension("")));
        by_site
    }

    fn add_regions(&mut self, regions: &Regions, places: &Places, graphs: &HashMap<CallerId, Vec<Graph>>) {
        let Profile { processes, sites, .. } = &mut self.profile;
        let process = processes.last_mut().expect("regions are read for their process");
        // For each region of several threads that lies in no other, the work of the threads that inner ones add.
        let mut outermost = HashMap::new();
        for (&id, region) in &regions.0 {
            let is_balanced = region.of_kind(&[Kind::BalancedLoop]).next().is_some();
            for construct in region.constructs() {
                let site = &mut sites[construct.site];
                site.team = site.team.max(region.team());
                if region.is_doacross(construct) {
                    site.doacross_work += construct.totals.work;
                }
                if !is_balanced || construct.kind == Kind::Parallel {
                    site.causes.add(region.causes(construct));
                }
            }
            let Some(own) = region.own() else { continue };
            let is_wide = |id: &_| regions.0.get(id).is_some_and(|region| region.team() > 1);
            match places.enclosing(id).filter(is_wide).last().or(Some(id).filter(is_wide)) {
                Some(root) if root == id => _ = outermost.entry(id).or_insert(0),
                Some(root) => {
                    let workers = own.threads.iter().filter(|(_, row)| row.primary_time == 0);
                    *outermost.entry(root).or_insert(0) += workers.map(|(_, row)| net_work(row)).sum::<u64>();
                }
                None if places.enclosing(id).count() <= 1 => process.lone_work += own.totals.work,
                None => {}
            }
        }
        for (id, nested) in outermost {
            let region = &regions.0[&id];
            process.models.extend(Model::of(region, nested, graphs.get(&id).map_or(&[], Vec::as_slice)));
            if let Some((line, own)) = places.python_line(id).zip(region.own()) {
                *process.regions_by_python_line.entry(line).or_default() += own.totals.primary_time;
            }
        }
    }

    fn site(&mut self, places: &mut Places, key: Key, kind: Kind) -> usize {
        let (name, has_source) = places.name(key, kind, &mut self.symbols);
        *self.sites.entry((name.key(), kind)).or_insert_with(|| {
            let (totals, causes) = (Row::default(), Causes::default());
            let site = Site {
                name,
                has_source,
                kind,
                totals,
                time: 0,
                most_work: 0,
                mean_work: 0,
                team: 1,
                causes,
                doacross_work: 0,
            };
            self.profile.sites.push(site);
            self.profile.sites.len() - 1
        })
    }

    fn add_lane(&mut self, thread: &ThreadRecord, sites: &[Option<usize>]) {
        let (profile, kept) = (&mut self.profile, &mut self.kept);
        let process = profile.processes.last_mut().expect("a thread is read for its process");
        process.spent.push(thread.latest().spent);
        (process.no_cpu, process.delay) = (process.no_cpu + thread.no_cpu(), process.delay + thread.delay);
        if kept.lanes == MOST_LANES {
            profile.hidden_threads += 1;
            return;
        }
        let with_site = |&(mut span): &Span| {
            span.row = (*sites.get(span.row as usize)?)? as u32;
            span.survives(kept.thinnings).then_some(span)
        };
        let mut spans: Vec<Span> = thread.timeline.spans().iter().filter_map(with_site).collect();
        spans.sort_by_key(|span| (span.start, Reverse(span.length), span.depth));
        (kept.lanes, kept.spans) = (kept.lanes + 1, kept.spans + spans.len());
        let samples = [thread.timeline.samples(), &[thread.latest()]].concat();
        let (thinnings, is_cut) = (thread.timeline.thinnings().max(kept.thinnings), thread.timeline.is_cut());
        process.lanes.push(Lane { number: thread.number, thinnings, is_cut, spans, samples });

        while kept.spans > MOST_SPANS {
            (kept.thinnings, kept.spans) = (kept.thinnings + 1, 0);
            for lane in profile.processes.iter_mut().flat_map(|process| &mut process.lanes) {
                lane.spans.retain(|span| span.survives(kept.thinnings));
                lane.spans.shrink_to_fit();
                lane.thinnings = lane.thinnings.max(kept.thinnings);
                kept.spans += lane.spans.len();
            }
        }
        profile.thinnings = profile.thinnings.max(kept.thinnings).max(thread.timeline.thinnings());
    }
}

/// The time for which a region had room for a free agent, and none was in it.
fn absence(threads: &[Row]) -> u64 {
    let present = threads.iter().map(|row| row.time().saturating_sub(row.primary_time)).sum();
    threads.iter().map(|row| row.offered).sum::<u64>().saturating_sub(present)
}

impl Site {
    /// `idle` is the time that free agents had nothing to do during it, which counts as waiting.
    fn add_process(&mut self, threads: &[Row], widest_team: usize, idle: u64) {
        let mut totals = Row::default();
        (totals.wait, totals.own_wait) = (idle, idle);
        threads.iter().for_each(|thread| totals.add(thread));
        let most = |figure: fn(&Row) -> u64| threads.iter().map(figure).max().unwrap_or(0);
        // Several threads can be the primary one in turn.
        let as_primary = if self.kind.is_shared_out() { totals.primary_time } else { 0 };
        self.time += as_primary.max(if self.is_wait() { most(|thread| thread.own_wait) } else { most(Row::time) });
        // A thread that ran none of the tasks has no row for them, nor has a free agent that never came.
        let team =
            if self.kind == Kind::Task || totals.offered > 0 { threads.len().max(widest_team) } else { threads.len() };
        // The threads of different teams cannot be compared.
        if self.kind == Kind::Task || totals.offered > 0 || threads.len() as u64 <= self.team {
            self.most_work += most(|thread| thread.work);
            self.mean_work += totals.work / team as u64;
        }
        // Only Rust has regions of free agents, and there the caller's source decides how the work is split.
        self.has_source |= totals.offered > 0 && self.name.library.is_none();
        self.totals.add(&totals);
    }
}
