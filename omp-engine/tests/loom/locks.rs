//! The two locks, and the table of waiters.

use std::time::Duration;

use crate::harness::{Plain, sleep_until, threads};
use crate::shim::atomic::{AtomicU32, Ordering::*, fence};
use crate::shim::{World, relax};
use crate::sync::parker::Parker;
use crate::sync::spin_lock::SpinLock;
use crate::sync::wait_table::WaitTable;
use crate::sync::word_lock::{LockQueue, WordLock};

/// In the first every waiter is starving, and in the second none is.
const WORLDS: &[World] = &[World::USUAL, World::STOPPED_CLOCK];

#[test]
fn a_spin_lock_gives_its_value_to_one_thread_at_a_time() {
    let run = |_, lock: &SpinLock<u32>| (0..2).for_each(|_| lock.with(|count| *count += 1));
    threads(2).explore(SpinLock::default, run, |lock| assert_eq!(lock.with(|count| *count), 4));
}

#[derive(Default)]
struct Guarded {
    /// Its address must be known from the start.
    lock: Box<WordLock>,
    queue: LockQueue,
    parkers: [Parker; 3],
    count: Plain,
}

impl Guarded {
    fn new() -> Self {
        let guarded = Self::default();
        // loom cannot see the `OnceLock` that publishes the buckets. Another key would share the lock's bucket in
        // some executions only, and loom needs them all to start alike.
        guarded.queue.with(guarded.key(), |_| ());
        guarded
    }

    fn key(&self) -> u64 {
        std::ptr::from_ref(&*self.lock).addr() as u64
    }

    fn held_by_the_first() -> Self {
        let guarded = Self::new();
        assert!(guarded.lock.try_lock(1));
        guarded
    }

    fn lock(&'static self, num: usize, timeout: Option<Duration>) {
        let (holder, parker) = (num as u32 + 1, &self.parkers[num]);
        if !self.lock.try_lock(holder) {
            let pause = |is_ready: &dyn Fn() -> bool| {
                parker.sleep_unless(timeout, is_ready);
                // One with a timeout also leaves the queue each time, as for an idle hook.
                timeout.is_none()
            };
            while !self.queue.acquire(&self.lock, holder, parker, pause) {}
        }
        assert_eq!(self.lock.holder(), holder);
        self.count.add(1);
    }

    fn unlock(&self) {
        self.lock.unlock();
        if !self.queue.is_empty() {
            self.queue.pass_on(&*self.lock);
        }
    }

    /// For the holder. A waiter that arrives as the lock is freed may be missed, and needs its timeout.
    fn await_waiters(&self, count: usize) {
        while self.queue.is_empty() || self.queue.with(self.key(), |waiters| waiters.len()) < count {
            loom::thread::yield_now();
        }
    }
}

#[test]
fn a_word_lock_has_one_holder_at_a_time() {
    let run = |num, guarded: &'static Guarded| {
        for _ in 0..2 {
            guarded.lock(num, Some(Duration::ZERO));
            guarded.unlock();
        }
    };
    threads(2).in_worlds(WORLDS).explore(Guarded::new, run, |guarded| assert_eq!(guarded.count.get(), 4));
}

#[test]
fn a_sleeper_that_the_holder_knows_of_needs_no_timeout() {
    let run = |num, guarded: &'static Guarded| {
        if num == 0 {
            guarded.count.add(1);
            guarded.await_waiters(1);
        } else {
            guarded.lock(num, None);
        }
        guarded.unlock();
    };
    threads(2).in_worlds(WORLDS).explore(Guarded::held_by_the_first, run, |guarded| assert_eq!(guarded.count.get(), 2));
}

#[test]
fn a_starving_waiter_gets_the_lock_before_its_holder_can_take_it_again() {
    let run = |num, guarded: &'static Guarded| {
        if num == 0 {
            guarded.await_waiters(1);
            guarded.unlock();
            guarded.lock(num, Some(Duration::ZERO));
            assert_eq!(guarded.count.get(), 2);
        } else {
            guarded.lock(num, None);
        }
        guarded.unlock();
    };
    threads(2).explore(Guarded::held_by_the_first, run, |guarded| assert_eq!(guarded.lock.holder(), 0));
}

#[test]
fn a_lock_that_is_handed_over_has_one_holder_beside_a_newcomer() {
    let run = |num, guarded: &'static Guarded| {
        match num {
            0 => guarded.count.add(1),
            1 => guarded.lock(num, Some(Duration::ZERO)),
            _ => {
                (0..).take_while(|_| !guarded.lock.try_lock(3)).for_each(relax);
                guarded.count.add(1);
            }
        }
        guarded.unlock();
    };
    threads(3).explore(Guarded::held_by_the_first, run, |guarded| assert_eq!(guarded.count.get(), 3));
}

#[derive(Default)]
struct Turns {
    turn: AtomicU32,
    table: WaitTable<(), 1>,
    parkers: [Parker; 3],
    count: Plain,
}

#[test]
fn each_waiter_for_a_turn_is_woken_by_its_key() {
    let make = || {
        let turns = Turns::default();
        turns.table.with(0, |_| ());
        turns
    };
    let run = |num: usize, Turns { turn, table, parkers, count }: &'static Turns| {
        if num > 0 {
            table.enter(num as u64, &parkers[num], ());
            sleep_until(&parkers[num], || turn.load(Acquire) == num as u32);
            table.leave(num as u64, &parkers[num]);
        }
        assert_eq!(count.get(), num);
        count.add(1);
        turn.store(num as u32 + 1, Release);
        fence(SeqCst);
        table.wake(num as u64 + 1);
    };
    threads(3).explore(make, run, |turns| assert!(turns.table.is_empty()));
}
