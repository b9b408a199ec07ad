//! Work stays within reach of threads that sleep, or are about to, while its owner never comes back to its queue.

use crate::harness::{fence_and_wake, sleep_until, threads};
use crate::shim::atomic::{AtomicBool, Ordering::*};
use crate::shim::{World, relax};
use crate::sync::parker::Parker;
use crate::sync::queues::{Lane, QueueHandle};
use crate::team::{Allowed, PHASE, Team, Thread};

const WORLDS: &[World] = &[World::SLOW_FENCE, World::NO_FENCE, World::STOPPED_CLOCK];

#[test]
fn a_wake_up_that_comes_late_does_not_swallow_the_next() {
    let run = |num: usize, (parker, changes): &'static (Parker, [AtomicBool; 2])| match num {
        0 => changes.iter().for_each(|change| sleep_until(parker, || change.load(Relaxed))),
        _ => {
            changes[num - 1].store(true, Relaxed);
            fence_and_wake(parker);
        }
    };
    threads(3).explore(Default::default, run, |_| ());
}

#[test]
fn a_sleeper_is_woken_whether_or_not_its_deputy_answers() {
    let run = |num: usize, (parker, change): &'static (Parker, AtomicBool)| match num {
        0 => {
            parker.expect_deputy(1);
            sleep_until(parker, || change.load(Relaxed));
        }
        1 => {
            change.store(true, Relaxed);
            fence_and_wake(parker);
        }
        _ => {
            // The hint is not loom's, so this load is what lets the others run before it is read.
            parker.is_asleep();
            parker.wake_if_asked();
        }
    };
    threads(3).explore(Default::default, run, |_| ());
}

/// The first push is shared, and the second is private unless the other has intervened.
fn push_two_and_block(num: usize, team: &'static Team, allowed: Allowed) {
    let me = team.thread(num);
    if num > 0 {
        return me.help(allowed);
    }
    (0..2).for_each(|task| _ = me.push(task));
    me.block();
}

#[test]
fn a_free_member_runs_the_shared_and_private_tasks_of_a_blocked_owner() {
    let run = |num, team| push_two_and_block(num, team, Allowed::Any);
    threads(2).in_worlds(WORLDS).explore(|| Team::new(2, 2), run, Team::assert_each_ran_once);
}

/// A task that the owner takes back under the lock leaves the deque open and empty.
#[test]
fn a_free_member_runs_a_task_that_is_pushed_after_a_pop() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Any);
        }
        me.push(0);
        me.run_newest();
        me.push(1);
        me.block();
    };
    threads(2).long().in_worlds(&[World::SLOW_FENCE]).explore(|| Team::new(2, 2), run, Team::assert_each_ran_once);
}

#[test]
fn a_member_in_taskwait_reaches_its_descendant_under_another_task() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Only(&[1]));
        }
        me.push(0);
        // As it does on its way to another thread's task.
        me.close();
        (1..3).for_each(|task| _ = me.push(task));
        me.block();
    };
    let check = |team: &Team| assert_eq!([0, 1, 2].map(|task| team.has_run(task)), [false, true, false]);
    threads(2).long().in_worlds(WORLDS).explore(|| Team::new(2, 3).with_ancestor(1, &[1]), run, check);
}

#[test]
fn a_member_in_taskwait_runs_the_shared_and_private_descendants_of_a_blocked_owner() {
    let make = || Team::new(2, 2).with_ancestor(1, &[0, 1]);
    let run = |num, team| push_two_and_block(num, team, Allowed::Only(&[0, 1]));
    threads(2).in_worlds(WORLDS).explore(make, run, Team::assert_each_ran_once);
}

#[test]
fn a_member_in_taskwait_reaches_a_descendant_that_is_pushed_after_a_pop() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Only(&[1]));
        }
        me.push(0);
        // SAFETY: this thread is the owner.
        let search = unsafe { crate::sync::steal::Search::new(me.handle, Allowed::Only(&[0]), false) };
        assert_eq!(search.take_own(), Some(0));
        me.push(1);
        me.block();
    };
    threads(2).in_worlds(&[World::SLOW_FENCE]).explore(
        || Team::new(2, 2).with_ancestor(1, &[1]),
        run,
        |team| assert!(team.has_run(1)),
    );
}

/// The owner's deque is open for an unrelated task when it takes the descendant, whose child it then waits for.
#[test]
fn a_member_in_taskwait_reaches_the_child_of_a_descendant_that_came_from_a_line() {
    let make = || {
        Team::new(2, 3).with_ancestor(1, &[1, 2]).with_body(|me, task| {
            if task == 1 {
                me.push(2);
                me.block();
            }
        })
    };
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Only(&[1, 2]));
        }
        me.push_to_lane(Lane::Urgent, 1);
        me.push(0);
        me.help(Allowed::Any);
    };
    threads(2).explore(make, run, |team| assert!(team.has_run(1) && team.has_run(2)));
}

#[test]
fn tasks_in_lines_wake_a_free_member() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Any);
        }
        me.push_to_lane(Lane::Urgent, 0);
        me.push_to_lane(Lane::Yielded, 1);
        me.block();
    };
    threads(2).explore(|| Team::new(2, 2), run, Team::assert_each_ran_once);
}

/// As when an event is fulfilled by a thread outside the team.
#[test]
fn a_task_that_another_thread_puts_in_a_members_line_wakes_its_ancestor() {
    let run = |num, team: &'static Team| match num {
        0 => team.thread(0).help(Allowed::Only(&[1])),
        _ => (0..2).for_each(|task| team.thread(0).push_to_lane(Lane::Batch, task)),
    };
    let make = || Team::new(1, 2).with_ancestor(0, &[1]);
    threads(2).explore(make, run, |team| assert!(!team.has_run(0) && team.has_run(1)));
}

/// Each task waits for the other to start.
#[test]
fn two_tasks_reach_two_sleepers() {
    let make = || Team::new(3, 2).with_body(|me, _| me.block());
    let run = |num, team| push_two_and_block(num, team, Allowed::Any);
    threads(3).long().lagging().in_worlds(&[World::SLOW_FENCE]).explore(make, run, Team::assert_each_ran_once);
}

fn after_a_phase_with_tasks(size: usize) -> Team {
    let team = Team::new(size, 1);
    team.queues.expect_tasks(PHASE - 1);
    team
}

fn from_the_phase_before(thread: Thread, num: u32) -> Thread {
    Thread { handle: QueueHandle { num, phase: PHASE - 1, ..thread.handle }, ..thread }
}

fn assert_only_the_last_thread_ran(team: &Team) {
    team.assert_each_ran_once();
    assert_eq!(team.runs[2].get(), 1);
}

#[test]
fn a_worker_of_an_older_phase_takes_no_task_and_swallows_no_wake_up() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        match num {
            0 => _ = me.push(0),
            1 => from_the_phase_before(me, 1).idle(),
            _ => me.help(Allowed::Any),
        }
    };
    threads(3).long().lagging().explore(|| after_a_phase_with_tasks(3), run, assert_only_the_last_thread_ran);
}

#[test]
fn a_worker_whose_member_has_gone_to_another_swallows_no_wake_up() {
    let make = || after_a_phase_with_tasks(2).with_occupant(1);
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        match num {
            0 => _ = me.push(0),
            1 => from_the_phase_before(me, 1).idle(),
            _ => {
                team.occupant.as_ref().unwrap().store(num, Release);
                Thread { handle: QueueHandle { num: 1, ..me.handle }, ..me }.help(Allowed::Any);
            }
        }
    };
    threads(3).long().explore(make, run, assert_only_the_last_thread_ran);
}

#[test]
fn a_worker_that_has_left_runs_tasks_and_gives_its_deque_back_closed() {
    let make = || Team::new(2, 2).with_body(|me, task| _ = task == 0 && me.push(1));
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.idle();
        }
        me.push(0);
        me.block();
        (0..).take_while(|_| team.members[1].is_lent()).for_each(relax);
        assert!(team.members[1].is_closed());
    };
    threads(2).explore(make, run, Team::assert_each_ran_once);
}

/// A pop hides the newest task for a moment, in which another member may close the deque and find it empty.
#[test]
fn a_task_that_its_owner_looks_at_and_leaves_reaches_a_free_member() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Any);
        }
        (0..2).for_each(|task| _ = me.push(task));
        // SAFETY: this thread is the owner.
        assert_eq!(unsafe { crate::sync::steal::Search::new(me.handle, Allowed::Only(&[]), false) }.take_own(), None);
        me.block();
    };
    threads(2).lagging().in_worlds(&[World::SLOW_FENCE]).explore(|| Team::new(2, 2), run, Team::assert_each_ran_once);
}

/// The same, where the sleeper is found by its mark.
#[test]
fn a_task_that_its_owner_looks_at_and_leaves_reaches_a_member_in_taskwait() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Only(&[0, 1]));
        }
        (0..2).for_each(|task| _ = me.push(task));
        // SAFETY: this thread is the owner.
        assert_eq!(unsafe { crate::sync::steal::Search::new(me.handle, Allowed::Only(&[]), false) }.take_own(), None);
        me.block();
    };
    let make = || Team::new(2, 2).with_ancestor(1, &[0, 1]);
    threads(2).lagging().in_worlds(&[World::SLOW_FENCE]).explore(make, run, Team::assert_each_ran_once);
}

/// As in a `join` whose first half is long.
#[test]
fn the_tasks_under_one_that_the_owner_pops_and_blocks_in_reach_a_free_member() {
    let make = || {
        Team::new(2, 3).with_body(|me, _| {
            if me.index == 0 {
                me.block();
            }
        })
    };
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Any);
        }
        (0..3).for_each(|task| _ = me.push(task));
        me.run_newest();
    };
    threads(2).long().in_worlds(&[World::SLOW_FENCE]).explore(make, run, Team::assert_each_ran_once);
}

#[test]
fn a_member_in_taskwait_runs_grandchildren_once_their_parent_awaits_them() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::OnceAwaited(team));
        }
        (0..2).for_each(|task| _ = me.push(task));
        me.await_children(0);
        me.block();
    };
    let make = || Team::new(2, 2).with_ancestor(1, &[0, 1]);
    threads(2).long().in_worlds(WORLDS).explore(make, run, Team::assert_each_ran_once);
}

/// Each member queues a task that waits for the other member's second.
#[test]
fn members_that_start_the_oldest_first_never_all_wait_for_queued_tasks() {
    let make = || {
        Team::new(2, 4).with_tasks_that_wait().with_body(|me, task| {
            if task % 2 == 0 {
                me.block_until_started(3 - task);
            }
        })
    };
    let run = |num: usize, team: &'static Team| {
        let me = team.thread(num);
        (0..2).for_each(|task| _ = me.push(2 * num + task));
        me.help(Allowed::OldestFirst);
    };
    threads(2).lagging().explore(make, run, Team::assert_each_ran_once);
}
