//! Going to sleep while another thread makes work.

use crate::harness::{Plain, explore, fence_and_wake, sleep_until};
use crate::shim::atomic::{AtomicBool, Ordering::*};
use crate::sync::parker::{Appetite, Parker, SleeperFlag};
use crate::sync::queue::{Advice, Queue};

#[test]
fn a_wake_up_that_comes_late_does_not_swallow_the_next() {
    let run = |num: usize, (parker, changes): &(Parker, [AtomicBool; 2])| match num {
        0 => changes.iter().for_each(|change| sleep_until(parker, || change.load(Relaxed))),
        _ => {
            changes[num - 1].store(true, Relaxed);
            fence_and_wake(parker);
        }
    };
    explore(3, Default::default, run, |_| ());
}

struct Team {
    queue: Queue<usize>,
    hungry: SleeperFlag,
    parkers: [Parker; 2],
    tasks: [Plain; 2],
}

impl Team {
    fn new() -> Self {
        Self { queue: Queue::new(false), hungry: <_>::default(), parkers: <_>::default(), tasks: <_>::default() }
    }

    fn push(&self, task: usize) {
        self.tasks[task].add(1);
        self.queue.push(task, Advice::Keep);
        if self.hungry.is_raised() {
            self.hungry.wake_for_a_task(self.parkers.iter());
        }
    }

    fn run_one_task(&self, thief: usize) {
        loop {
            self.parkers[thief].sleep_unless(Appetite::Any, None, || {
                self.hungry.raise();
                self.queue.holds(|_| true)
            });
            if let Some(task) = self.queue.steal(true, |_| true) {
                return self.tasks[task].add(1);
            }
        }
    }
}

#[test]
fn a_thief_does_not_sleep_through_a_push() {
    let run =
        |num: usize, team: &Team| (0..2).for_each(|task| if num == 0 { team.push(task) } else { team.run_one_task(0) });
    explore(2, Team::new, run, |team| assert!(team.tasks.iter().all(|task| task.get() == 2)));
}

#[test]
fn a_sleeper_that_is_passed_over_is_woken_for_the_next_task() {
    let run = |num: usize, team: &Team| match num {
        0 => team.push(0),
        _ => {
            team.run_one_task(num - 1);
            if team.tasks[1].get() == 0 {
                team.push(1);
            }
        }
    };
    explore(3, Team::new, run, |team| assert!(team.tasks.iter().all(|task| task.get() == 2)));
}
