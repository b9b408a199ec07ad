//! `omp profile`, on programs whose profiles are known and on real ones.

mod advice;
mod agents;
mod callers;
mod clients;
mod interop;
mod known;
mod page;
#[path = "../rayon/mod.rs"]
mod rayon;
mod records;
mod report;
#[expect(dead_code, reason = "shared with the other test targets")]
#[path = "../omp/sandbox.rs"]
mod sandbox;

fn main() {
    if let [_, argument, case] = &Vec::from_iter(std::env::args())[..]
        && argument == agents::ARGUMENT
    {
        return agents::run(case);
    }
    let trials = [
        known::trials(),
        advice::trials(),
        callers::trials(),
        records::trials(),
        agents::trials(),
        page::trials(),
        clients::trials(),
        interop::trials(),
    ];
    omp_testkit::run_trials(trials.into_iter().flatten().collect());
}
