//! The four bytes behind an OpenMP lock or critical section.
//!
//! The word is zero, or the holder's id shifted left by one.
//! 1. A thread takes the lock with a compare-exchange from zero (Acquire), and frees it with a store (Release).
//! 2. One that has waited for a while joins a [`LockQueue`]. A thread that frees the lock wakes the first in that.
//! 3. If the first has waited too long, the other takes the lock on its behalf, and tells it so (Release).
//!
//! Freeing the lock takes no fence, which halves the cost of an uncontended one. So a waiter's sleep has a timeout.

use super::parker::Parker;
use super::wait_table::WaitTable;
use crate::policy::WAKE_UP;
use crate::shim::atomic::{AtomicU32, Ordering::*, fence};
use crate::shim::clock::{self, Ticks};

/// Whoever has waited this long gets the next turn. Until then a running thread may take it, which saves a wake-up.
const STARVING: Ticks = 64 * WAKE_UP;

/// All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(transparent)]
pub struct WordLock(pub AtomicU32);

/// A waiter's id, and from when it is to be served.
pub struct LockWaiter {
    holder: u32,
    due: Ticks,
}

/// The waiters of all locks.
pub type LockQueue = WaitTable<LockWaiter, 64>;

impl WordLock {
    /// Takes the lock if it is free. `holder` is above zero and below 2^31.
    #[inline]
    pub fn try_lock(&self, holder: u32) -> bool {
        self.0.compare_exchange(0, holder << 1, Acquire, Relaxed).is_ok()
    }

    /// The holder's id, or zero.
    #[inline]
    pub fn holder(&self) -> u32 {
        self.0.load(Relaxed) >> 1
    }

    /// Frees the lock if `holder`, who no longer exists, still has it.
    pub fn take_from(&self, holder: u32) -> bool {
        self.0.compare_exchange(holder << 1, 0, Relaxed, Relaxed).is_ok()
    }

    /// The caller goes on with [`LockQueue::pass_on`], unless that queue is empty.
    #[inline]
    pub fn unlock(&self) {
        self.0.store(0, Release);
    }
}

impl LockQueue {
    /// Takes `lock` for `holder`, as one of the queue. `pause` passes time, and must not sleep if its argument is true.
    /// If it returns false the thread leaves the queue, and the result says whether it has the lock all the same.
    pub fn acquire(
        &self,
        lock: &WordLock,
        holder: u32,
        parker: &'static Parker,
        mut pause: impl FnMut(&dyn Fn() -> bool) -> bool,
    ) -> bool {
        let key = std::ptr::from_ref(lock).expose_provenance() as u64;
        let is_served = || parker.has_been_served.load(Acquire);
        self.enter(key, parker, LockWaiter { holder, due: clock::now() + STARVING });
        let mut stays = true;
        let is_taken = loop {
            let is_taken = is_served() || (lock.holder() == 0 && lock.try_lock(holder));
            if is_taken || !stays {
                break is_taken;
            }
            stays = pause(&|| is_served() || lock.holder() == 0);
        };
        self.leave(key, parker);
        parker.has_been_served.swap(false, Acquire) || is_taken
    }

    /// The caller has just freed `lock`, which may no longer exist.
    #[cold]
    pub fn pass_on(&self, lock: *const WordLock) {
        let key = lock.addr() as u64;
        let first = self.with(key, |waiters| {
            let mut waiters = waiters.iter_mut().filter(|waiter| waiter.key == key);
            let (first, now) = (waiters.next()?, clock::now());
            // SAFETY: the waiter has a reference to a lock at this address, and cannot leave meanwhile.
            let lock = unsafe { &*std::ptr::with_exposed_provenance::<WordLock>(key as usize) };
            if now >= first.value.due && lock.try_lock(first.value.holder) {
                first.parker.has_been_served.store(true, Release);
                // If every turn went to a sleeper, a crowded lock would run at the pace of the kernel's scheduler.
                waiters.take(1).for_each(|next| next.value.due = next.value.due.max(now + STARVING / 2));
            }
            Some(first.parker)
        });
        fence(SeqCst);
        first.inspect(|parker| parker.wake());
    }
}
