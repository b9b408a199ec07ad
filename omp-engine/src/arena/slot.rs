//! A slot, and how it passes from thread to thread.
//!
//! Invariant: a slot is not left vacant while a caller wants it back, or while it has a broadcast.
//! 1. Whoever has such a demand adds it, fences, and tries to take the slot. If it can, it gives the slot up again.
//! 2. Whoever gives a slot up first hands it to a caller that wants it, or else to a new thread if it has a broadcast.
//! 3. Otherwise it makes the slot vacant, fences, and looks for demands once more.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*, fence};

use crossbeam_utils::CachePadded;

use super::job::{Fifo, Job, Latch, LatchRef};
use super::worker::Allowed;
use super::{ArenaRef, Worker};
use crate::sync::queues::{MemberQueues, QueueHandle};
use crate::sync::spin_lock::SpinLock;
use crate::sync::steal::Search;
use crate::thread::SharedThread;
use crate::thread::backoff::Backoff;
use crate::thread::post::Post;

#[repr(C)]
pub(super) struct Slot {
    pub queues: MemberQueues,
    /// Until when thieves leave its deque alone. It is a hint.
    pub head_start: CachePadded<AtomicU64>,
    /// Its thread's detached jobs that start oldest first.
    pub fifo: Fifo,
    broadcasts: Demands<Job>,
    /// The latches of the callers that have lent it and want it back.
    lenders: Demands<LatchRef>,
    /// The last thread that may have slept in it.
    sleeper: AtomicPtr<SharedThread>,
    /// In a shared arena, its free agent.
    pub post: Post,
}

/// A queue whose length can be read with no lock.
struct Demands<T> {
    count: AtomicUsize,
    queue: SpinLock<VecDeque<T>>,
}

impl<T> Demands<T> {
    fn new() -> Self {
        Self { count: AtomicUsize::new(0), queue: SpinLock::default() }
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    fn change<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        self.queue.with(|queue| (change(queue), self.count.store(queue.len(), Relaxed)).0)
    }

    #[inline]
    fn pop(&self) -> Option<T> {
        (!self.is_empty()).then(|| self.change(VecDeque::pop_front))?
    }
}

impl Slot {
    pub fn new(post: Post) -> Self {
        let (queues, head_start, sleeper) = Default::default();
        Self {
            queues,
            head_start,
            fifo: Fifo::new(None),
            broadcasts: Demands::new(),
            lenders: Demands::new(),
            sleeper,
            post,
        }
    }

    #[inline(always)]
    pub fn has_broadcast(&self) -> bool {
        !self.broadcasts.is_empty()
    }

    #[inline(always)]
    pub fn is_wanted_back(&self) -> bool {
        !self.lenders.is_empty()
    }

    pub fn take_broadcast(&self) -> Option<Job> {
        self.broadcasts.pop()
    }

    /// The caller goes on to [`announce_demand`].
    pub fn add_broadcast(&self, job: Job) {
        self.broadcasts.change(|jobs| jobs.push_back(job));
    }

    /// A sleeper fences after this, and before it looks at what it waits for.
    pub fn expect_sleeper(&self, thread: &'static SharedThread) {
        self.sleeper.store(ptr::from_ref(thread).cast_mut(), Release);
    }

    /// The caller has fenced.
    pub fn wake(&self) {
        // SAFETY: thread records are never freed.
        unsafe { self.sleeper.load(Acquire).as_ref() }.inspect(|thread| thread.wake());
    }
}

pub(super) fn announce_demand(handle: QueueHandle<ArenaRef>) {
    fence(SeqCst);
    if handle.take_if_vacant() {
        // SAFETY: it has just taken the slot, whose deque is closed.
        unsafe { give_up(handle, None, 0) }
    } else {
        handle.team.slots[handle.num as usize].wake();
    }
}

/// `search` is the thread's last, if that may count as searching. `own_holds` of the arena's holds stand for no job.
///
/// # Safety
/// The caller has the slot, and has closed its deque.
#[inline]
pub(super) unsafe fn give_up(
    handle: QueueHandle<ArenaRef>,
    mut search: Option<Search<ArenaRef, Allowed>>,
    own_holds: usize,
) {
    let (arena, any) = (handle.team, Allowed::Any { is_breadth_first: false });
    let slot = &arena.slots[handle.num as usize];
    loop {
        // SAFETY: the caller's promise, or it has taken the slot again.
        let mut search = search.take().unwrap_or_else(|| unsafe { Search::new(handle, any, false) });
        if let Some(LatchRef(latch)) = slot.lenders.pop() {
            search.finish();
            // SAFETY: the lender waits for this.
            return unsafe { Latch::count_down(latch) };
        }
        if slot.has_broadcast() {
            return search.pass_to_new_thread();
        }
        search.vacate(|| arena.holds.load(Acquire) > own_holds);
        if !((slot.is_wanted_back() || slot.has_broadcast()) && handle.take_if_vacant()) {
            return;
        }
    }
}

impl Worker {
    /// For a caller that has none of its own jobs to run. It sleeps until `done`, and then until it has its slot back.
    /// Meanwhile the slot's agent runs whatever one of rayon's workers would while it waited here.
    #[cold]
    pub(super) fn lend_slot_until(&self, done: &dyn Fn() -> bool, backoff: &mut Backoff) {
        let mut sleep_until = |done: &dyn Fn() -> bool| {
            while !done() {
                backoff.next_timeout();
                self.thread.parker.sleep_unless(None, done);
            }
        };
        self.refuse_if_lost();
        self.share_all();
        // SAFETY: it has the slot, and does not use it until it has it back.
        unsafe { give_up(self.handle, None, 0) };
        sleep_until(done);
        if !self.handle.take_if_vacant() {
            let latch = Latch::new(1, self.thread);
            self.slot.lenders.change(|lenders| lenders.push_back(LatchRef(&latch)));
            announce_demand(self.handle);
            sleep_until(&|| latch.is_open());
        }
    }
}
