//! The two locks.

use std::time::Duration;

use crate::harness::{Plain, explore};
use crate::shim::atomic::Ordering::Relaxed;
use crate::sync::spin_lock::SpinLock;
use crate::sync::word_lock::WordLock;

#[test]
fn a_spin_lock_gives_its_value_to_one_thread_at_a_time() {
    let run = |_, lock: &SpinLock<u32>| (0..2).for_each(|_| lock.with(|count| *count += 1));
    explore(2, SpinLock::default, run, |lock| assert_eq!(lock.with(|count| *count), 4));
}

type Counter = (WordLock, Plain);

fn add_one((lock, count): &Counter, holder: u32, mut has_slept: bool, timeout: Duration) {
    while !lock.try_lock(holder, has_slept) {
        lock.sleep(timeout);
        has_slept = true;
        loom::thread::yield_now();
    }
    assert_eq!(lock.holder(), holder);
    count.add(1);
    lock.unlock();
}

#[test]
fn a_word_lock_has_one_holder_at_a_time() {
    let run = |num: usize, counter: &_| (0..2).for_each(|_| add_one(counter, num as u32 + 1, false, Duration::ZERO));
    explore(2, Counter::default, run, |(_, count)| assert_eq!(count.get(), 4));
}

#[test]
fn sleepers_that_the_holder_knows_of_need_no_timeout() {
    let make = || {
        let counter = Counter::default();
        assert!(counter.0.try_lock(1, false));
        counter
    };
    let run = |num: usize, counter: &Counter| {
        if num > 0 {
            return add_one(counter, num as u32 + 1, true, Duration::MAX);
        }
        while counter.0.0.load(Relaxed) & 1 == 0 {
            loom::thread::yield_now();
        }
        counter.0.unlock();
    };
    explore(3, make, run, |(_, count)| assert_eq!(count.get(), 2));
}
