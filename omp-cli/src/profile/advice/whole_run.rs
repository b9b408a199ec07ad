//! The findings that belong to no one construct.

use super::Finding;
use super::constructs::HeldUp;
use crate::profile::crowding::Crowd;
use crate::profile::naming::IMPORT;
use crate::profile::samples::Serial;
use crate::profile::units::{count, duration, percent, several, share};
use crate::profile::{Process, Profile};

/// From this share of the serial time on, one place is named for it.
const MAIN_PLACE: f64 = 0.15;
/// If less than this share of the threads work, two jobs with half as many each get much more done.
const MOSTLY_IDLE: f64 = 0.65;

pub fn serial(profile: &Profile) -> Option<Finding> {
    let cost = profile.total(|process| process.serial() * u64::from(process.busiest - 1));
    let all = profile.total(Process::serial);
    let of_it = |time| percent(share(time, all).min(1.0));
    let mut text = format!(
        "{} of the run is serial, so more threads could make it at most {:.2} times faster.",
        percent(profile.serial_share()),
        1.0 / profile.serial_share(),
    );
    let places = profile.samples.serial.iter().filter(|serial| !serial.is_mpi);
    let imports = places.clone().filter(|serial| serial.name.through.as_deref() == Some(IMPORT));
    let imports: u64 = imports.map(|serial| serial.time).sum();
    let outside_python: u64 =
        places.clone().filter(|serial| serial.is_outside_python()).map(|serial| serial.time).sum();
    let is_own = |serial: &&Serial| serial.name.through.as_deref() != Some(IMPORT) && !serial.is_outside_python();
    let first = places.clone().filter(is_own).find(|serial| serial.is_named());
    if share(imports, all) >= MAIN_PLACE {
        // A delay counts from the start of the command, which may be a script.
        let start = profile.processes.iter().map(|process| profile.since_start(process.life.start)).min().unwrap_or(0);
        let tenths = (start + imports / profile.processes.len() as u64).div_ceil(100_000_000);
        let (seconds, part) = (tenths as f64 / 10.0, of_it(imports));
        text +=
            &format!(" Python's imports take {part} of that: `--delay {seconds:.1}` leaves them out of the report.");
    }
    if share(outside_python, all) >= MAIN_PLACE {
        text += &format!(" {} of it is outside Python's calls, as in the interpreter's exit.", of_it(outside_python));
    }
    let at_end = profile.total(|process| process.serial_at_end);
    let next = profile.sites.iter().enumerate().max_by_key(|(_, site)| site.totals.serial_before);
    let next = next.filter(|(_, site)| site.totals.serial_before > at_end);
    if let Some(first) =
        first.filter(|first| share(first.time, all.saturating_sub(imports + outside_python)) >= MAIN_PLACE)
    {
        text += &format!(" {} of the serial time is in {}.", of_it(first.time), first.phrase());
    }
    if share(imports, all) < MAIN_PLACE {
        let (time, when) = next.map_or((at_end, "the end".into()), |(_, it)| (it.totals.serial_before, it.phrase()));
        text += &format!(" {} of it comes just before {when}.", of_it(time));
    }
    text += &idle_threads(profile).unwrap_or_default();
    Some(Finding { cost, text, site: next.map(|(index, _)| index).filter(|_| share(imports, all) < MAIN_PLACE) })
}

/// What helps even where the serial part cannot be changed.
fn idle_threads(profile: &Profile) -> Option<String> {
    // Helpers that have had no team, such as a data loader's, do not count.
    let with_teams: Vec<_> = profile.processes.iter().filter(|process| process.parallel > 0).collect();
    let [process] = with_teams[..] else { return None };
    let in_teams = process.spent.iter().map(|spent| spent.work).sum::<u64>().saturating_sub(process.lone_work);
    let (busy, threads) = (share(in_teams + process.outside_regions(), process.lifetime()), process.busiest);
    (threads > 1 && busy < MOSTLY_IDLE * f64::from(threads)).then(|| {
        format!(" On average {busy:.1} of {threads} threads work, so more jobs with fewer threads each would use the CPUs better.")
    })
}

/// Ranks wait for each other in MPI. Their time in regions shows who is waited for.
pub fn uneven_ranks(profile: &Profile) -> Option<Finding> {
    let ranks = || profile.processes.iter().filter(|process| process.rank.is_some());
    let slowest = ranks().max_by_key(|rank| rank.parallel)?;
    let cost = ranks().map(|rank| (slowest.parallel - rank.parallel) * u64::from(rank.threads)).sum();
    let mean = ranks().map(|rank| rank.parallel).sum::<u64>() / ranks().count() as u64;
    let (number, most, mean) = (slowest.rank?, duration(slowest.parallel), duration(mean));
    let text =
        format!("Rank {number} spends {most} in regions, and the average rank {mean}: even out the ranks' shares.");
    Some(Finding::general(cost, text))
}

/// Its cost leaves out the waiting for a slower rank.
pub fn mpi(profile: &Profile) -> Option<Finding> {
    let first = profile.samples.serial.iter().find(|serial| serial.is_mpi)?;
    let cost = profile.total(|process| process.mpi * u64::from(process.busiest));
    let (part, place) = (percent(profile.mpi_share()), first.phrase());
    let text = format!("{part} of the run is in MPI calls outside regions, most in {place}.");
    Some(Finding::general(cost.saturating_sub(uneven_ranks(profile).map_or(0, |ranks| ranks.cost)), text))
}

/// Threads that are ready and do not run.
pub fn held_up(profile: &Profile, waits: &HeldUp) -> Option<Finding> {
    let (no_cpu, delay) = (profile.total(|process| process.no_cpu), profile.total(|process| process.delay));
    let crowd = Crowd::of(profile);
    // A worker is late either because it has no CPU, or because it has to be woken.
    if crowd.is_none() && waits.late > no_cpu + waits.no_cpu && waits.late > delay {
        let text = format!(
            "Threads wait {} of their time for workers that have gone to sleep between regions: \
             set `OMP_WAIT_POLICY=active`, which keeps their CPUs busy.",
            percent(share(waits.late, profile.capacity()))
        );
        return Some(Finding::general(waits.late, text));
    }
    let cost = no_cpu + (waits.no_cpu + waits.late).min(delay.saturating_mul(u64::from(profile.widest_team() - 1)));
    let cause = match crowd {
        Some(crowd) => {
            let fewer = if crowd.teams > crowd.cpus { ", or run fewer at a time" } else { "" };
            format!("{}: set `OMP_NUM_THREADS={}`{fewer}", crowd.sentence(), crowd.fitting_team())
        }
        None => "There are enough CPUs for OpenMP's threads, so others use them: look for other programs or thread \
                 pools, and for threads that are bound to one CPU"
            .into(),
    };
    let text = format!(
        "Threads lose {} of their time because one has work and no CPU. {cause}.",
        percent(share(cost, profile.capacity()).min(1.0))
    );
    Some(Finding::general(cost, text))
}

impl Crowd {
    pub fn sentence(&self) -> String {
        let (threads, cpus) = (count(self.threads.into()), several(self.cpus.into(), "processor"));
        match (self.processes, self.teams) {
            (2.., _) => format!("{} processes with {threads} threads in all have {cpus}", self.processes),
            (_, 2..) => format!("{} teams at a time, with {threads} threads in all, have {cpus}", self.teams),
            _ => format!("A team of {threads} threads has {cpus}"),
        }
    }
}
