//! Each queued task is taken exactly once.

use crate::harness::{Plain, assert_all, threads};
use crate::shim::World;
use crate::sync::deque::Deque;
use crate::team::{Allowed, Team};

const FENCES: &[World] = &[World::USUAL, World::SLOW_FENCE, World::NO_FENCE];

#[derive(Default)]
struct Bare {
    deque: Deque<()>,
    tasks: [Plain; 3],
}

impl Bare {
    fn open() -> Self {
        let bare = Self::default();
        // SAFETY: no other thread has started.
        unsafe { bare.deque.as_owner(|_| 2) };
        bare
    }

    /// The third push outgrows the private room.
    fn push_and_pop(&self) {
        // SAFETY: one thread of each model calls this.
        unsafe {
            for (index, task) in self.tasks.iter().enumerate() {
                task.add(1);
                if !self.deque.push(index) {
                    self.deque.as_owner(|_| 2);
                }
                if index == 1 {
                    self.pop();
                }
            }
            while self.pop() {}
        }
    }

    /// # Safety
    /// The caller is the owner.
    unsafe fn pop(&self) -> bool {
        // SAFETY: the caller's promise.
        let mut task = unsafe { self.deque.pop(|_| true) };
        if task.is_none() && self.deque.has_tasks() {
            // SAFETY: the same.
            unsafe {
                self.deque.as_owner(|deque| {
                    task = deque.len().checked_sub(1).map(|newest| deque.remove_as_owner(newest));
                    2
                });
            }
        }
        task.map(|task| self.tasks[task].add(1)).is_some()
    }

    fn force_and_steal(&self) {
        self.deque.as_thief(|deque| deque.claim(2, 0)).inspect(|claim| claim.enforce());
        let task = self.deque.as_thief(|deque| {
            deque.claim(2, 0);
            (deque.len() > 0).then(|| deque.remove(0))
        });
        task.inspect(|&task| self.tasks[task].add(1));
    }
}

#[test]
fn an_owner_and_a_forcing_thief_never_take_the_same_task() {
    let run =
        |num, bare: &Bare| if num == 0 { bare.push_and_pop() } else { (0..2).for_each(|_| bare.force_and_steal()) };
    threads(2).in_worlds(FENCES).explore(Bare::open, run, |bare| assert_all(&bare.tasks, 2));
}

#[test]
fn two_forcing_thieves_share_one_claim() {
    let run = |num, bare: &Bare| if num == 0 { bare.push_and_pop() } else { bare.force_and_steal() };
    threads(3).long().in_worlds(FENCES).explore(Bare::open, run, |bare| assert_all(&bare.tasks, 2));
}

#[test]
fn an_owner_that_takes_its_tasks_back_beside_a_searcher_loses_and_repeats_none() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num > 0 {
            return me.help(Allowed::Any);
        }
        (0..2).for_each(|task| _ = me.push(task));
        while me.run_newest() {}
        me.close();
    };
    threads(2).long().in_worlds(&[World::SLOW_FENCE]).explore(|| Team::new(2, 2), run, Team::assert_each_ran_once);
}

/// With the clock stopped, tasks seem tiny, and a thief's second steal moves all that are left to its own line.
#[test]
fn tasks_that_are_stolen_together_each_run_once() {
    let run = |num, team: &'static Team| {
        let me = team.thread(num);
        if num == 0 {
            (0..3).for_each(|task| _ = me.push(task));
        }
        me.help(Allowed::OldestFirst);
    };
    threads(2).long().in_worlds(&[World::STOPPED_CLOCK]).explore(|| Team::new(2, 3), run, Team::assert_each_ran_once);
}
