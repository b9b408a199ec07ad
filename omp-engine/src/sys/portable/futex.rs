//! Sleeping on a word of memory, with a table of condition variables.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

static BUCKETS: [(Mutex<()>, Condvar); 61] = [const { (Mutex::new(()), Condvar::new()) }; 61];

fn bucket(word: *const AtomicU32) -> &'static (Mutex<()>, Condvar) {
    &BUCKETS[word.addr() % BUCKETS.len()]
}

/// Sleeps while `word` holds `expected`. It may return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let (lock, sleepers) = bucket(word);
    let guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
    if word.load(Relaxed) == expected {
        match timeout {
            Some(timeout) => drop(sleepers.wait_timeout(guard, timeout)),
            None => drop(sleepers.wait(guard)),
        }
    }
}

/// Wakes at least one thread that sleeps on `word`, which may have been freed meanwhile.
pub fn wake_one(word: *const AtomicU32) {
    let (lock, sleepers) = bucket(word);
    drop(lock.lock());
    sleepers.notify_all();
}

pub fn wake_all(word: &AtomicU32) {
    wake_one(word);
}
