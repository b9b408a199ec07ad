//! Taking and freeing a [`WordLock`], and what a thread does while another has it.

use super::Thread;
use super::backoff::Backoff;
use super::wait::{self, WaitSpec};
use crate::fork_safe::Published;
use crate::policy::WAKE_UP;
use crate::sync::wait::{Waiter, wait};
use crate::sync::word_lock::{LockQueue, WordLock};
use crate::sys::clock::{self, Ticks};
use crate::team::after_fork;
use omp_ompt::ThreadState;
use std::cell::Cell;

/// A waiter looks at the lock ever less often, up to once in this many spins. That leaves its cache line, and the
/// data's, with the holder, which can then take the lock many times at full speed.
const LONGEST_GAP: u32 = 64;
/// A waiter joins the queue after this long, even if it goes on spinning.
const LONGEST_UNQUEUED: Ticks = 16 * WAKE_UP;

/// Made when a thread first has to queue.
static QUEUE: Published<LockQueue> = Published::new();

/// Takes a lock without telling tools. `state` is what they see meanwhile.
#[inline(always)]
pub(crate) fn acquire(thread: &Thread, lock: &WordLock, state: ThreadState) {
    if !lock.try_lock(thread.recorded_task().id) {
        wait_for(thread.as_static(), lock, state);
    }
}

/// Frees a lock that [`acquire`] has taken.
#[inline(always)]
pub(crate) fn release(lock: &WordLock) {
    let address = std::ptr::from_ref(lock);
    lock.unlock();
    if let Some(queue) = QUEUE.get().filter(|queue| !queue.is_empty()) {
        queue.pass_on(address);
    }
}

/// # Safety
/// The process has no other thread, as in the child of a `fork`.
pub(crate) unsafe fn forget_waiters() {
    // SAFETY: the caller's promise.
    QUEUE.get().inspect(|queue| unsafe { queue.abandon() });
}

#[inline(never)]
fn wait_for(thread: &'static Thread, lock: &WordLock, state: ThreadState) {
    let outer =
        thread.waiting.replace(Some(WaitSpec { id: std::ptr::from_ref(lock).addr(), ..WaitSpec::plain(state) }));
    let (holder, backoff, is_taken) = (thread.task().id, Backoff::new(thread), Cell::new(false));
    let mut waiter =
        Contender { thread, lock, state, holder, start: clock::now(), gap: 4, backoff, is_taken: &is_taken };
    wait(&mut waiter, || is_taken.get());
    waiter.backoff.finish();
    thread.waiting.set(outer);
}

/// One thread's wait for one lock.
struct Contender<'a> {
    thread: &'static Thread,
    lock: &'a WordLock,
    state: ThreadState,
    holder: u32,
    start: Ticks,
    /// The spins before its next look.
    gap: u32,
    backoff: Backoff<'static>,
    is_taken: &'a Cell<bool>,
}

impl Contender<'_> {
    /// Spins until the next look. Returns false if it is time to sleep instead.
    #[inline(always)]
    fn pass_gap(&mut self) -> bool {
        let next = if self.thread.spin_policy.is_crowded() { 1 } else { (2 * self.gap).min(LONGEST_GAP) };
        (0..std::mem::replace(&mut self.gap, next)).all(|_| self.backoff.spin())
    }
}

impl Waiter for Contender<'_> {
    #[inline(always)]
    fn work(&mut self) -> bool {
        self.is_taken.set(self.pass_gap() && self.lock.holder() == 0 && self.lock.try_lock(self.holder));
        self.is_taken.get()
    }

    #[inline(always)]
    fn spin(&mut self) -> bool {
        self.backoff.spin() && clock::between(self.start, clock::now()) < LONGEST_UNQUEUED
    }

    /// An idle hook may want any lock, so none must be handed to the thread during one. It leaves the queue for that.
    fn sleep(&mut self, _: impl Fn() -> bool) {
        let (thread, lock, hook_timeout) = (self.thread, self.lock, wait::idle_hook_timeout(self.thread));
        let queue = QUEUE.get_or_init(LockQueue::default, |_| ());
        self.is_taken.set(queue.acquire(lock, self.holder, &thread.parker, |is_ready| {
            let sleeps = !self.pass_gap();
            if sleeps {
                thread.parker.sleep_unless(Some(hook_timeout.unwrap_or_else(|| self.backoff.next_timeout())), is_ready);
                // The program's own locks stay as they are across a `fork`, since any thread may unset them.
                if self.state == ThreadState::WaitCritical {
                    after_fork::free_if_holder_is_lost(lock);
                }
            }
            !sleeps || hook_timeout.is_none()
        }));
        if !self.is_taken.get() {
            wait::run_idle_hook_or(thread, &mut self.backoff, |_, _| ());
        }
    }
}
