//! Says in plain words what most limits the speed-up. Findings are ranked by the threads' time that they cost.
//!
//! A finding names a cause only if the records show it, and a change to the source only if there is one to change.

mod constructs;
#[cfg(test)]
mod tests;
mod whole_run;

use std::cmp::Reverse;

use super::Profile;
use super::units::{percent, share};

/// The share of the threads' time from which a finding is worth a sentence.
const WORTH_SAYING: f64 = 0.05;
const MOST_FINDINGS: usize = 3;

pub struct Finding {
    /// The threads' time that the fault costs.
    cost: u64,
    pub text: String,
    /// The row that it is about.
    pub site: Option<usize>,
}

impl Finding {
    fn general(cost: u64, text: String) -> Self {
        Self { cost, text, site: None }
    }
}

/// The weightiest first. There is at least one if any construct was recorded.
pub fn advice(profile: &Profile) -> Vec<Finding> {
    let has_constructs = !profile.sites.is_empty() || profile.total(|process| process.parallel) > 0;
    if !has_constructs || profile.total(|process| process.lifetime()) == 0 {
        return Vec::new();
    }
    let (mut findings, held_up) = constructs::findings(profile);
    let of_run = [
        whole_run::serial(profile),
        whole_run::uneven_ranks(profile),
        whole_run::mpi(profile),
        constructs::doacross(profile),
        whole_run::held_up(profile, &held_up),
    ];
    findings.extend(of_run.into_iter().flatten());
    findings.retain(|finding| is_worth_saying(finding.cost, profile));
    findings.sort_by_key(|finding| Reverse(finding.cost));
    findings.truncate(MOST_FINDINGS);
    if profile.total(|process| process.parallel) == 0 {
        let text = "No region had more than one thread: see OMP_NUM_THREADS, the `if` clauses, and `omp info`.";
        findings.insert(0, Finding::general(0, text.into()));
    }
    if findings.is_empty() {
        let text = format!(
            "No one serial part, wait or lock costs {} of the threads' time. If the program scales badly all the same, \
             suspect memory bandwidth, or threads that write to one cache line.",
            percent(WORTH_SAYING)
        );
        findings.push(Finding::general(0, text));
    }
    findings
}

pub fn is_worth_saying(cost: u64, profile: &Profile) -> bool {
    share(cost, profile.capacity()) >= WORTH_SAYING
}
