//! `omp profile`, on programs whose profiles are known and on real ones.

mod clients;
mod interop;
mod known;
mod page;
mod report;
#[expect(dead_code, reason = "shared with the other test targets")]
#[path = "../omp/sandbox.rs"]
mod sandbox;

fn main() {
    omp_testkit::run_trials(
        [known::trials(), page::trials(), clients::trials(), interop::trials()].into_iter().flatten().collect(),
    );
}
