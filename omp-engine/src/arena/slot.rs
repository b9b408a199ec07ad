//! A slot, and how it passes from thread to thread. [`crate::sync::vacancy`] has the protocol.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*, fence};

use crossbeam_utils::CachePadded;

use super::job::{Fifo, JobRef, Latch, LatchRef};
use super::worker::Allowed;
use super::{ArenaRef, Worker};
use crate::sync::queues::{MemberQueues, QueueHandle};
use crate::sync::spin_lock::SpinLock;
use crate::sync::steal::Search;
use crate::sync::vacancy::Demands;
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
    broadcasts: CountedQueue<JobRef>,
    /// The latches of the callers that have lent it and want it back.
    lenders: CountedQueue<LatchRef>,
    /// The last thread that may have slept in it.
    sleeper: AtomicPtr<SharedThread>,
    /// In a shared arena, its free agent.
    pub post: Post,
}

/// A queue whose length can be read with no lock.
struct CountedQueue<T> {
    count: AtomicUsize,
    queue: SpinLock<VecDeque<T>>,
}

impl<T> CountedQueue<T> {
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
            broadcasts: CountedQueue::new(),
            lenders: CountedQueue::new(),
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

    pub fn take_broadcast(&self) -> Option<JobRef> {
        self.broadcasts.pop()
    }

    /// The caller goes on to [`announce_demand`].
    pub fn add_broadcast(&self, job: JobRef) {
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
    search: Option<Search<ArenaRef, Allowed>>,
    own_holds: usize,
) {
    // SAFETY: the caller's promise.
    let search =
        search.unwrap_or_else(|| unsafe { Search::new(handle, Allowed::Any { is_breadth_first: false }, false) });
    search.give_up_member(&SlotDemands {
        slot: &handle.team.slots[handle.num as usize],
        holds: &handle.team.holds,
        own_holds,
    });
}

struct SlotDemands<'a> {
    slot: &'a Slot,
    holds: &'a AtomicUsize,
    own_holds: usize,
}

impl Demands for SlotDemands<'_> {
    #[inline]
    fn next_lender(&self) -> Option<impl FnOnce()> {
        // SAFETY: the lender waits for this.
        self.slot.lenders.pop().map(|LatchRef(latch)| move || unsafe { Latch::count_down(latch) })
    }

    #[inline]
    fn has_lender(&self) -> bool {
        self.slot.is_wanted_back()
    }

    #[inline]
    fn needs_thread(&self) -> bool {
        self.slot.has_broadcast()
    }

    #[inline]
    fn may_have_tasks(&self) -> bool {
        self.holds.load(Acquire) > self.own_holds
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
