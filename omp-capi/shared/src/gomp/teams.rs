//! `teams`. As on libgomp they run one after another, so programs may index by thread number without a race.

use omp_engine::raw::{Job, League, NUM_TEAMS, TeamsClauses, initial, parallel};

use super::parallel::run_body;
use crate::abi::thread;

/// libgomp's number of teams outside a target region, if nothing else gives one.
const DEFAULT_TEAMS: u32 = 3;

entry! {
    /// A `teams` region outside any target region.
    fn GOMP_teams_reg(site; function: usize, data: usize, count: u32, thread_limit: u32, _flags: u32) {
        let count = if count == 0 && NUM_TEAMS.get() == 0 { DEFAULT_TEAMS } else { count };
        let clauses = TeamsClauses { fewest: count, most: count, thread_limit, in_turn: true };
        // SAFETY: every team can run the body.
        unsafe { League::run(thread(), clauses, Job { run: run_body, words: &[function, data] }, site) }
    }

    /// Inside a target region, the program runs the body for as long as this returns true.
    fn GOMP_teams4(site; fewest: u32, most: u32, thread_limit: u32, is_first: bool) -> bool {
        if is_first {
            League::begin_in_turn(thread(), TeamsClauses { fewest, most, thread_limit, in_turn: true }, site);
        }
        let has_team = is_first || League::next_in_turn(thread());
        if has_team {
            parallel::program_calls_body(thread(), site);
        }
        has_team
    }

    /// Before gcc 12 the body ran once, as the only team.
    fn GOMP_teams(_count: u32, thread_limit: u32) {
        initial::limit_threads(thread(), thread_limit);
    }
}
