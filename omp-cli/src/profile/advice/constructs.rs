//! Why threads lose time at each construct, and what to do about it.

use omp_profile::record::Kind;

use super::{Finding, is_worth_saying};
use crate::profile::regions::net_work;
use crate::profile::units::{bytes, count, duration, percent, several, share};
use crate::profile::{Profile, Site};

/// With less work than this for each thread, forks and barriers are a large part of a construct.
const SHORT_WORK: u64 = 5_000;
/// A wait as short as this, for each thread, is the barrier's own.
const SHORT_WAIT: u64 = 2_000;
/// A wait as short as this may be only the time that a thread takes to wake.
const WAKING: u64 = 200_000;
/// Below this, creating and scheduling a task is a large part of it.
const SMALL_TASK: u64 = 1_000;
/// A construct in which threads wait less than this share is not counted in a group.
const NOTICEABLE: f64 = 0.1;
/// If no more than this share of a team is busy, a smaller team does nearly as well.
const UNDERUSED: f64 = 0.7;

/// The waiting that is no construct's fault.
#[derive(Default)]
pub struct HeldUp {
    pub no_cpu: u64,
    pub late: u64,
}

enum Cause {
    /// The construct has too little work for a team.
    Short,
    /// The same threads have more work each time.
    Uneven,
    /// A different thread has each time.
    Varying,
    /// Threads had no CPU, or started late.
    HeldUp,
    /// The records do not tell.
    Unknown,
}

/// Constructs without source that have one fault. A library has many, each of which may cost little.
#[derive(Default)]
struct Group {
    cost: u64,
    calls: u64,
    time: u64,
    sites: u64,
    /// The one that costs most, with its cost.
    worst: (u64, usize),
}

impl Group {
    fn add(&mut self, index: usize, site: &Site, cost: u64) {
        (self.cost, self.sites, self.worst) = (self.cost + cost, self.sites + 1, self.worst.max((cost, index)));
        (self.calls, self.time) = (self.calls + site.totals.calls, self.time + site.time);
    }

    fn finding(&self, profile: &Profile, sentence: impl Fn(&Site) -> String) -> Option<Finding> {
        let site = profile.sites.get(self.worst.1).filter(|_| self.sites > 0)?;
        let others = if self.sites > 1 {
            format!(", and {} like it", several(self.sites - 1, "construct"))
        } else {
            String::new()
        };
        Some(Finding {
            cost: self.cost,
            text: format!("{}{others}: {}.", site.phrase(), sentence(site)),
            site: Some(self.worst.1),
        })
    }
}

pub fn findings(profile: &Profile) -> (Vec<Finding>, HeldUp) {
    let (mut findings, mut held_up) = (Vec::new(), HeldUp::default());
    let (mut short, mut uneven) = (Group::default(), Group::default());
    for (index, site) in profile.sites.iter().enumerate() {
        let wait = site.totals.own_wait;
        let (cost, sentence) = match own_fault(site, profile) {
            Some(found) => found,
            None if wait == 0 => continue,
            None => match cause(site) {
                Cause::HeldUp => {
                    let no_cpu =
                        (wait as f64 * share(site.causes.no_cpu, site.causes.no_cpu + site.causes.late)) as u64;
                    held_up = HeldUp { no_cpu: held_up.no_cpu + no_cpu, late: held_up.late + wait - no_cpu };
                    continue;
                }
                Cause::Short if site.has_source => (wait, too_short(site)),
                Cause::Uneven | Cause::Varying | Cause::Unknown if waits_for_nobody(site) => continue,
                cause if site.has_source => (wait, format!("{}: {}", waiting(site, profile), remedy(site, cause))),
                _ if share(wait, site.totals.time()) < NOTICEABLE => continue,
                Cause::Short if site.is_wait() => continue,
                Cause::Unknown => continue,
                Cause::Short => {
                    short.add(index, site, wait);
                    continue;
                }
                _ => {
                    uneven.add(index, site, wait);
                    continue;
                }
            },
        };
        if is_worth_saying(cost, profile) {
            findings.push(Finding { cost, text: format!("{}: {sentence}.", site.phrase()), site: Some(index) });
        }
    }
    findings.extend(short.finding(profile, |_| {
        let (calls, each) = (count(short.calls), duration(short.time / short.calls.max(1)));
        format!(
            "{calls} runs of only {each} gain little from a team: give each call more data, or lower OMP_NUM_THREADS"
        )
    }));
    findings.extend(uneven.finding(profile, |site| {
        let waiting = percent(share(uneven.cost, profile.capacity()));
        let busy = share(site.totals.work, site.time);
        let remedy = if busy < UNDERUSED * team(site) as f64 {
            ", so a lower OMP_NUM_THREADS would lose little here, and free CPUs for other jobs"
        } else {
            ""
        };
        let here =
            if site.is_wait() { String::new() } else { format!(": {busy:.1} of {} are busy{remedy}", team(site)) };
        format!("threads wait {waiting} of their time because their shares of the work differ{here}")
    }));
    (findings, held_up)
}

/// Its cost is not known, so it comes after the findings that have one.
pub fn doacross(profile: &Profile) -> Option<Finding> {
    let site = profile.main_doacross()?;
    let text = format!(
        "{}: this loop's iterations wait for each other, which is counted as work, so there is no scaling estimate: \
         time it on fewer threads to see what they bring.",
        profile.sites[site].phrase()
    );
    Some(Finding { cost: (super::WORTH_SAYING * profile.capacity() as f64) as u64 + 1, text, site: Some(site) })
}

/// What is wrong with a construct at whose end no team waits.
fn own_fault(site: &Site, profile: &Profile) -> Option<(u64, String)> {
    let (totals, name) = (&site.totals, site.kind.name());
    let or_setting = |remedy, setting| if site.has_source { remedy } else { setting };
    Some(match site.kind {
        Kind::Critical | Kind::Lock | Kind::Atomic | Kind::Ordered => {
            let (what, remedy) = match site.kind {
                Kind::Critical => ("critical section", "move work out of it, or use a `reduction` or an `atomic`"),
                Kind::Ordered => ("ordered block", "move work out of it, or try `schedule(static, 1)`"),
                Kind::Atomic => ("atomic, which needs a lock", "use a `reduction`"),
                _ => ("lock", "hold it for less time, or give each part of the data its own"),
            };
            let remedy = or_setting(remedy, "more threads only lengthen the queue, so lower OMP_NUM_THREADS");
            let waiting = percent(share(totals.lock_wait, profile.capacity()));
            // The time for which it is held is counted when it is released, and a crash may come first.
            let held = match totals.work {
                0 => "which has not been released".into(),
                work => format!("held {} a time", duration(work / totals.calls.max(1))),
            };
            (totals.lock_wait, format!("threads wait {waiting} of their time for this {what}, {held}: {remedy}"))
        }
        Kind::Task if net_work(totals) < SMALL_TASK * totals.tasks => {
            let (tasks, mean) = (count(totals.tasks), duration(net_work(totals) / totals.tasks));
            let remedy = or_setting(
                "make fewer, with a cut-off or a `grainsize`",
                "give each more work, if the library lets you",
            );
            (totals.work, format!("{tasks} tasks average only {mean}: {remedy}"))
        }
        Kind::ToDevice | Kind::FromDevice => {
            let (time, data, calls) = (duration(totals.work), bytes(totals.amount), several(totals.calls, "call"));
            let remedy = if site.has_source && totals.calls > 1 {
                ": keep the data on the device with `target data`"
            } else {
                ""
            };
            (totals.work, format!("this {name} takes {time} to move {data} in {calls}{remedy}"))
        }
        _ => return None,
    })
}

fn team(site: &Site) -> u64 {
    site.team.max(1)
}

/// A thread on its own spends time in a barrier only if it loses its CPU there.
fn waits_for_nobody(site: &Site) -> bool {
    let has_tasks = site.totals.tasks > 0 || site.totals.offered > 0;
    team(site) == 1 && !has_tasks && !matches!(site.kind, Kind::Taskwait | Kind::Taskgroup)
}

fn cause(site: &Site) -> Cause {
    let (wait, causes) = (site.totals.own_wait, site.causes);
    // Waits for tasks are counted on each thread, and what a team does together once.
    let turns =
        site.totals.calls.max(1) * if matches!(site.kind, Kind::Taskwait | Kind::Taskgroup) { 1 } else { team(site) };
    let is_held_up = 2 * (causes.no_cpu + causes.late) >= wait;
    // The causes count each delay for every thread that it may have kept waiting.
    let delays = (causes.no_cpu + causes.late) / (team(site) - 1).max(1);
    if site.kind.is_shared_out() && net_work(&site.totals) < SHORT_WORK * turns && site.is_frequent() {
        Cause::Short
    } else if 2 * causes.uneven >= wait && causes.uneven >= delays {
        Cause::Uneven
    } else if wait < SHORT_WAIT * turns {
        Cause::Short
    } else if is_held_up {
        Cause::HeldUp
    } else if wait < WAKING * turns {
        Cause::Unknown
    } else {
        Cause::Varying
    }
}

impl Site {
    /// A construct that is short and rare is waited at for some other reason.
    fn is_frequent(&self) -> bool {
        self.totals.calls >= 100
    }
}

fn noun(site: &Site) -> &'static str {
    match site.kind {
        Kind::Parallel | Kind::Teams => "region",
        Kind::Single | Kind::Sections => "construct",
        _ if site.is_wait() => site.kind.name(),
        _ => "loop",
    }
}

fn too_short(site: &Site) -> String {
    let (calls, each) = (count(site.totals.calls), duration(site.time / site.totals.calls.max(1)));
    let remedy = match site.kind {
        Kind::Parallel | Kind::Teams => "put one region around the outer loop, or add an `if` clause",
        Kind::BalancedLoop => "make an outer loop the parallel one",
        _ => "do more work between one wait and the next",
    };
    format!("this {} runs {calls} times for only {each}: {remedy}", noun(site))
}

fn waiting(site: &Site, profile: &Profile) -> String {
    match site.is_wait() {
        true => format!(
            "threads wait {} of their time at this {}",
            percent(share(site.totals.own_wait, profile.capacity())),
            noun(site)
        ),
        false => {
            format!("threads wait {} of this {}", percent(share(site.totals.own_wait, site.totals.time())), noun(site))
        }
    }
}

/// What to do about threads that wait at the end of `site` because their work differs.
fn remedy(site: &Site, cause: Cause) -> String {
    let pieces = site.totals.amount / site.totals.calls.max(1);
    let has_few_pieces = (1..2 * team(site)).contains(&pieces) && !pieces.is_multiple_of(team(site));
    let collapse =
        || format!("it has {} for {}, so try `collapse`", several(pieces, "iteration"), several(team(site), "thread"));
    let long_iterations = "a few long iterations hold the others up, so split them, or start with the longest";
    match site.kind {
        Kind::BalancedLoop if has_few_pieces => collapse(),
        Kind::BalancedLoop => "it balances itself, so look for a few long iterations".into(),
        Kind::Taskwait | Kind::Taskgroup => "a few long tasks hold the others up, so split them".into(),
        _ if site.totals.tasks > 0 && 2 * site.causes.chain >= site.totals.own_wait => {
            "its tasks form a long chain, so let fewer of them depend on each other".into()
        }
        _ if site.totals.tasks > 0 || site.totals.offered > 0 => {
            "there are too few tasks ready for them, so make more and smaller ones".into()
        }
        Kind::Barrier | Kind::Parallel if 2 * site.causes.masked >= site.totals.own_wait => {
            "one runs a `masked` block meanwhile, so shorten that, or put a dynamic loop before the wait".into()
        }
        Kind::Single => "one runs the `single` block, so shorten it or add `nowait`".into(),
        Kind::Sections => format!("even out its {}, or use tasks", several(pieces, "section")),
        Kind::StaticLoop | Kind::DynamicLoop | Kind::GuidedLoop | Kind::Loop if has_few_pieces => collapse(),
        _ if matches!(cause, Cause::Unknown) => "no thread has more work overall, and each wait is brief".into(),
        // With one iteration for each thread, or chunks of one, no schedule does better.
        Kind::StaticLoop | Kind::DynamicLoop | Kind::GuidedLoop | Kind::Loop if pieces == team(site) => {
            long_iterations.into()
        }
        Kind::DynamicLoop | Kind::GuidedLoop if site.totals.width <= 1 => long_iterations.into(),
        Kind::DynamicLoop => {
            format!("its chunks have {}, so try smaller ones", several(site.totals.width, "iteration"))
        }
        Kind::GuidedLoop => "its first chunks are too large, so try `schedule(dynamic)`".into(),
        _ if matches!(cause, Cause::Varying) => {
            "a different one has the most work each time, so for a loop try `schedule(dynamic)`".into()
        }
        Kind::StaticLoop | Kind::Loop => "try `schedule(dynamic)`".into(),
        // gcc shares out a static loop without telling the runtime.
        _ => "their work is uneven, so for a loop try `schedule(dynamic)`".into(),
    }
}
