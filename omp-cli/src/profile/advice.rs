//! Says in plain words what most limits the speed-up. Findings are ranked by the threads' time that they cost.

use std::cmp::Reverse;

use omp_profile::record::Kind;

use super::units::{bytes, count, duration, percent, several, share};
use super::{Process, Profile, Site};

/// The share of the threads' time from which a finding is worth a sentence.
const WORTH_SAYING: f64 = 0.05;
const MOST_FINDINGS: usize = 3;
/// Below this, starting and joining a team is a large part of a region.
const SHORT_REGION: u64 = 5_000;
/// Below this, creating and scheduling a task is a large part of it.
const SMALL_TASK: u64 = 1_000;
/// Below this imbalance, no one thread is the slow one.
const EVEN: f64 = 0.05;

/// What a fault costs, and the sentence about it.
type Finding = (u64, String);

/// The sentences, the weightiest first. There is at least one if any process used OpenMP.
pub fn advice(profile: &Profile) -> Vec<String> {
    if profile.processes.is_empty() {
        return Vec::new();
    }
    let of_sites = profile.sites.iter().filter_map(|site| {
        let (cost, sentence) = finding(site, profile)?;
        Some((cost, format!("{}: {sentence}", site.position())))
    });
    let mut findings: Vec<Finding> = of_sites.chain([serial(profile)]).chain(uneven_ranks(profile)).collect();
    findings.retain(|&(cost, _)| share(cost, profile.capacity()) >= WORTH_SAYING);
    findings.sort_by_key(|&(cost, _)| Reverse(cost));
    let mut sentences: Vec<String> = findings.into_iter().take(MOST_FINDINGS).map(|(_, sentence)| sentence).collect();
    if profile.total(|process| process.parallel) == 0 {
        sentences.insert(0, "No region had more than one thread: see OMP_NUM_THREADS, and `omp info`.".into());
    }
    sentences.extend(crowding(profile));
    if sentences.is_empty() {
        sentences.push(format!(
            "No serial part, wait or lock costs {} of the threads' time. If the program scales badly all the same, \
             suspect memory bandwidth, or threads that write to one cache line.",
            percent(WORTH_SAYING)
        ));
    }
    sentences
}

fn finding(site: &Site, profile: &Profile) -> Option<Finding> {
    let (totals, name) = (&site.totals, site.kind.name());
    let of_all = |time| percent(share(time, profile.capacity()));
    let each = duration(site.time / totals.calls.max(1));
    Some(match site.kind {
        Kind::Critical | Kind::Lock | Kind::Atomic | Kind::Ordered => {
            let (what, remedy) = match site.kind {
                Kind::Critical => ("critical section", "move work out of it, or use a `reduction` or an `atomic`"),
                Kind::Ordered => ("ordered block", "move work out of it, or try `schedule(static, 1)`"),
                Kind::Atomic => ("atomic, which needs a lock", "use a `reduction`"),
                _ => ("lock", "hold it for less time, or give each part of the data its own"),
            };
            let (waiting, held) = (of_all(totals.lock_wait), duration(totals.work / totals.calls.max(1)));
            let sentence =
                format!("threads wait {waiting} of their time for this {what}, held {held} a time: {remedy}.");
            (totals.lock_wait, sentence)
        }
        Kind::Task if site.mean_task() < SMALL_TASK => {
            let (tasks, mean) = (count(totals.tasks), duration(site.mean_task()));
            (totals.work, format!("{tasks} tasks average only {mean}: make fewer, with a cut-off or a `grainsize`."))
        }
        Kind::ToDevice | Kind::FromDevice => {
            let (time, data) = (duration(totals.work), bytes(totals.amount));
            let remedy = "keep the data on the device with `target data`";
            (
                totals.work,
                format!("this {name} takes {time} to move {data} in {}: {remedy}.", several(totals.calls, "call")),
            )
        }
        Kind::Task | Kind::Masked | Kind::Target | Kind::Kernel => return None,
        Kind::Parallel if totals.wait > 0 && site.time < SHORT_REGION * totals.calls => {
            let (calls, remedy) = (count(totals.calls), "put one region around the outer loop, or add an `if` clause");
            (totals.time(), format!("this region runs {calls} times for only {each}: {remedy}."))
        }
        Kind::BalancedLoop if totals.wait > 0 && site.time < SHORT_REGION * totals.calls => {
            let (calls, remedy) = (count(totals.calls), "make an outer loop the parallel one");
            (totals.time(), format!("this loop runs {calls} times for only {each}: {remedy}."))
        }
        _ if site.is_wait() => {
            let waiting = of_all(totals.own_wait);
            (totals.own_wait, format!("threads wait {waiting} of their time at this {name}: {}.", remedy(site)))
        }
        _ => {
            let noun = match site.kind {
                Kind::Parallel | Kind::Teams => "region",
                Kind::Single | Kind::Sections => "construct",
                _ => "loop",
            };
            let waiting = percent(share(totals.own_wait, totals.time()));
            (totals.own_wait, format!("threads wait {waiting} of this {noun}: {}.", remedy(site)))
        }
    })
}

/// What to do about threads that wait at the end of `site`.
fn remedy(site: &Site) -> String {
    let pieces = site.totals.amount / site.totals.calls.max(1);
    let team = share(site.totals.time(), site.time).round() as u64;
    let has_few_pieces = (1..2 * team).contains(&pieces);
    let collapse =
        || format!("it has {} for {}, so try `collapse`", several(pieces, "iteration"), several(team, "thread"));
    match site.kind {
        Kind::BalancedLoop if has_few_pieces => collapse(),
        Kind::BalancedLoop => {
            "it balances itself, so look for a few long iterations, or other load on the machine".into()
        }
        Kind::Taskwait | Kind::Taskgroup => "a few long tasks hold the others up, so split them".into(),
        _ if site.totals.tasks > 0 || site.totals.offered > 0 => {
            "there are too few tasks ready for them, so make more and smaller ones".into()
        }
        Kind::Single => "one runs the `single` block, so shorten it or add `nowait`".into(),
        Kind::Sections => format!("even out its {}, or use tasks", several(pieces, "section")),
        Kind::StaticLoop | Kind::DynamicLoop | Kind::GuidedLoop | Kind::Loop if has_few_pieces => collapse(),
        _ if site.is_shared_out() && site.imbalance() < EVEN => {
            "a different one is late each time, so look for other load on the machine, or try `schedule(dynamic)`"
                .into()
        }
        Kind::StaticLoop | Kind::Loop => "try `schedule(dynamic)`".into(),
        Kind::GuidedLoop => "its first chunks are too large, so try `schedule(dynamic)`".into(),
        Kind::DynamicLoop => "try smaller chunks, or start with the longest iterations".into(),
        // gcc shares out a static loop without telling the runtime.
        _ => "their work is uneven, so for a loop try `schedule(dynamic)`".into(),
    }
}

fn serial(profile: &Profile) -> Finding {
    let cost = profile.total(|process| process.serial() * u64::from(process.threads - 1));
    let (all, at_end) = (profile.total(Process::serial), profile.total(|process| process.serial_at_end));
    let (longest, when) = match profile.sites.iter().max_by_key(|site| site.totals.serial_before) {
        Some(site) if site.totals.serial_before > at_end => (site.totals.serial_before, site.position()),
        _ => (at_end, "the end".into()),
    };
    let sentence = format!(
        "{} of the run is serial, so more threads could make it at most {:.2} times faster. \
         Of that, {} comes just before {when}.",
        percent(profile.serial_share()),
        1.0 / profile.serial_share(),
        percent(share(longest, all).min(1.0)),
    );
    (cost, sentence)
}

/// Ranks wait for each other in MPI, which looks serial from here. Their time in regions shows who is waited for.
fn uneven_ranks(profile: &Profile) -> Option<Finding> {
    let ranks = || profile.processes.iter().filter(|process| process.rank.is_some());
    let slowest = ranks().max_by_key(|rank| rank.parallel)?;
    let cost = ranks().map(|rank| (slowest.parallel - rank.parallel) * u64::from(rank.threads)).sum();
    let mean = ranks().map(|rank| rank.parallel).sum::<u64>() / ranks().count() as u64;
    let (number, most, mean) = (slowest.rank?, duration(slowest.parallel), duration(mean));
    Some((
        cost,
        format!("Rank {number} spends {most} in regions, and the average rank {mean}: even out the ranks' shares."),
    ))
}

fn crowding(profile: &Profile) -> Option<String> {
    let process = profile.processes.iter().find(|process| process.threads > process.processors)?;
    let (threads, processors) = (process.threads, several(process.processors.into(), "processor"));
    Some(format!("A team of {threads} threads has {processors}, so threads that are counted as working take turns."))
}
