//! No task is left while a free agent could take a seat, and an offer goes to one thread.

use crate::harness::{Plain, fence_and_wake, sleep_until, threads};
use crate::shim::World;
use crate::sync::parker::Parker;
use crate::sync::queues::Lane;
use crate::sync::seat::Seat;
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
    let run = |num, (seat, parker, work): &'static (Seat, Parker, Plain)| {
        if num == 0 {
            work.add(1);
            if !seat.offer(0, 7, &[8]) || seat.take_back() {
                work.add(1);
            } else {
                sleep_until(parker, || seat.has_finished());
            }
            return assert_eq!(work.get(), 2);
        }
        seat.open();
        while !seat.close() {
            if let Some((_, function, words)) = seat.take() {
                assert_eq!((function, words[0]), (7, 8));
                work.add(1);
                seat.open();
                fence_and_wake(parker);
            }
        }
    };
    threads(2).explore(Default::default, run, |(seat, ..)| assert!(!seat.has_offer()));
}

/// Thread 1 stands for each agent that is sent to the second member.
#[test]
fn a_blocked_owners_tasks_reach_a_member_that_keeps_falling_vacant() {
    let run = |num, team: &'static Team| match (num, team.thread(num)) {
        (0, owner) => {
            owner.push(0);
            owner.push(1);
            owner.block();
        }
        (_, agent) => agent.fill_vacancies(),
    };
    threads(2).in_worlds(FENCES).explore(|| Team::new(2, 2), run, Team::assert_each_has_run);
}

#[test]
fn a_task_from_outside_outlives_a_caller_that_takes_the_vacant_member() {
    let run = |num, team: &'static Team| match (num, team.thread(num)) {
        (0, outsider) => outsider.push_to_lane(Lane::Yielded, 0),
        (1, agent) => agent.fill_vacancies(),
        _ => team.thread(1).borrow_vacancy(),
    };
    threads(3).explore(|| Team::new(2, 1), run, Team::assert_each_has_run);
}

#[test]
fn a_lender_gets_its_member_back_and_its_last_task_reaches_an_agent() {
    let run = |num, team: &'static Team| match (num, team.thread(1)) {
        (0, agent) => agent.fill_vacancies(),
        (_, lender) => lender.take_back_and_push(0),
    };
    threads(2).explore(|| Team::new(2, 1), run, Team::assert_each_has_run);
}
