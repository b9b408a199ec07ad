//! `teams`.

use omp_core::raw::{Job, TeamsClauses};

use super::parallel::run_body;
use crate::abi::thread;

entry! {
    /// A `teams` region outside any target region.
    fn GOMP_teams_reg(site; function: usize, data: usize, count: u32, thread_limit: u32, _flags: u32) {
        let clauses = TeamsClauses { fewest: count, most: count, thread_limit };
        // SAFETY: every team can run the body.
        unsafe { thread().teams(clauses, Job { run: run_body, words: &[function, data] }, site) }
    }

    /// Inside a target region, the program runs the body for as long as this returns true.
    fn GOMP_teams4(site; fewest: u32, most: u32, thread_limit: u32, is_first: bool) -> bool {
        if is_first {
            // These teams cannot run at once, so more of them would gain nothing.
            let most = if fewest > 0 { fewest } else { most };
            thread().begin_teams_in_turn(TeamsClauses { fewest, most, thread_limit }, site);
        }
        let has_team = is_first || thread().next_team_in_turn();
        if has_team {
            thread().program_calls_body(site);
        }
        has_team
    }

    /// Before gcc 12 the body ran once, as the only team.
    fn GOMP_teams(_count: u32, thread_limit: u32) {
        thread().limit_threads(thread_limit);
    }
}
