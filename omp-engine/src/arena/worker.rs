//! A thread while it is in a slot: its own end of the queues, and what it does while it waits.

use std::cell::Cell;
use std::ptr;
use std::time::Duration;

use omp_ompt::{Endpoint, SyncKind, ThreadState};

use super::block::OpenBlock;
use super::call::CallRef;
use super::job::{JobRef, Latch};
use super::slot::Slot;
use super::{Arena, ArenaRef, IDLE_SPIN};
use crate::sync::deque::Entry;
use crate::sync::parker::Parker;
use crate::sync::queues::{End, QueueHandle};
use crate::sync::steal::{Search, TaskFilter};
use crate::sync::wait::{TaskRunner, wait_with_tasks};
use crate::thread::backoff::Backoff;
use crate::thread::{Thread, report};
use crate::{message, mode};

thread_local!(static CURRENT: Cell<*const Worker> = const { Cell::new(ptr::null()) });

/// The calling thread, in its slot.
pub struct Worker {
    pub(super) slot: &'static Slot,
    pub(super) thread: &'static Thread,
    /// The call that its innermost job is part of.
    pub(super) call: Cell<Option<CallRef>>,
    pub(super) block: OpenBlock,
    pub(super) handle: QueueHandle<ArenaRef>,
    /// Whether it has come from outside. It may then hold any lock, so it waits with no jobs but those of its call.
    pub(super) is_caller: bool,
}

/// The jobs that a waiting thread may run.
#[derive(Clone, Copy)]
pub(super) enum Allowed {
    Any { is_breadth_first: bool },
    Of(Option<CallRef>),
}

impl TaskFilter for Allowed {
    #[inline(always)]
    fn is_free(self) -> bool {
        matches!(self, Self::Any { .. })
    }

    #[inline(always)]
    fn takes_oldest(self) -> bool {
        matches!(self, Self::Any { is_breadth_first: true })
    }

    fn function(self, _: Entry) -> usize {
        0
    }

    #[inline(always)]
    fn allows(self, entry: Entry) -> bool {
        // SAFETY: a search asks only about entries that cannot leave their queue.
        !matches!(self, Self::Of(call) if call != unsafe { JobRef::call_of(entry) })
    }
}

impl Worker {
    /// Gives `access` the calling thread's worker, if it is in an arena.
    #[inline(always)]
    pub fn with_current<R>(access: impl FnOnce(Option<&Self>) -> R) -> R {
        // SAFETY: the reference cannot leave this call.
        access(unsafe { Self::current() })
    }

    /// # Safety
    /// The caller does not keep it beyond its own return.
    #[inline(always)]
    pub(super) unsafe fn current<'a>() -> Option<&'a Self> {
        // SAFETY: the pointer is set only while its worker is alive, further down this thread's stack or for ever.
        unsafe { CURRENT.get().as_ref() }
    }

    /// # Safety
    /// The thread has been given this slot. It uses the worker only while it has that.
    #[inline]
    pub(super) unsafe fn new(thread: &'static Thread, handle: QueueHandle<ArenaRef>, is_caller: bool) -> Self {
        let slot = &handle.team.get().slots[handle.num as usize];
        Self { slot, thread, call: Cell::new(None), block: OpenBlock::default(), handle, is_caller }
    }

    /// It is the thread's worker while `body` runs, which must not unwind.
    #[inline]
    pub(super) fn as_current<R>(&self, body: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(self);
        let result = body();
        CURRENT.set(outer);
        result
    }

    pub(super) fn make_current_for_ever(&'static self) {
        CURRENT.set(self);
    }

    /// In the child of a `fork`, new work goes to arenas that have threads.
    pub(super) extern "C" fn forget_current() {
        CURRENT.set(ptr::null());
    }

    /// Its arena.
    #[inline(always)]
    pub fn arena(&self) -> &Arena {
        &self.handle.team
    }

    /// Whether its arena is this one.
    #[inline(always)]
    pub fn is_in(&self, arena: &Arena) -> bool {
        ptr::eq(self.arena(), arena)
    }

    /// The number of its slot.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.handle.num as usize
    }

    /// Whether its own queues have a job.
    #[inline]
    pub fn has_own_jobs(&self) -> bool {
        self.slot.queues.has_tasks()
    }

    /// Runs one of its own jobs or a broadcast; or with `steals`, any job. Returns false if there was none.
    pub fn run_one(&self, steals: bool) -> bool {
        let search = || self.search(self.any_job());
        // SAFETY: a search takes the entry from its queue.
        let job = |entry| unsafe { JobRef::from_entry(entry) };
        let stolen = || steals.then(|| self.steal_one())?.map(job);
        let found = search().take_own().map(job).or_else(|| self.slot.take_broadcast()).or_else(stolen);
        let has_run = found.map(|job| job.run(self)).is_some();
        self.block.close();
        has_run
    }

    /// A thread that polls with this makes one claim after another, so private jobs reach it too.
    fn steal_one(&self) -> Option<Entry> {
        self.search(Allowed::Any { is_breadth_first: false }).take_any(true)
    }

    #[inline(always)]
    pub(super) fn push(&self, job: JobRef) {
        #[cold]
        #[inline(never)]
        fn publish(worker: &Worker) {
            // SAFETY: it has the slot.
            unsafe { worker.handle.publish() };
        }
        // SAFETY: as above.
        if !unsafe { self.slot.queues.push(job.entry()) } {
            publish(self);
        }
    }

    /// Takes an entry back if it is private, and still the newest in the position that it was pushed to.
    #[inline(always)]
    pub(super) fn unpush(&self, position: usize, entry: Entry) -> bool {
        // SAFETY: it has the slot.
        unsafe { self.slot.queues.unpush(position, entry) }
    }

    #[inline]
    pub(super) fn take_newest(&self, is_wanted: impl Fn(Entry) -> bool + Copy) -> Option<Entry> {
        // SAFETY: it has the slot.
        unsafe { self.slot.queues.pop(is_wanted).or_else(|| self.handle.take_if_any(End::Newest(1), is_wanted)) }
    }

    /// Closes its block and its deque, as it must before it gives up its slot.
    #[inline]
    pub(super) fn share_all(&self) {
        self.block.close();
        if !self.slot.queues.is_closed() {
            // SAFETY: it has the slot.
            unsafe { self.handle.close() };
        }
    }

    #[inline]
    pub(super) fn any_job(&self) -> Allowed {
        Allowed::Any { is_breadth_first: self.arena().spec.is_breadth_first }
    }

    #[inline]
    pub(super) fn allowed(&self) -> Allowed {
        if self.is_caller { Allowed::Of(self.call.get()) } else { self.any_job() }
    }

    #[inline]
    pub(super) fn search(&self, allowed: Allowed) -> Search<ArenaRef, Allowed> {
        // SAFETY: it has the slot.
        unsafe { Search::new(self.handle, allowed, false) }
    }

    /// Runs jobs until the latch opens. That takes `others` threads of another arena.
    pub(super) fn wait_for(&self, latch: &Latch, others: u32) {
        let allowed = self.allowed();
        self.block.close_if_jobs_have_ended();
        while !latch.is_open() {
            // Most such waits only have the thread's own newest jobs to run.
            match (!allowed.takes_oldest()).then(|| self.take_newest(|entry| allowed.allows(entry))).flatten() {
                // SAFETY: it has taken the entry.
                Some(entry) => unsafe { JobRef::from_entry(entry) }.run(self),
                None => self.wait(ThreadState::WaitTaskgroup, others, &|| latch.is_open()),
            }
        }
        self.block.close();
    }

    /// Runs jobs until `done`. Whoever brings that about fences, and wakes the thread.
    #[inline(never)]
    pub(super) fn wait(&self, state: ThreadState, others: u32, done: &dyn Fn() -> bool) {
        let (thread, is_tired) = (self.thread, Cell::new(false));
        self.block.close();
        while !done() {
            self.refuse_if_lost();
            thread.spin_policy.crowding.wait_among(self.arena().id(), self.arena().size() + others);
            let mut backoff = Backoff::new(thread);
            if state == ThreadState::Idle {
                backoff.set_limit(IDLE_SPIN);
            }
            let mut runner = Runner { worker: self, state, backoff, is_tired: &is_tired };
            let outer = thread.waiting.state();
            self.show_wait(Endpoint::Begin, Some(state));
            let is_over = || done() || self.slot.has_broadcast() || is_tired.get();
            wait_with_tasks(&mut runner, Some(self.search(self.allowed())), is_over);
            if self.is_caller && !done() {
                self.lend_slot_until(done, &mut runner.backoff);
            }
            runner.backoff.finish();
            self.block.close();
            self.show_wait(Endpoint::End, outer);
            while !done() && self.slot.has_broadcast() {
                self.run_one(false);
            }
        }
    }

    pub(super) fn refuse_if_lost(&self) {
        if self.arena().is_lost_in_fork() {
            message::abort(
                "this process was forked inside one of rayon's jobs, and needs a result from another thread.",
            );
        }
    }

    #[inline]
    fn show_wait(&self, endpoint: Endpoint, state: Option<ThreadState>) {
        self.thread.waiting.set(state);
        if mode::is_traced() {
            show_wait_in(self.thread, self.call.get(), endpoint);
        }
    }
}

/// Tools see a wait within a call as a taskgroup.
pub(super) fn show_wait_in(thread: &Thread, call: Option<CallRef>, endpoint: Endpoint) {
    if let Some(site) = call.and_then(CallRef::site) {
        let [first, second] = if endpoint == Endpoint::Begin {
            [report::sync, report::sync_wait]
        } else {
            [report::sync_wait, report::sync]
        };
        first(thread, SyncKind::Taskgroup, endpoint, site);
        second(thread, SyncKind::Taskgroup, endpoint, site);
    }
}

struct Runner<'a> {
    worker: &'a Worker,
    state: ThreadState,
    backoff: Backoff<'static>,
    /// Set when the thread would sleep, and must not in its slot.
    is_tired: &'a Cell<bool>,
}

impl TaskRunner for Runner<'_> {
    fn parker(&self) -> &'static Parker {
        &self.worker.thread.parker
    }

    fn is_member(&self) -> bool {
        true
    }

    #[inline]
    fn run(&mut self, entry: Entry) -> bool {
        self.backoff.finish();
        self.worker.show_wait(Endpoint::End, None);
        // SAFETY: the search has taken the entry.
        unsafe { JobRef::from_entry(entry) }.run(self.worker);
        self.is_tired.set(self.worker.arena().is_lost_in_fork());
        self.worker.show_wait(Endpoint::Begin, Some(self.state));
        true
    }

    #[inline]
    fn spin(&mut self) -> bool {
        self.worker.block.close();
        let spins = self.backoff.spin();
        self.is_tired.set(!spins && self.worker.is_caller);
        spins || self.worker.is_caller
    }

    fn sleep(&mut self, sleep: impl FnOnce(Option<Duration>)) {
        self.backoff.next_timeout();
        sleep(None);
    }

    fn mark_asleep(&self, _: bool) {}
}
