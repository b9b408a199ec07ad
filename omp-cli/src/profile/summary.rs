//! The sentences around the tables.

use nix::sys::signal::Signal;
use omp_profile::record::DEPTHS;

use super::Profile;
use super::advice::advice;
use super::crowding::Crowd;
use super::run::Ending;
use super::units::{count, duration, percent, several};

impl Profile {
    /// What follows the command: `ran for 1.20 s on 4 threads`.
    pub(super) fn headline(&self) -> String {
        let busiest = self.processes.iter().map(|process| process.busiest).max().unwrap_or(0);
        let threads = match (self.processes.len(), several(busiest.into(), "thread")) {
            (0, _) => String::new(),
            (1, threads) => format!(" on {threads}"),
            (processes, threads) => format!(" in {} processes of up to {threads}", count(processes as u64)),
        };
        let ending = match self.ending {
            None if self.processes.iter().any(|process| process.is_running) => " so far".into(),
            None | Some(Ending::Exited(0)) => String::new(),
            Some(Ending::Exited(status)) => format!(", and exited with status {status}"),
            Some(Ending::Killed(number)) => match Signal::try_from(number) {
                Ok(signal) => format!(", until {signal} ended it"),
                Err(_) => format!(", until signal {number} ended it"),
            },
        };
        let recorded = match self.processes.iter().any(|process| process.has_paused) {
            true => format!("; {} of it was recorded", duration(self.since_start(self.time.end))),
            false => String::new(),
        };
        format!("ran for {}{threads}{ending}{recorded}", duration(self.duration))
    }

    pub(super) fn serial_sentence(&self) -> String {
        let (serial, all) = (self.total(|process| process.serial()), self.total(|process| process.lifetime()));
        let share = percent(self.serial_share());
        let (mpi, not_mpi) = match self.total(|process| process.mpi) {
            0 => (String::new(), ""),
            time => (format!("; MPI calls: {} ({})", percent(self.mpi_share()), duration(time)), " and MPI calls"),
        };
        format!(
            "Serial share: {share} ({} of {} outside parallel regions{not_mpi}){mpi}",
            duration(serial),
            duration(all)
        )
    }

    /// Why there is no construct to show.
    pub(super) fn lack_of_data(&self) -> Option<String> {
        let reason = match &self.processes[..] {
            _ if !self.sites.is_empty() => return None,
            [] => "No process used OpenMP, or those that did have a tool of their own or a statically linked runtime.",
            all if all.iter().any(|process| process.has_paused) => "No OpenMP construct ran while recording was on.",
            _ => "The program called OpenMP's routines, but ran no construct.",
        };
        Some(reason.into())
    }

    /// What the reader must know to trust the report.
    pub(super) fn notes(&self) -> Vec<String> {
        let cut_short = self.processes.iter().filter(|process| process.ended_in_region && !process.is_running).count();
        let is_unsaid = |sentence: &String| !advice(self).iter().any(|finding| finding.text.contains(sentence));
        let notes = [
            Crowd::of(self).map(|crowd| crowd.sentence()).filter(is_unsaid).map(|sentence| sentence + "."),
            self.processes.iter().flat_map(|process| &process.lanes).any(|lane| lane.is_cut).then(|| {
                format!("The timeline leaves out what was nested more than {DEPTHS} deep. The totals include it.")
            }),
            (cut_short > 0).then(|| {
                let who = if cut_short == 1 { "A process".into() } else { format!("{cut_short} processes") };
                format!("{who} ended within a parallel region. What was open then counts up to that moment.")
            }),
            (self.thinnings > 0).then(|| {
                format!(
                    "The timeline was thinned: it has every long span, and the short ones for 1/{} of the time. \
                     The totals are complete.",
                    count(1 << self.thinnings.min(63))
                )
            }),
            (self.hidden_threads > 0)
                .then(|| format!("The timeline leaves out {}.", several(self.hidden_threads as u64, "thread"))),
            (self.lost > 0).then(|| {
                format!("The totals lack {}: the disk was full, or a limit was reached.", several(self.lost, "record"))
            }),
            self.sites.iter().any(|site| site.name.place.line.is_none()).then(|| {
                "Where an address stands in place of a line, build with -g (in Rust, with `debug = true`).".into()
            }),
        ];
        notes.into_iter().flatten().chain(self.samples.refusals.iter().cloned()).collect()
    }
}
