//! No task is left while a free agent could take a seat, and an offer goes to one thread.

use crate::harness::{Plain, threads};
use crate::shim::World;
use crate::sync::door::Seat;
use crate::team::Team;

const FENCES: &[World] = &[World::USUAL, World::SLOW_FENCE, World::NO_FENCE];

#[test]
fn a_blocked_owners_tasks_reach_a_guest_that_keeps_leaving() {
    let run = |num, team: &'static Team| match (num, team.thread(num)) {
        (0, owner) => {
            owner.push(0);
            owner.push(1);
            owner.block();
        }
        (_, agent) => agent.answer_calls(),
    };
    threads(2).in_worlds(FENCES).explore(|| Team::new(2, 2).with_one_vacancy(), run, Team::assert_each_ran_once);
}

/// Taking a task back opens the deque with no push, and so with no call.
#[test]
fn a_task_that_follows_one_taken_back_reaches_a_guest() {
    let run = |num, team: &'static Team| match (num, team.thread(num)) {
        (0, owner) => {
            owner.push(0);
            owner.push(1);
            owner.run_newest();
            owner.push(2);
            owner.block();
        }
        (_, agent) => agent.answer_calls(),
    };
    threads(2).in_worlds(FENCES).explore(|| Team::new(2, 3).with_one_vacancy(), run, Team::assert_each_ran_once);
}

#[test]
fn an_offer_is_run_by_the_guest_or_taken_back() {
    const OFFER: usize = 9;
    let run = |num, (seat, work): &'static (Seat, Plain)| {
        let has_work = if num == 0 {
            work.add(1);
            !seat.offer(OFFER) || seat.take_back(OFFER)
        } else {
            seat.open();
            seat.close() == Some(OFFER)
        };
        if has_work {
            work.add(1);
        }
    };
    threads(2).explore(Default::default, run, |(seat, work)| assert_eq!((work.get(), seat.has_offer()), (2, false)));
}
