//! Counts the threads of all teams and processes on a machine against its CPUs.

use std::collections::HashMap;

use super::{Process, Profile};

/// The threads on one machine at its busiest.
pub struct Crowd {
    pub threads: u32,
    pub cpus: u32,
    /// How many processes they belong to, and how many teams.
    pub processes: u32,
    pub teams: u32,
}

impl Crowd {
    /// That of the machine with the most threads for each CPU, if it has more than one.
    pub fn of(profile: &Profile) -> Option<Self> {
        let mut machines: HashMap<&str, Vec<&Process>> = HashMap::new();
        profile.processes.iter().for_each(|process| machines.entry(&process.host).or_default().push(process));
        // A process that is bound to a few CPUs can be crowded on an empty machine.
        let alone = profile.processes.iter().map(|process| Self::at_busiest(&[process]));
        let crowds = alone.chain(machines.values().map(|processes| Self::at_busiest(processes)));
        crowds
            .filter(|crowd| crowd.threads > crowd.cpus)
            .max_by_key(|crowd| 1024 * u64::from(crowd.threads) / u64::from(crowd.cpus))
    }

    fn at_busiest(processes: &[&Process]) -> Self {
        // One that has had no team, such as a script that waits for the others, is not counted.
        let busy = processes.iter().filter(|process| process.parallel > 0 || process.rank.is_some());
        let mut changes: Vec<_> =
            busy.flat_map(|it| [(it.life.start, 1, it), (it.life.end.max(it.life.start + 1), -1, it)]).collect();
        changes.sort_by_key(|&(time, sign, _)| (time, sign));
        let (mut now, mut most) = ([0_i64; 3], [0; 3]);
        for (_, sign, process) in changes {
            let counts = [process.busiest, 1, process.busiest.div_ceil(process.threads)];
            now = std::array::from_fn(|index| now[index] + sign * i64::from(counts[index]));
            most = most.max(now);
        }
        let [threads, count, teams] = most.map(|count| count as u32);
        Self { threads, cpus: cpus(processes), processes: count, teams }
    }

    /// The size of team with which all would fit.
    pub fn fitting_team(&self) -> u32 {
        (self.cpus / self.teams.max(1)).max(1)
    }
}

/// A process's own count also knows of a quota, and of a first thread that was bound before the mask was read.
fn cpus(processes: &[&Process]) -> u32 {
    let masks = (0..processes[0].cpus.len()).map(|word| processes.iter().fold(0, |all, it| all | it.cpus[word]));
    let counts = processes.iter().map(|process| process.processors);
    let most = counts.clone().max().unwrap_or(1).max(1);
    let is_shared = processes.iter().all(|process| process.cpus == processes[0].cpus);
    if is_shared { most } else { masks.map(u64::count_ones).sum::<u32>().max(most) }
}
